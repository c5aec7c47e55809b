// Turns strided arrays into pitched fills and copies.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <variant>

#include "integrations/python/native/binding.h"
#include "integrations/python/native/commands.h"
#include "integrations/python/native/interpreter.h"
#include "integrations/python/native/layout.h"
#include "integrations/python/native/operands.h"
#include "integrations/python/native/strided_copy.h"

namespace accel::python {
namespace {

constexpr size_t kMaxPatternSize = 16;

constexpr Usage kFillDst = {.writes = true};
constexpr Usage kCopyDst = {.writes = true, .is_copy = true};
constexpr Usage kCopySrc = {.is_copy = true};

// Returns a MemsetDesc with only the element size and the value set.
MemsetDesc ReadPattern(const Layout& dst, nb::handle value) {
  uint64_t words[2] = {};
  size_t size = dst.itemsize;
  const bool is_untyped = dst.dtype == &kBytes;
  const bool is_given_as_bytes = is_untyped || nb::isinstance<nb::bytes>(value);
  const nb::object bytes =
      is_given_as_bytes ? GetScalarBytes(value) : nb::object();
  if (bytes.is_valid()) {
    size = nb::len(bytes);
    if (!is_untyped && size != dst.itemsize) {
      Raise(PyExc_TypeError, "value has %d bytes, and dst's elements have %d",
            size, dst.itemsize);
    }
    if (!std::has_single_bit(size) || size > kMaxPatternSize) {
      Raise(PyExc_ValueError,
            "value has %d bytes, and a fill takes 1, 2, 4, 8 or 16", size);
    }
    std::memcpy(words, nb::borrow<nb::bytes>(bytes).data(), size);
  } else if (is_untyped && PyIndex_Check(value.ptr()) == 0) {
    Raise(PyExc_TypeError,
          "value is a %s, and dst has no dtype; fill a view() of it",
          GetTypeName(value));
  } else {
    EncodeNumber(value, *dst.dtype, "value", words);
  }
  return {.element_size = size, .value = words[0], .value_high = words[1]};
}

// The runtime fills only memory that a device can reach.
void FillOnHost(const MemsetDesc& fill) {
  const uint64_t words[] = {fill.value, fill.value_high};
  const size_t row_size = fill.width * fill.element_size;
  auto* const first = static_cast<std::byte*>(fill.dst);
  std::memcpy(first, words, fill.element_size);
  // Repeats a chunk that stays in the cache.
  constexpr size_t kChunkSize = size_t{16} << 10;
  for (size_t filled_size = fill.element_size; filled_size < row_size;) {
    const size_t size =
        std::min({filled_size, kChunkSize, row_size - filled_size});
    std::memcpy(first + filled_size, first, size);
    filled_size += size;
  }
  for (size_t z = 0; z < fill.depth; ++z) {
    for (size_t y = z == 0 ? 1 : 0; y < fill.height; ++y) {
      std::memcpy(first + z * fill.slice_pitch + y * fill.pitch, first,
                  row_size);
    }
  }
}

// Gives `untyped` the element type and shape of `other`.
void InferLayout(Layout& untyped, ArgumentName name, const Layout& other) {
  untyped.CheckContiguous(name, "a copy without a dtype");
  if (untyped.nbytes() != other.nbytes()) {
    Raise(PyExc_ValueError,
          "%s has %d bytes and the other side %d; slice it, or give a size",
          name.str(), untyped.nbytes(), other.nbytes());
  }
  untyped = {untyped.data, other.dtype, other.itemsize, other.axes};
  untyped.MakeContiguous();
}

void MatchLayouts(Layout& dst, Layout& src) {
  const auto same_shape = [&] {
    return std::ranges::equal(dst.axes, src.axes, {}, &Axis::size, &Axis::size);
  };
  if (dst.HasSameElementType(src) && same_shape()) return;
  if (dst.dtype == &kBytes && (dst.IsContiguous() || src.dtype != &kBytes)) {
    InferLayout(dst, "dst", src);
  } else if (src.dtype == &kBytes) {
    InferLayout(src, "src", dst);
  } else if (!dst.HasSameElementType(src)) {
    Raise(PyExc_TypeError, "dst is %s and src is %s; a copy does not convert",
          dst.GetElementName(), src.GetElementName());
  } else {
    Raise(PyExc_ValueError, "dst has shape %s and src has shape %s",
          nb::repr(dst.shape()).c_str(), nb::repr(src.shape()).c_str());
  }
}

// Returns `value` if it is an address. Otherwise adds it to `operands`, checks
// that the rows of `region` fit in it, and returns its start.
void* ReadBaseAddress(Operands& operands, nb::handle value, ArgumentName name,
                      Usage usage, const CopyDesc& region, size_t pitch,
                      size_t slice_pitch) {
  if (const auto address = AsAddress(value, name)) {
    operands.AddAddress(*address, usage);
    return *address;
  }
  const Layout layout = operands.AddOperand(value, name, usage).layout;
  layout.CheckContiguous(name, "an explicit size or pitch");
  if (region.width == 0 || region.height == 0 || region.depth == 0) {
    return layout.data;
  }
  // A double is exact for any size that could fit, and cannot wrap.
  const double row = pitch != 0 ? pitch : region.width;
  const double slice = slice_pitch != 0 ? slice_pitch : row * region.height;
  const double end =
      slice * (region.depth - 1) + row * (region.height - 1) + region.width;
  if (end > layout.nbytes()) {
    throw Error(Code::kOutOfRange,
                absl::StrFormat("the last row ends at byte %.0f of %s, which "
                                "has %d bytes",
                                end, name.str(), layout.nbytes()));
  }
  return layout.data;
}

void ReadCopyAddresses(Operands& operands, nb::handle dst, nb::handle src,
                       CopyDesc& copy) {
  copy.dst = ReadBaseAddress(operands, dst, "dst", kCopyDst, copy,
                             copy.dst_pitch, copy.dst_slice_pitch);
  copy.src = ReadBaseAddress(operands, src, "src", kCopySrc, copy,
                             copy.src_pitch, copy.src_slice_pitch);
}

// Reads a named tuple's fields in order.
class FieldReader {
 public:
  FieldReader(nb::handle record, const char* type) : record_(record) {
    CheckRecord(record, type, "a descriptor");
  }
  nb::handle Next() { return PyTuple_GetItem(record_.ptr(), next_++); }
  uint64_t Next(const char* name) { return ToUnsigned(Next(), name); }

 private:
  nb::handle record_;
  Py_ssize_t next_ = 0;
};

// The C interface treats a height or depth of 0 as omitted. In Python they
// default to 1, so 0 is an empty request, which C expresses as width 0.
template <typename Desc>
Desc NormalizeEmpty(Desc desc) {
  if (desc.height == 0 || desc.depth == 0) desc.width = 0;
  return desc;
}

CopyDesc ReadCopyDesc(Operands& operands, nb::handle desc) {
  FieldReader fields(desc, "CopyDesc");
  const nb::handle dst = fields.Next();
  const nb::handle src = fields.Next();
  CopyDesc copy = {.width = fields.Next("width"),
                   .height = fields.Next("height"),
                   .dst_pitch = fields.Next("dst_pitch"),
                   .src_pitch = fields.Next("src_pitch"),
                   .depth = fields.Next("depth"),
                   .dst_slice_pitch = fields.Next("dst_slice_pitch"),
                   .src_slice_pitch = fields.Next("src_slice_pitch")};
  ReadCopyAddresses(operands, dst, src, copy);
  return NormalizeEmpty(copy);
}

void Submit(const StreamObject& self, Operands& operands,
            const Fills& entries) {
  operands.Run([&] {
    const Stream& stream = self.get();
    CallReleasingGilIfNeeded([&] {
      entries.size() == 1 ? stream.Memset(entries[0])
                          : stream.MemsetBatch(entries);
    });
  });
}

void Submit(const StreamObject& self, Operands& operands,
            const Copies& entries) {
  operands.Run([&] { EnqueueCopies(self, entries); });
}

void Copy(StreamObject& self, nb::handle dst, nb::handle src, nb::handle size) {
  Operands operands(self);
  const auto copy = ReadCopy(operands, dst, src, size);
  if (const auto* arrays = std::get_if<ArrayCopy>(&copy)) {
    operands.Run([&] { EnqueueArrayCopy(self, arrays->dst, arrays->src); });
  } else {
    Submit(self, operands, Copies{std::get<CopyDesc>(copy)});
  }
}

void Fill(StreamObject& self, nb::handle dst, nb::handle value) {
  Operands operands(self);
  const Operand operand = operands.AddOperand(dst, "dst", kFillDst);
  const Fills entries = PlanFill(operand.layout, value);
  if (!operand.is_host_array) {
    Submit(self, operands, entries);
    return;
  }
  self.Finish();
  operands.Submit([&] {
    CallWithoutGil([&] { std::ranges::for_each(entries, FillOnHost); });
  });
}

template <typename Entries, auto kRead>
void SubmitBatch(StreamObject& self, nb::handle descs) {
  Operands operands(self);
  // Keeps the memory of descriptors that a generator makes.
  const nb::list list = ToList(descs, "descs");
  Entries entries;
  for (const nb::handle desc : list) entries.push_back(kRead(operands, desc));
  Submit(self, operands, entries);
}

}  // namespace

Fills PlanFill(const Layout& dst, nb::handle value) {
  MemsetDesc fill = ReadPattern(dst, value);
  Fills entries;
  if (dst.nbytes() == 0) return entries;
  for (const CopyDesc& region : StridedCopy(dst, dst).GetEntries()) {
    if (region.width % fill.element_size != 0) {
      Raise(PyExc_ValueError,
            "%d bytes are not a whole number of %d-byte values", region.width,
            fill.element_size);
    }
    fill.dst = region.dst;
    fill.width = region.width / fill.element_size;
    fill.height = region.height;
    fill.pitch = region.dst_pitch;
    fill.depth = region.depth;
    fill.slice_pitch = region.dst_slice_pitch;
    entries.push_back(fill);
  }
  return entries;
}

std::variant<CopyDesc, ArrayCopy> ReadCopy(Operands& operands, nb::handle dst,
                                           nb::handle src, nb::handle size) {
  if (src.is_none() && size.is_none()) return ReadCopyDesc(operands, dst);
  if (!size.is_none()) {
    CopyDesc copy = {.width = ToUnsigned(size, "size")};
    ReadCopyAddresses(operands, dst, src, copy);
    return copy;
  }
  if (AsAddress(dst, "dst").has_value() || AsAddress(src, "src").has_value()) {
    RaiseMessage(PyExc_TypeError, "a copy with an address needs a size");
  }
  ArrayCopy copy = {operands.AddOperand(dst, "dst", kCopyDst),
                    operands.AddOperand(src, "src", kCopySrc)};
  MatchLayouts(copy.dst.layout, copy.src.layout);
  copy.dst.layout.CheckNotBroadcast("dst");
  return copy;
}

MemsetDesc ReadMemsetDesc(Operands& operands, nb::handle desc) {
  FieldReader fields(desc, "MemsetDesc");
  const nb::handle dst = fields.Next();
  MemsetDesc fill = {.element_size = fields.Next("element_size"),
                     .width = fields.Next("width"),
                     .height = fields.Next("height"),
                     .pitch = fields.Next("pitch"),
                     .value = fields.Next("value"),
                     .value_high = fields.Next("value_high"),
                     .depth = fields.Next("depth"),
                     .slice_pitch = fields.Next("slice_pitch")};
  // If this wraps, the runtime rejects the fill.
  const CopyDesc region = {.width = fill.width * fill.element_size,
                           .height = fill.height,
                           .depth = fill.depth};
  fill.dst = ReadBaseAddress(operands, dst, "dst", kFillDst, region, fill.pitch,
                             fill.slice_pitch);
  return NormalizeEmpty(fill);
}

void DefineTransfers(ClassBinder<StreamObject>& type) {
  type.def("fill", Fill, "dst"_a, "value"_a)
      .def(
          "memset",
          [](StreamObject& self, nb::handle desc) {
            Operands operands(self);
            Submit(self, operands, Fills{ReadMemsetDesc(operands, desc)});
          },
          "desc"_a)
      .def("copy", Copy, "dst"_a, "src"_a = nb::none(), "size"_a = nb::none())
      .def("memset_batch", SubmitBatch<Fills, ReadMemsetDesc>, "descs"_a)
      .def("copy_batch", SubmitBatch<Copies, ReadCopyDesc>, "descs"_a);
}

}  // namespace accel::python
