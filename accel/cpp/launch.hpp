// Part of accel/accel.hpp: the configuration and arguments of a launch.

#ifndef ACCEL_CPP_LAUNCH_HPP_
#define ACCEL_CPP_LAUNCH_HPP_

#include <array>
#include <cstddef>
#include <cstring>
#include <limits>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "accel/cpp/descriptors.hpp"
#include "accel/types.h"

namespace accel {

// The dimensions and options of a kernel launch.
struct LaunchConfig {
  // Returns `grid`, `block` and `shared_memory` as the C functions take them.
  accel_launch_config shape() const {
    // The C functions treat a `z` of 0 as an omitted field.
    return {grid.z == 0 ? Dim3{0, 1, 1} : grid, block, shared_memory};
  }

  // Returns `cluster`, `cooperative` and `dependent` likewise.
  accel_launch_attributes attributes() const {
    return {
        .cluster = cluster, .cooperative = cooperative, .dependent = dependent};
  }

  // Blocks per grid, and threads per block. A grid with a dimension of 0 is
  // empty, and runs nothing.
  Dim3 grid = {};
  Dim3 block = {};
  // Bytes of dynamic shared memory per block.
  size_t shared_memory = 0;
  // The memory that the kernel reads and writes; see accel_footprint. Used by
  // command lists, and ignored by streams.
  MemorySpans reads = {};
  MemorySpans writes = {};
  // The access policy window for this launch only; a size of 0 means none.
  AccessPolicyWindow window = {};
  // Blocks per cluster, whether the kernel may call `grid.sync()`, and whether
  // it may start before the previous launch has finished; see
  // accel_launch_attributes.
  Dim3 cluster = {};
  bool cooperative = false;
  bool dependent = false;
};

namespace internal {

accel_footprint GetFootprint(const auto& command) {
  return {command.reads.data(), command.reads.size(), command.writes.data(),
          command.writes.size()};
}

// Returns the kind of an argument of type T.
template <typename T>
consteval ValueKind GetValueKind() {
  if constexpr (std::is_enum_v<T>) {
    return GetValueKind<std::underlying_type_t<T>>();
  } else if constexpr (std::is_same_v<T, bool>) {
    return ValueKind::kBool;
  } else if constexpr (std::is_integral_v<T>) {
    return std::is_signed_v<T> ? ValueKind::kSigned : ValueKind::kUnsigned;
  } else if constexpr (std::is_floating_point_v<T>) {
    if (sizeof(T) != 2) return ValueKind::kFloat;
    return std::numeric_limits<T>::digits == 8 ? ValueKind::kBfloat16
                                               : ValueKind::kHalf;
  } else if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
    return ValueKind::kPointer;
  } else {
    return std::is_class_v<T> || std::is_union_v<T> ? ValueKind::kStruct
                                                    : ValueKind::kUnknown;
  }
}

// Refers to arguments whose types are known at compile time, and which outlive
// this object.
template <typename... Args>
class Arguments {
 public:
  static_assert((std::is_trivially_copyable_v<Args> && ...),
                "Kernel arguments are copied as bytes; for a Buffer, pass its "
                "data().");

  explicit Arguments(Args&... args)
      : values_{static_cast<const void*>(std::addressof(args))...} {
#if __has_builtin(__builtin_clear_padding)
    // Stale bytes in a struct's padding could be mistaken for part of a
    // pointer.
    (__builtin_clear_padding(std::addressof(args)), ...);
#endif
  }
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  accel_launch_args args() const {
    return {sizeof...(Args), values_.data(), kSizes.data()};
  }
  static const ValueKind* kinds() { return kKinds.data(); }

 private:
  // NOLINTNEXTLINE(bugprone-sizeof-expression): pointers are arguments too.
  static constexpr std::array<size_t, sizeof...(Args)> kSizes = {
      sizeof(Args)...};
  static constexpr std::array<ValueKind, sizeof...(Args)> kKinds = {
      GetValueKind<std::remove_cv_t<Args>>()...};

  std::array<const void*, sizeof...(Args)> values_;
};

// Owns the structs that an accel_launch_desc points to.
class LaunchDesc {
 public:
  // `config` and `arguments`, an Arguments or an ArgumentList, must outlive
  // this object.
  LaunchDesc(const LaunchConfig& config, const auto& arguments)
      : options_{GetFootprint(config), config.window},
        attributes_(config.attributes()),
        desc_{.config = config.shape(),
              .args = arguments.args(),
              .argument_kinds = arguments.kinds(),
              .options = &options_,
              .attributes = &attributes_} {}
  LaunchDesc(const LaunchDesc&) = delete;
  LaunchDesc& operator=(const LaunchDesc&) = delete;

  const accel_launch_desc* data() const { return &desc_; }

 private:
  const accel_launch_options options_;
  const accel_launch_attributes attributes_;
  const accel_launch_desc desc_;
};

}  // namespace internal

// The arguments of a launch whose count or types are known only at run time.
// Every function that takes a launch's arguments also takes one of these. It
// owns copies of the values, and is move-only.
class ArgumentList {
 public:
  ArgumentList() = default;
  ArgumentList(ArgumentList&& other) noexcept { *this = std::move(other); }
  ArgumentList& operator=(ArgumentList&& other) noexcept {
    std::swap(count_, other.count_);
    storage_.swap(other.storage_);
    values_.swap(other.values_);
    sizes_.swap(other.sizes_);
    kinds_.swap(other.kinds_);
    return *this;
  }

  // Appends a copy of `value`, whose kind a launch checks.
  template <typename T>
  void Append(T value) {
    const internal::Arguments<T> argument(value);
    AppendBytes(argument.args().values[0], argument.args().sizes[0],
                argument.kinds()[0]);
  }

  // Appends a copy of the `size` bytes at `data`, as an argument of `kind`.
  void AppendBytes(const void* data, size_t size,
                   ValueKind kind = ValueKind::kUnknown) {
    const size_t index = count_;
    if (index == storage_.size()) {
      values_.resize(index + 1);
      sizes_.resize(index + 1);
      kinds_.resize(index + 1);
      storage_.emplace_back();
    }
    storage_[index].resize(size / sizeof(std::max_align_t) + 1);
    values_[index] = storage_[index].data();
    if (size != 0) std::memcpy(storage_[index].data(), data, size);
    sizes_[index] = size;
    kinds_[index] = kind;
    ++count_;
  }

  // Removes all arguments, and keeps their memory for reuse.
  void clear() noexcept { count_ = 0; }

  // Returns the number of arguments.
  size_t size() const noexcept { return count_; }

  // Return the arguments and their kinds as the C functions take them. The
  // results are valid until this list is modified or destroyed.
  accel_launch_args args() const noexcept {
    return {count_, values_.data(), sizes_.data()};
  }
  const ValueKind* kinds() const noexcept { return kinds_.data(); }

 private:
  // The vectors' elements from this index on are unused.
  size_t count_ = 0;
  std::vector<std::vector<std::max_align_t>> storage_;
  std::vector<const void*> values_;
  std::vector<size_t> sizes_;
  std::vector<ValueKind> kinds_;
};

}  // namespace accel

#endif  // ACCEL_CPP_LAUNCH_HPP_
