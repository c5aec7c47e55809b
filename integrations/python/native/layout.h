// The memory layout of an array.

#ifndef INTEGRATIONS_PYTHON_NATIVE_LAYOUT_H_
#define INTEGRATIONS_PYTHON_NATIVE_LAYOUT_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/container/inlined_vector.h"
#include "integrations/python/native/binding.h"
#include "integrations/python/native/dtype.h"

#pragma GCC visibility push(hidden)
namespace accel::python {

struct Extent {
  static Extent FromSpan(const void* data, size_t size) {
    return {ToAddress(data), ToAddress(data) + size};
  }

  size_t size() const { return end - begin; }
  bool Overlaps(Extent other) const {
    return begin < other.end && other.begin < end;
  }
  // Returns the smallest extent that contains both.
  Extent GetHull(Extent other) const {
    return {std::min(begin, other.begin), std::max(end, other.end)};
  }
  friend auto operator<=>(Extent, Extent) = default;

  uintptr_t begin;
  uintptr_t end;
};

struct Axis {
  int64_t size;
  // In bytes.
  int64_t stride;
};

struct Layout {
  static Layout FromBytes(void* data, size_t size) {
    return {static_cast<std::byte*>(data),
            &kBytes,
            1,
            {{static_cast<int64_t>(size), 1}}};
  }

  size_t nbytes() const;
  // Returns the range from the lowest to the highest byte of any element.
  Extent extent() const;
  // Whether the elements are contiguous in C order.
  bool IsContiguous() const;
  void MakeContiguous();
  // Raises ValueError unless IsContiguous(). `operation` names what requires
  // it.
  void CheckContiguous(ArgumentName name, const char* operation) const;
  // Raises ValueError if a dimension has stride 0, so that writes would race.
  void CheckNotBroadcast(ArgumentName name) const;
  // Returns this layout without its gaps, in the nbytes() at `storage`. The
  // dimensions keep their order in memory and their directions.
  Layout GetDenseLayout(std::byte* storage) const;

  // Whether each index refers to the same bytes in both.
  bool IsSameView(const Layout& other) const;
  // Returns false only if the two have no byte in common.
  bool MayOverlap(const Layout& other) const;

  bool HasSameElementType(const Layout& other) const {
    return dtype == other.dtype && itemsize == other.itemsize &&
           opaque_format == other.opaque_format;
  }
  std::string GetElementName() const;

  nb::tuple shape() const { return MakeTuple(&Axis::size); }
  nb::tuple strides() const { return MakeTuple(&Axis::stride); }
  nb::tuple MakeTuple(int64_t Axis::* member) const;
  // Sets the sizes, or the strides, from a sequence.
  void SetShape(nb::handle shape);
  void SetStrides(nb::handle strides);

  std::byte* data = nullptr;
  const Dtype* dtype = &kBytes;
  size_t itemsize = 1;
  absl::InlinedVector<Axis, 4> axes;
  // The library's own name for the type, if `dtype` is kOpaque.
  std::string opaque_format = {};
};

// Return the layouts for Memory.view() and Memory.__getitem__().
Layout ReinterpretLayout(const Layout& base, nb::handle dtype, nb::handle shape,
                         nb::handle strides, nb::handle offset);
Layout IndexLayout(const Layout& base, nb::handle key);

}  // namespace accel::python
#pragma GCC visibility pop

#endif  // INTEGRATIONS_PYTHON_NATIVE_LAYOUT_H_
