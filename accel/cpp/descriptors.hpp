// Part of accel/accel.hpp: the descriptors that C and C++ share, under their
// C++ names. accel/types.h describes their fields.

#ifndef ACCEL_CPP_DESCRIPTORS_HPP_
#define ACCEL_CPP_DESCRIPTORS_HPP_

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <vector>

#include "accel/cpp/value.hpp"
#include "accel/types.h"

namespace accel {

using Access = accel_access;
using AccessPolicyWindow = accel_access_policy_window;
using AccessProperty = accel_access_property;
using Constant = accel_constant;
using CopyDesc = accel_copy_desc;
using DeviceKind = accel_device_kind;
using Dim3 = accel_dim3;
using GraphInfo = accel_graph_info;
using KernelInfo = accel_kernel_info;
using Location = accel_location;
using LocationType = accel_location_type;
using MemAccessDesc = accel_mem_access_desc;
using MemoryKind = accel_memory_kind;
using MemorySpan = accel_memory_span;
using MemoryUsage = accel_memory_usage;
using MemsetDesc = accel_memset_desc;
using ModuleFormat = accel_module_format;
using NativeHandles = accel_native_handles;
using Occupancy = accel_occupancy;
using ParameterInfo = accel_parameter_info;
using PauseMode = accel_pause_mode;
using PointerInfo = accel_pointer_info;
using PoolStats = accel_pool_stats;
using ReserveOptions = accel_reserve_options;
using SemaphoreKind = accel_semaphore_kind;
using ValueKind = accel_value_kind;

// Identifies the host in a MemAccessDesc.
inline constexpr Location kHostLocation = {.type = LocationType::kHost};

// A non-owning view of a contiguous container or a braced list, for use as a
// parameter.
template <typename T>
class Span {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  constexpr Span() = default;

  // Views the `size` elements at `data`.
  constexpr Span(const T* data, size_t size) : data_(data), size_(size) {}
  constexpr Span(const std::initializer_list<T>& list)
      : Span(std::data(list), list.size()) {}
  template <typename Container>
    requires requires(const Container& container) {
      { std::data(container) } -> std::convertible_to<const T*>;
    }
  constexpr Span(const Container& container)
      : Span(std::data(container), std::size(container)) {}
  // NOLINTEND(google-explicit-constructor)

  // Accessors as in std::span.
  constexpr const T* data() const { return data_; }
  constexpr size_t size() const { return size_; }
  constexpr const T* begin() const { return data_; }
  constexpr const T* end() const { return data_ + size_; }

 private:
  const T* data_ = nullptr;
  size_t size_ = 0;
};

// An owning copy of a container or a braced list of MemorySpan, so that a
// descriptor can outlive the values that it was initialized from.
class MemorySpans : public std::vector<MemorySpan> {
 public:
  constexpr MemorySpans() = default;

  // Copies the `size` elements at `data`.
  constexpr MemorySpans(const MemorySpan* data, size_t size)
      : vector(data, data + size) {}
  constexpr MemorySpans(std::initializer_list<MemorySpan> list)
      : vector(list) {}
  template <std::convertible_to<Span<MemorySpan>> Container>
  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr MemorySpans(const Container& container)
      : MemorySpans(std::data(container), std::size(container)) {}
};

namespace internal {

// Replaces a descriptor whose depth is 0 with one whose width is 0. The C
// functions treat a depth of 0 as an omitted field, but in C++ it is explicit
// and means an empty request.
template <typename Desc>
class NormalizedDesc {
 public:
  explicit NormalizedDesc(const Desc& desc) : desc_(&desc) {
    if (desc.depth == 0) [[unlikely]] {
      desc_ = &kEmpty;
    }
  }
  const Desc* data() const { return desc_; }

 private:
  static constexpr Desc kEmpty = {};

  const Desc* desc_;
};

// Applies NormalizedDesc to a batch, and copies it only if an entry changes.
template <typename Desc>
class NormalizedBatch {
 public:
  explicit NormalizedBatch(Span<Desc> descs) : descs_(descs) {
    const auto has_depth = [](const Desc& desc) { return desc.depth != 0; };
    if (descs.data() == nullptr ||
        std::all_of(descs.begin(), descs.end(), has_depth)) {
      return;
    }
    for (const Desc& desc : descs) {
      copies_.push_back(*NormalizedDesc(desc).data());
    }
  }
  const Desc* data() const {
    return copies_.empty() ? descs_.data() : copies_.data();
  }

 private:
  Span<Desc> descs_;
  std::vector<Desc> copies_;
};

}  // namespace internal
}  // namespace accel

ACCEL_DEFINE_ENUM_PRINTER(accel_access, ACCEL_ACCESSES);
ACCEL_DEFINE_ENUM_PRINTER(accel_access_property, ACCEL_ACCESS_PROPERTIES);
ACCEL_DEFINE_ENUM_PRINTER(accel_code, ACCEL_CODES);
ACCEL_DEFINE_ENUM_PRINTER(accel_device_kind, ACCEL_DEVICE_KINDS);
ACCEL_DEFINE_ENUM_PRINTER(accel_location_type, ACCEL_LOCATION_TYPES);
ACCEL_DEFINE_ENUM_PRINTER(accel_memory_kind, ACCEL_MEMORY_KINDS);
ACCEL_DEFINE_ENUM_PRINTER(accel_module_format, ACCEL_MODULE_FORMATS);
ACCEL_DEFINE_ENUM_PRINTER(accel_pause_mode, ACCEL_PAUSE_MODES);
ACCEL_DEFINE_ENUM_PRINTER(accel_semaphore_kind, ACCEL_SEMAPHORE_KINDS);
ACCEL_DEFINE_ENUM_PRINTER(accel_value_kind, ACCEL_VALUE_KINDS);

ACCEL_DEFINE_VALUE(ACCEL_GLOBAL_SCOPE, Location, ACCEL_FIELD(type),
                   ACCEL_FIELD(backend), ACCEL_FIELD(index));
ACCEL_DEFINE_VALUE(ACCEL_GLOBAL_SCOPE, Dim3, ACCEL_FIELD(x), ACCEL_FIELD(y),
                   ACCEL_FIELD(z));
ACCEL_DEFINE_VALUE(ACCEL_GLOBAL_SCOPE, Constant, ACCEL_FIELD(id),
                   ACCEL_FIELD(value));
ACCEL_DEFINE_VALUE(ACCEL_GLOBAL_SCOPE, MemsetDesc, ACCEL_FIELD(dst),
                   ACCEL_FIELD(element_size), ACCEL_FIELD(width),
                   ACCEL_FIELD(height), ACCEL_FIELD(pitch), ACCEL_FIELD(value),
                   ACCEL_FIELD(value_high), ACCEL_FIELD(depth),
                   ACCEL_FIELD(slice_pitch));
ACCEL_DEFINE_VALUE(ACCEL_GLOBAL_SCOPE, CopyDesc, ACCEL_FIELD(dst),
                   ACCEL_FIELD(src), ACCEL_FIELD(width), ACCEL_FIELD(height),
                   ACCEL_FIELD(dst_pitch), ACCEL_FIELD(src_pitch),
                   ACCEL_FIELD(depth), ACCEL_FIELD(dst_slice_pitch),
                   ACCEL_FIELD(src_slice_pitch));
ACCEL_DEFINE_VALUE(ACCEL_GLOBAL_SCOPE, MemAccessDesc, ACCEL_FIELD(location),
                   ACCEL_FIELD(flags));
ACCEL_DEFINE_VALUE(ACCEL_GLOBAL_SCOPE, AccessPolicyWindow, ACCEL_FIELD(base),
                   ACCEL_FIELD(size), ACCEL_FIELD(hit_ratio), ACCEL_FIELD(hit),
                   ACCEL_FIELD(miss));

#endif  // ACCEL_CPP_DESCRIPTORS_HPP_
