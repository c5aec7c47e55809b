#include "tests/fake_gpu/driver/commands.h"

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tests/fake_gpu/driver/kernel_fault.h"
#include "tests/fake_gpu/machine.h"
#include "tests/fake_gpu/memory.h"

namespace accel::fake_gpu {
namespace {

void RequireAccess(Memory::Region& region, const Context& context,
                   accel_access access) {
  if (region.is_mapping) {
    Require(region.access[context.device] >= access,
            "a command has access to its memory: else the GPU faults");
  } else if (region.kind == ACCEL_MEMORY_DEVICE) {
    Require((context.accessible_devices >> region.device & 1) != 0,
            "a peer's allocation is used only after peer access is enabled");
  }
}

Result CheckRows(const Rows& rows, const Stream& stream, accel_access access) {
  RETURN_IF_FAILED(Validate(rows.width <= rows.pitch));
  std::optional<Memory::Region> region = Memory::Get().Find(rows.start);
  Require(region.has_value(),
          "a command is given the driver's memory: a copy of any other blocks");
  const auto* const end =
      static_cast<const std::byte*>(rows.start) + rows.GetExtent();
  while (true) {
    RequireAccess(*region, stream.context(), access);
    const std::byte* const region_end = region->base + region->size;
    if (end <= region_end) return kSuccess;
    RETURN_IF_FAILED(Validate(region->is_mapping));
    region = Memory::Get().Find(region_end);
    RETURN_IF_FAILED(Validate(region.has_value() && region->is_mapping));
  }
}

void SubmitCopy(const Rows& dst, const Rows& src, const Stream& stream) {
  // The host device treats all memory kinds alike.
  CheckOk(
      GetHostDevice().Copy(stream.native(),
                           {const_cast<void*>(dst.start), src.start, dst.width,
                            dst.height, dst.pitch, src.pitch, /*depth=*/1,
                            dst.pitch * dst.height, src.pitch * src.height},
                           ACCEL_MEMORY_DEVICE, ACCEL_MEMORY_DEVICE));
}

}  // namespace

Rows GetRows(const accel_memset_desc& desc) {
  const size_t width = desc.width * desc.element_size;
  return {desc.dst, width, desc.height, desc.height == 1 ? width : desc.pitch};
}

Result RunFill(accel_memset_desc desc, Stream& stream) {
  const Rows rows = GetRows(desc);
  RETURN_IF_FAILED(CheckRows(rows, stream, ACCEL_ACCESS_READ_WRITE));
  desc.pitch = rows.pitch;
  desc.slice_pitch = rows.pitch * rows.height;
  CheckOk(GetHostDevice().Fill(stream.native(), desc));
  return kSuccess;
}

Result RunCopy(const Rows& dst, const Rows& src, Stream& stream) {
  RETURN_IF_FAILED(CheckRows(dst, stream, ACCEL_ACCESS_READ_WRITE));
  RETURN_IF_FAILED(CheckRows(src, stream, ACCEL_ACCESS_READ));
  SubmitCopy(dst, src, stream);
  return kSuccess;
}

Result RunPageableUpload(void* dst, const void* src, size_t size,
                         Stream& stream) {
  RETURN_IF_FAILED(CheckRows({dst, size}, stream, ACCEL_ACCESS_READ_WRITE));
  auto snapshot =
      std::make_shared<std::string>(static_cast<const char*>(src), size);
  SubmitCopy({dst, size}, {snapshot->data(), size}, stream);
  stream.KeepAlive(std::move(snapshot));
  return kSuccess;
}

Command MakeLaunch(std::weak_ptr<void> module, const HostKernel& kernel,
                   const accel_launch_config& config, void** arguments,
                   bool cooperative) {
  std::vector<std::string> values;
  for (const size_t size : kernel.parameter_sizes()) {
    values.emplace_back(static_cast<const char*>(arguments[values.size()]),
                        size);
  }
  return [module = std::move(module), &kernel, config, cooperative,
          values = std::move(values)](Stream& stream) {
    Require(!module.expired(), "a kernel's module is loaded when it runs");
    std::vector<const void*> pointers;
    pointers.reserve(values.size());
    for (const std::string& value : values) pointers.push_back(value.data());
    AttributeKernelFaultsTo(stream.context());
    kernel.Launch(stream.native(), config, pointers.data(), cooperative);
    return kSuccess;
  };
}

}  // namespace accel::fake_gpu
