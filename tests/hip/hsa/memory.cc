// Allocations, virtual memory and the copy engine.

#include "tests/fake_gpu/memory.h"

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "hsa/hsa.h"
#include "hsa/hsa_ext_amd.h"
#include "tests/fake_gpu/machine.h"
#include "tests/hip/hsa/agents.h"
#include "tests/hip/hsa/handle.h"
#include "tests/hip/hsa/signals.h"
#include "tests/hip/hsa/worker.h"

namespace accel::fake_gpu {
namespace {

hsa_status_t CheckAllocation(bool valid) {
  return valid ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_INVALID_ALLOCATION;
}

hsa_status_t CheckResources(bool acquired) {
  return acquired ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_OUT_OF_RESOURCES;
}

hsa_status_t EnqueueCopy(std::span<const hsa_signal_t> dependencies,
                         hsa_signal_t completion, std::function<void()> copy) {
  static Worker* const copy_engine = new Worker;
  copy_engine->Post(
      [signals = std::vector(dependencies.begin(), dependencies.end()),
       completion, copy = std::move(copy)] {
        for (const hsa_signal_t signal : signals) WaitForZero(signal);
        const uint64_t start = GetTimestamp();
        copy();
        CompleteSignal(completion, start);
      });
  return HSA_STATUS_SUCCESS;
}

std::byte* GetRowAddress(const hsa_pitched_ptr_t& memory,
                         const hsa_dim3_t& origin, size_t y, size_t z) {
  return static_cast<std::byte*>(memory.base) + origin.x +
         (origin.y + y) * memory.pitch + (origin.z + z) * memory.slice;
}

}  // namespace

extern "C" {

hsa_status_t hsa_amd_memory_pool_allocate(hsa_amd_memory_pool_t memory_pool,
                                          size_t size, uint32_t, void** ptr) {
  const int device = GetDeviceIndex(memory_pool);
  *ptr = Memory::Get().Allocate(
      device == kHost ? ACCEL_MEMORY_PINNED : ACCEL_MEMORY_DEVICE, device,
      size);
  return CheckResources(*ptr != nullptr);
}

hsa_status_t hsa_amd_memory_pool_free(void* ptr) {
  return CheckAllocation(Memory::Get().Free(ptr));
}

hsa_status_t hsa_amd_agents_allow_access(uint32_t, const hsa_agent_t*,
                                         const uint32_t*, const void* ptr) {
  return CheckAllocation(Memory::Get().Find(ptr).has_value());
}

// Locks may overlap, and the fake's engines reach any host memory.
hsa_status_t hsa_amd_memory_lock_to_pool(void* host_ptr, size_t, hsa_agent_t*,
                                         int, hsa_amd_memory_pool_t, uint32_t,
                                         void** agent_ptr) {
  Require(GetGpus().front().is_apu,
          "only an APU registers memory: a GPU may give it another address");
  return WriteOutput<void*>(agent_ptr, host_ptr);
}

hsa_status_t hsa_amd_memory_unlock(void*) { return HSA_STATUS_SUCCESS; }

// HIP asks only about pointers that it did not allocate itself.
hsa_status_t hsa_amd_pointer_info(const void* ptr, hsa_amd_pointer_info_t* info,
                                  void* (*)(size_t), uint32_t*, hsa_agent_t**) {
  const auto region = Memory::Get().Find(ptr);
  info->type = HSA_EXT_POINTER_TYPE_UNKNOWN;
  if (region.has_value() && !region->is_mapping) {
    info->type = HSA_EXT_POINTER_TYPE_HSA;
    info->agentBaseAddress = region->base;
    info->hostBaseAddress = region->base;
    info->sizeInBytes = region->size;
    info->agentOwner = GetAgent(region->device);
  }
  return HSA_STATUS_SUCCESS;
}

//===--- Virtual memory ---------------------------------------------------===//

hsa_status_t hsa_amd_vmem_address_reserve(void** va, size_t size,
                                          uint64_t address, uint64_t) {
  *va = Memory::Get().Reserve(size, std::bit_cast<void*>(address));
  return CheckResources(*va != nullptr);
}

hsa_status_t hsa_amd_vmem_address_free(void* va, size_t) {
  Require(Memory::Get().Unreserve(va),
          "only a reservation with no mapping can be freed");
  return HSA_STATUS_SUCCESS;
}

// Any block may be exported, so each holds a file descriptor, as in ROCm 7.14.
hsa_status_t hsa_amd_vmem_handle_create(
    hsa_amd_memory_pool_t pool, size_t size, hsa_amd_memory_type_t, uint64_t,
    hsa_amd_vmem_alloc_handle_t* memory_handle) {
  *memory_handle = {Memory::Get().CreateBlock(GetDeviceIndex(pool), size,
                                              /*shareable=*/true)};
  return CheckResources(memory_handle->handle != 0);
}

hsa_status_t hsa_amd_vmem_handle_release(
    hsa_amd_vmem_alloc_handle_t memory_handle) {
  return CheckAllocation(Memory::Get().ReleaseBlock(memory_handle.handle));
}

hsa_status_t hsa_amd_vmem_export_shareable_handle(
    int* dmabuf_fd, hsa_amd_vmem_alloc_handle_t handle, uint64_t) {
  *dmabuf_fd = Memory::Get().ExportBlock(handle.handle);
  return CheckAllocation(*dmabuf_fd >= 0);
}

hsa_status_t hsa_amd_vmem_import_shareable_handle(
    int dmabuf_fd, hsa_amd_vmem_alloc_handle_t* handle) {
  *handle = {Memory::Get().ImportBlock(/*device=*/0, dmabuf_fd)};
  return CheckAllocation(handle->handle != 0);
}

hsa_status_t hsa_amd_vmem_map(void* va, size_t size, size_t in_offset,
                              hsa_amd_vmem_alloc_handle_t memory_handle,
                              uint64_t) {
  return CheckAllocation(in_offset == 0 &&
                         Memory::Get().Map(va, size, memory_handle.handle));
}

hsa_status_t hsa_amd_vmem_unmap(void* va, size_t size) {
  return CheckAllocation(Memory::Get().Unmap(va, size));
}

hsa_status_t hsa_amd_vmem_set_access(void* va, size_t size,
                                     const hsa_amd_memory_access_desc_t* desc,
                                     size_t desc_cnt) {
  bool valid = true;
  for (const auto& [permissions, agent] : std::span(desc, desc_cnt)) {
    valid = valid &&
            Memory::Get().SetAccess(va, size, GetDeviceIndex(agent),
                                    static_cast<accel_access>(permissions));
  }
  return CheckAllocation(valid);
}

hsa_status_t hsa_amd_vmem_get_access(void* va, hsa_access_permission_t* perms,
                                     hsa_agent_t agent_handle) {
  auto region = Memory::Get().Find(va);
  if (!region.has_value()) return CheckAllocation(false);
  *perms = static_cast<hsa_access_permission_t>(
      region->access[GetDeviceIndex(agent_handle)]);
  return HSA_STATUS_SUCCESS;
}

//===--- Copies -----------------------------------------------------------===//

hsa_status_t hsa_amd_memory_copy_engine_status(hsa_agent_t, hsa_agent_t,
                                               uint32_t* engine_ids_mask) {
  return WriteOutput<uint32_t>(engine_ids_mask,
                               HSA_AMD_SDMA_ENGINE_0 | HSA_AMD_SDMA_ENGINE_1);
}

hsa_status_t hsa_amd_memory_async_copy(void* dst, hsa_agent_t, const void* src,
                                       hsa_agent_t, size_t size,
                                       uint32_t num_dep_signals,
                                       const hsa_signal_t* dep_signals,
                                       hsa_signal_t completion_signal) {
  return EnqueueCopy({dep_signals, num_dep_signals}, completion_signal,
                     [=] { std::memcpy(dst, src, size); });
}

hsa_status_t hsa_amd_memory_async_copy_on_engine(
    void* dst, hsa_agent_t dst_agent, const void* src, hsa_agent_t src_agent,
    size_t size, uint32_t num_dep_signals, const hsa_signal_t* dep_signals,
    hsa_signal_t completion_signal, hsa_amd_sdma_engine_id_t, bool) {
  return hsa_amd_memory_async_copy(dst, dst_agent, src, src_agent, size,
                                   num_dep_signals, dep_signals,
                                   completion_signal);
}

hsa_status_t hsa_amd_memory_async_copy_rect(
    const hsa_pitched_ptr_t* dst, const hsa_dim3_t* dst_offset,
    const hsa_pitched_ptr_t* src, const hsa_dim3_t* src_offset,
    const hsa_dim3_t* range, hsa_agent_t, hsa_amd_copy_direction_t,
    uint32_t num_dep_signals, const hsa_signal_t* dep_signals,
    hsa_signal_t completion_signal) {
  return EnqueueCopy({dep_signals, num_dep_signals}, completion_signal,
                     [to = *dst, to_origin = *dst_offset, from = *src,
                      from_origin = *src_offset, size = *range] {
                       for (size_t z = 0; z < size.z; ++z) {
                         for (size_t y = 0; y < size.y; ++y) {
                           std::memcpy(GetRowAddress(to, to_origin, y, z),
                                       GetRowAddress(from, from_origin, y, z),
                                       size.x);
                         }
                       }
                     });
}

}  // extern "C"

}  // namespace accel::fake_gpu
