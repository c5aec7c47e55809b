#include "integrations/python/native/layout.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>

namespace accel::python {
namespace {

// Whether every element is within `bounds`. Detects overflow.
bool IsWithinBounds(const Layout& layout, Extent bounds) {
  __int128_t low = ToAddress(layout.data);
  __int128_t high = low + layout.itemsize;
  int64_t bytes = layout.itemsize;
  for (const Axis& axis : layout.axes) {
    if (__builtin_mul_overflow(bytes, axis.size, &bytes)) return false;
    (axis.stride < 0 ? low : high) += __int128_t{axis.size - 1} * axis.stride;
  }
  return bytes == 0 || (low >= bounds.begin && high <= bounds.end);
}

// Returns an extent that contains each byte of `layout`, modulo `period`.
Extent FoldExtent(Layout layout, int64_t period) {
  for (Axis& axis : layout.axes) {
    if (axis.stride % period == 0) axis.size = 1;
  }
  return layout.extent();
}

// Whether the two occupy different parts of each `period` bytes, as different
// columns of a matrix do for its pitch.
bool AreInterleaved(const Layout& first, const Layout& second, int64_t period) {
  const Extent a = FoldExtent(first, period);
  const Extent b = FoldExtent(second, period);
  const size_t offset = (b.begin % period + period - a.begin % period) % period;
  return a.size() <= offset && offset + b.size() <= static_cast<size_t>(period);
}

// A size in a view's shape that is inferred from the byte count.
constexpr int64_t kInferredSize = -1;

// Sets the shape of `view` from None, an integer or a sequence. An inferred
// size makes the view `byte_count` bytes long.
void SetViewShape(Layout& view, nb::handle shape, size_t byte_count) {
  std::optional<size_t> inferred;
  const auto add_axis = [&](int64_t size) {
    if (size == kInferredSize) {
      if (inferred.has_value()) {
        RaiseMessage(PyExc_ValueError, "shape has several sizes of -1");
      }
      inferred = view.axes.size();
    }
    view.axes.push_back({std::abs(size), 0});
  };
  const auto to_size = [](nb::handle size) {
    return ToInteger(size, "shape", kInferredSize, INT64_MAX);
  };
  if (shape.is_none()) {
    add_axis(kInferredSize);
  } else if (PyIndex_Check(shape.ptr()) != 0) {
    add_axis(to_size(shape));
  } else {
    for (const nb::handle size : nb::tuple(shape)) add_axis(to_size(size));
  }
  if (inferred.has_value()) {
    const size_t unit = view.nbytes();
    if (unit == 0 || byte_count % unit != 0) {
      Raise(PyExc_ValueError, "%d bytes are not a whole number of %s%s",
            byte_count, view.dtype->name,
            view.axes.size() == 1
                ? ""
                : absl::StrFormat(" %s", nb::repr(view.shape()).c_str()));
    }
    view.axes[*inferred].size = byte_count / unit;
  }
  view.MakeContiguous();
}

// Returns how many of `dimension_count` dimensions `indices` leave whole.
size_t CountUnindexed(const nb::tuple& indices, size_t dimension_count) {
  size_t index_count = 0;
  size_t ellipsis_count = 0;
  for (const nb::handle index : indices) {
    if (index.is_none()) continue;
    ++(index.is(Py_Ellipsis) ? ellipsis_count : index_count);
  }
  if (index_count > dimension_count) {
    Raise(PyExc_IndexError, "there are %d indices for %d dimensions",
          index_count, dimension_count);
  }
  if (ellipsis_count > 1) {
    Raise(PyExc_IndexError, "the key has %d ellipses; expected at most 1",
          ellipsis_count);
  }
  return dimension_count - index_count;
}

}  // namespace

std::string Layout::GetElementName() const {
  if (opaque_format.empty()) return dtype->name;
  return absl::StrFormat("%s (%s)", dtype->name, opaque_format);
}

size_t Layout::nbytes() const {
  size_t bytes = itemsize;
  for (const Axis& axis : axes) bytes *= axis.size;
  return bytes;
}

Extent Layout::extent() const {
  const uintptr_t first = ToAddress(data);
  if (nbytes() == 0) return {first, first};
  Extent extent = {first, first + itemsize};
  for (const Axis& axis : axes) {
    (axis.stride < 0 ? extent.begin : extent.end) +=
        (axis.size - 1) * axis.stride;
  }
  return extent;
}

bool Layout::IsContiguous() const {
  int64_t packed_stride = itemsize;
  for (size_t i = axes.size(); i-- > 0; packed_stride *= axes[i].size) {
    if (axes[i].size != 1 && axes[i].stride != packed_stride) {
      return nbytes() == 0;
    }
  }
  return true;
}

void Layout::MakeContiguous() {
  size_t packed_stride = itemsize;
  for (size_t i = axes.size(); i-- > 0; packed_stride *= axes[i].size) {
    axes[i].stride = packed_stride;
  }
}

void Layout::CheckContiguous(ArgumentName name, const char* operation) const {
  if (IsContiguous()) return;
  Raise(PyExc_ValueError,
        "%s is not contiguous (shape %s, strides %s bytes), which %s cannot "
        "express",
        name.str(), nb::repr(shape()).c_str(), nb::repr(strides()).c_str(),
        operation);
}

void Layout::CheckNotBroadcast(ArgumentName name) const {
  for (const Axis& axis : axes) {
    if (axis.size > 1 && axis.stride == 0 && nbytes() != 0) {
      Raise(PyExc_ValueError, "%s has strides %s, so its elements coincide",
            name.str(), nb::repr(strides()).c_str());
    }
  }
}

Layout Layout::GetDenseLayout(std::byte* storage) const {
  Layout dense = *this;
  dense.data = storage;
  absl::InlinedVector<Axis*, 4> order;
  for (Axis& axis : dense.axes) {
    if (axis.stride != 0) order.push_back(&axis);
  }
  std::ranges::sort(order, {},
                    [](const Axis* axis) { return std::abs(axis->stride); });
  int64_t stride = itemsize;
  for (Axis* axis : order) {
    if (axis->stride < 0) dense.data += (axis->size - 1) * stride;
    axis->stride = axis->stride < 0 ? -stride : stride;
    stride *= axis->size;
  }
  return dense;
}

bool Layout::IsSameView(const Layout& other) const {
  return data == other.data && itemsize == other.itemsize &&
         std::ranges::equal(axes, other.axes, [](Axis a, Axis b) {
           return a.size == b.size && (a.size == 1 || a.stride == b.stride);
         });
}

bool Layout::MayOverlap(const Layout& other) const {
  if (!extent().Overlaps(other.extent())) return false;
  const auto is_interleaved = [&](const Axis& axis) {
    return axis.stride != 0 &&
           AreInterleaved(*this, other, std::abs(axis.stride));
  };
  return std::ranges::none_of(axes, is_interleaved) &&
         std::ranges::none_of(other.axes, is_interleaved);
}

nb::tuple Layout::MakeTuple(int64_t Axis::* member) const {
  nb::list values;
  for (const Axis& axis : axes) values.append(axis.*member);
  return nb::tuple(values);
}

void Layout::SetShape(nb::handle shape) {
  axes.clear();
  for (const nb::handle size : nb::tuple(shape)) {
    axes.push_back(
        {static_cast<int64_t>(ToUnsigned(size, "shape", INT64_MAX)), 0});
  }
  MakeContiguous();
}

void Layout::SetStrides(nb::handle strides) {
  const nb::tuple values(strides);
  if (values.size() != axes.size()) {
    Raise(PyExc_ValueError, "there are %d strides for %d dimensions",
          values.size(), axes.size());
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    axes[i].stride = ToSigned(values[i], "strides");
  }
}

Layout ReinterpretLayout(const Layout& base, nb::handle dtype, nb::handle shape,
                         nb::handle strides, nb::handle offset) {
  base.CheckContiguous("the memory", "a new view");
  const size_t byte_offset = ToUnsigned(offset, "offset", base.nbytes());
  const Dtype& type = ToDtype(dtype);
  Layout view = {base.data + byte_offset, &type, type.size, {}};
  SetViewShape(view, shape, base.nbytes() - byte_offset);
  if (!strides.is_none()) view.SetStrides(strides);

  uintptr_t alignment_bits = ToAddress(view.data);
  for (const Axis& axis : view.axes) alignment_bits |= axis.stride;
  if (alignment_bits % type.size != 0) {
    Raise(PyExc_ValueError,
          "address %#x and strides %s are not all multiples of %d, the size of "
          "%s",
          ToAddress(view.data), nb::repr(view.strides()).c_str(), type.size,
          type.name);
  }
  if (!IsWithinBounds(view, base.extent())) {
    Raise(PyExc_ValueError,
          "%s of shape %s with strides %s at offset %d does not fit in %d "
          "bytes",
          type.name, nb::repr(view.shape()).c_str(),
          nb::repr(view.strides()).c_str(), byte_offset, base.nbytes());
  }
  return view;
}

Layout IndexLayout(const Layout& base, nb::handle key) {
  const nb::tuple indices = nb::isinstance<nb::tuple>(key)
                                ? nb::borrow<nb::tuple>(key)
                                : nb::make_tuple(key);
  const size_t unindexed_count = CountUnindexed(indices, base.axes.size());
  Layout view = {base.data, base.dtype, base.itemsize, {}, base.opaque_format};
  const Axis* axis = base.axes.data();
  for (const nb::handle index : indices) {
    if (index.is(Py_Ellipsis)) {
      view.axes.insert(view.axes.end(), axis, axis + unindexed_count);
      axis += unindexed_count;
      continue;
    }
    if (index.is_none()) {
      view.axes.push_back({1, 0});
      continue;
    }
    int64_t first = 0;
    if (nb::isinstance<nb::slice>(index)) {
      const auto [start, stop, step, count] =
          nb::borrow<nb::slice>(index).compute(axis->size);
      first = count == 0 ? 0 : start;
      view.axes.push_back(
          {static_cast<int64_t>(count), axis->stride * (count > 1 ? step : 1)});
    } else if (PyBool_Check(index.ptr())) {
      RaiseMessage(PyExc_TypeError,
                   "an index is an integer or a slice, not a bool");
    } else {
      first = ToSigned(index, "an index that is not a slice");
      if (first < -axis->size || first >= axis->size) {
        Raise(PyExc_IndexError, "index %d is outside a dimension of size %d",
              first, axis->size);
      }
      if (first < 0) first += axis->size;
    }
    view.data += first * axis->stride;
    ++axis;
  }
  view.axes.insert(view.axes.end(), axis, base.axes.data() + base.axes.size());
  return view;
}

}  // namespace accel::python
