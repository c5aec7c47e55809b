#include <cstddef>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "accel/accel.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/api/entry.h"
#include "accel/runtime/memory/address_range.h"
#include "accel/runtime/memory/buffer.h"
#include "accel/runtime/memory/foreign_buffer.h"
#include "accel/runtime/memory/growable_buffer.h"
#include "accel/runtime/memory/operand.h"
#include "accel/runtime/memory/physical_memory.h"
#include "accel/runtime/memory/sharing.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// Inserts the memory that `make()` returns, and stores its address in `data`.
template <typename Table, typename Handle, typename Make>
absl::Status InsertRegion(Table& table, Handle* handle, void** data,
                          Make make) {
  ACCEL_RETURN_IF_ERROR(CheckNotNull(data, "data"));
  return table.Insert(handle, [&] {
    auto memory_object = make();
    if (memory_object.ok()) *data = ToPointer((*memory_object)->bytes.begin);
    return memory_object;
  });
}

void MarkFreed(const std::shared_ptr<MemoryObject>& memory_object) {
  AddressSpace::Get().MarkFreed(*memory_object);
}

accel_code WrapForeign(CallName call, decltype(BorrowMemory) wrap,
                       accel_device device, const accel_foreign_memory* memory,
                       accel_buffer* buffer) {
  return EnterWith(call, devices, device, [&](const auto& self) {
    ACCEL_RETURN_IF_ERROR(CheckNotNull(memory, "memory"));
    return buffers.Insert(buffer, [&] { return wrap(self, *memory); });
  });
}

}  // namespace

extern "C" {

accel_code accel_buffer_allocate(accel_device device, accel_memory_kind kind,
                                 size_t size, accel_buffer* buffer,
                                 void** data) {
  const char* call = kind == ACCEL_MEMORY_PINNED    ? "AllocateHost"
                     : kind == ACCEL_MEMORY_MANAGED ? "AllocateManaged"
                                                    : "Allocate";
  return EnterWith(call, devices, device, [&](const auto& self) {
    return InsertRegion(buffers, buffer, data,
                        [&] { return Buffer::Allocate(self, kind, size); });
  });
}

accel_code accel_buffer_register_host(accel_device device,
                                      const accel_foreign_memory* memory,
                                      accel_buffer* buffer) {
  return WrapForeign("RegisterHost", RegisterHostMemory, device, memory,
                     buffer);
}

accel_code accel_buffer_borrow(accel_device device,
                               const accel_foreign_memory* memory,
                               accel_buffer* buffer) {
  return WrapForeign("Borrow", BorrowMemory, device, memory, buffer);
}

accel_code accel_growable_create(accel_device device, size_t capacity,
                                 accel_growable* growable, void** data) {
  return EnterWith("CreateGrowableBuffer", devices, device,
                   [&](const auto& self) {
                     ACCEL_RETURN_IF_ERROR(CheckNotNull(data, "data"));
                     return growables.Insert(growable, [&] {
                       auto created = GrowableBuffer::Create(self, capacity);
                       if (created.ok()) {
                         *data = ToPointer((*created)->range().bytes.begin);
                       }
                       return created;
                     });
                   });
}

accel_code accel_growable_destroy(accel_growable growable) {
  return Destroy(growables, growable, [](const auto& self) {
    AddressSpace::Get().MarkFreed(self->range());
  });
}

accel_code accel_growable_resize(accel_growable growable, size_t size) {
  return EnterWith("Resize", growables, growable,
                   [&](const auto& self) { return self->Resize(size); });
}

accel_code accel_growable_get_size(accel_growable growable, size_t* size,
                                   size_t* committed) {
  return EnterWith("GetSize", growables, growable, [&](const auto& self) {
    ACCEL_RETURN_IF_ERROR(CheckNotNull(committed, "committed"));
    return Output(size, [&] {
      const GrowableBuffer::Sizes sizes = self->sizes();
      *committed = sizes.committed;
      return sizes.size;
    });
  });
}

accel_code accel_growable_pause(accel_growable growable,
                                accel_pause_mode mode) {
  return EnterWith("Pause", growables, growable,
                   [&](const auto& self) { return self->Pause(mode); });
}

accel_code accel_growable_resume(accel_growable growable) {
  return EnterWith("Resume", growables, growable,
                   [](const auto& self) { return self->Resume(); });
}

accel_code accel_query_pointer(const void* pointer, accel_pointer_info* info) {
  return Enter("QueryPointer", [&] {
    return Output(info, [&] { return QueryPointer(pointer); });
  });
}

accel_code accel_physical_memory_create(accel_device device, size_t size,
                                        bool shareable,
                                        accel_physical_memory* memory) {
  return EnterWith("CreatePhysicalMemory", devices, device,
                   [&](const auto& self) {
                     return blocks.Insert(memory, [&] {
                       return shareable ? CreateShareableMemory(self, size)
                                        : PhysicalMemory::Create(self, size);
                     });
                   });
}

accel_code accel_physical_memory_destroy(accel_physical_memory memory) {
  return Destroy(blocks, memory);
}

accel_code accel_physical_memory_export(accel_physical_memory memory, int* fd) {
  return EnterWith("Export", blocks, memory, [&](const auto& self) {
    return Output(fd, [&] { return self->Export(); });
  });
}

accel_code accel_physical_memory_import(accel_device device, int fd,
                                        size_t size, accel_access access,
                                        accel_physical_memory* memory) {
  return EnterWith("ImportPhysicalMemory", devices, device,
                   [&](const auto& self) {
                     return blocks.Insert(memory, [&] {
                       return PhysicalMemory::Import(self, fd, size, access);
                     });
                   });
}

accel_code accel_range_reserve(accel_device device, size_t size,
                               const accel_reserve_options* options,
                               accel_range* range, void** data) {
  return EnterWith("Reserve", devices, device, [&](const auto& self) {
    return InsertRegion(ranges, range, data, [&] {
      auto created = AddressRange::Reserve(
          self, size, options == nullptr ? accel_reserve_options() : *options);
      if (created.ok()) {
        AddressSpace::Get().Update(
            **created, [&] { (*created)->is_granted_by_user = true; });
      }
      return created;
    });
  });
}

accel_code accel_range_destroy(accel_range range) {
  return Destroy(ranges, range, MarkFreed);
}

accel_code accel_range_commit(accel_range range, size_t offset, size_t size) {
  return EnterWith("Commit", ranges, range, [&](const auto& self) {
    return self->Commit(offset, {&size, 1});
  });
}

accel_code accel_range_map(accel_range range, size_t offset,
                           accel_physical_memory memory) {
  return EnterWith("Map", ranges, range, [&](const auto& self) -> absl::Status {
    ACCEL_ASSIGN_OR_RETURN(auto block, blocks.Find(memory));
    return self->Map(offset, block);
  });
}

accel_code accel_range_unmap(accel_range range, size_t offset, size_t size) {
  return EnterWith("Unmap", ranges, range,
                   [&](const auto& self) { return self->Unmap(offset, size); });
}

accel_code accel_range_set_access(accel_range range, size_t offset, size_t size,
                                  const accel_mem_access_desc* descs,
                                  size_t count) {
  return EnterWith("SetAccess", ranges, range, [&](const auto& self) {
    if (count != 0) ACCEL_RETURN_IF_ERROR(CheckNotNull(descs, "descs"));
    return self->SetAccess(offset, size, {descs, count});
  });
}

accel_code accel_range_get_access(accel_range range, size_t offset,
                                  accel_location location,
                                  accel_access* access) {
  return EnterWith("GetAccess", ranges, range, [&](const auto& self) {
    return Output(access, [&] { return self->GetAccess(offset, location); });
  });
}

accel_code accel_range_pause(accel_range range, accel_pause_mode mode) {
  return EnterWith("Pause", ranges, range,
                   [&](const auto& self) { return self->Pause(mode); });
}

accel_code accel_range_resume(accel_range range) {
  return EnterWith("Resume", ranges, range,
                   [](const auto& self) { return self->Resume(); });
}

}  // extern "C"
}  // namespace accel::core
