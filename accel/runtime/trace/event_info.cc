#include "accel/runtime/trace/event_info.h"

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "accel/plugin.h"
#include "accel/runtime/address/names.h"

namespace accel::core::trace {
namespace {

std::string FormatAddress(const void* pointer) {
  return absl::StrFormat("%p%s", pointer, FormatNameSuffix(FindName(pointer)));
}

std::string FormatDimensions(accel_dim3 size) {
  return absl::StrCat(size.x, " x ", size.y, " x ", size.z);
}

const char* GetKindName(accel_memory_kind kind) {
  return kind == ACCEL_MEMORY_DEVICE   ? "device"
         : kind == ACCEL_MEMORY_PINNED ? "pinned"
                                       : "ordinary";
}

uint64_t GetByteCount(const accel_memset_desc& fill) {
  return fill.element_size * fill.width * fill.height * fill.depth;
}

uint64_t GetByteCount(const accel_copy_desc& copy) {
  return copy.width * copy.height * copy.depth;
}

TraceEventInfo GetBatchInfo(const char* title, auto entries) {
  uint64_t bytes = 0;
  for (const auto& entry : entries) bytes += GetByteCount(entry);
  return {title, {{"jobs", entries.size()}, {"bytes", bytes}}};
}

}  // namespace

TraceEventInfo GetEventInfo(const accel_memset_desc* fill) {
  return {"fill",
          {{"dst", FormatAddress(fill->dst)},
           {"bytes", GetByteCount(*fill)},
           {"rows", fill->height * fill->depth}}};
}

TraceEventInfo GetEventInfo(const accel_copy_desc* copy,
                            accel_memory_kind dst_kind,
                            accel_memory_kind src_kind) {
  return {absl::StrCat("copy ", GetKindName(src_kind), " to ",
                       GetKindName(dst_kind)),
          {{"dst", FormatAddress(copy->dst)},
           {"src", FormatAddress(copy->src)},
           {"bytes", GetByteCount(*copy)},
           {"rows", copy->height * copy->depth}}};
}

TraceEventInfo GetEventInfo(const accel_memset_desc* fills, size_t count) {
  return GetBatchInfo("fills", std::span(fills, count));
}

TraceEventInfo GetEventInfo(const accel_copy_desc* copies, size_t count) {
  return GetBatchInfo("copies", std::span(copies, count));
}

TraceEventInfo GetEventInfo(accel_native_kernel kernel,
                            const accel_launch_config* config,
                            const accel_launch_args* /*args*/,
                            const accel_launch_attributes* attributes) {
  std::string name = FindName(kernel);
  TraceEventInfo info = {name.empty() ? "kernel" : std::move(name),
                         {{"grid", FormatDimensions(config->grid)},
                          {"block", FormatDimensions(config->block)},
                          {"shared_memory", uint64_t{config->shared_memory}}}};
  if (attributes != nullptr) {
    info.details.emplace_back("cluster", FormatDimensions(attributes->cluster));
    info.details.emplace_back("cooperative", uint64_t{attributes->cooperative});
    info.details.emplace_back("dependent", uint64_t{attributes->dependent});
  }
  return info;
}

// While tracing, only a captured native call is submitted as a native graph.
TraceEventInfo GetEventInfo(accel_native_graph /*graph*/) {
  return {"captured work"};
}

TraceEventInfo GetEventInfo(const accel_native_semaphore_op* signal) {
  return {"a signal of an imported semaphore",
          {{"value", signal->value}, {"key", signal->key}}};
}

}  // namespace accel::core::trace
