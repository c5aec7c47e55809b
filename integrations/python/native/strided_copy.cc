#include "integrations/python/native/strided_copy.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "integrations/python/native/interpreter.h"

namespace accel::python {
namespace {

using Dimension = StridedCopy::Dimension;

// Entries whose rows interleave in dst take a kernel launch each, while other
// entries share one. This is their relative cost.
constexpr size_t kInterleavedEntryCost = 64;

// `kWidth` is `width` if that is known at compile time, and otherwise 0.
template <size_t kWidth>
void CopyRows(std::byte* dst, const std::byte* src, size_t width,
              std::span<const Dimension> dimensions) {
  const Dimension outer = dimensions.back();
  for (int64_t i = 0; i < outer.size; ++i) {
    if (dimensions.size() == 1) {
      std::memcpy(dst + i * outer.dst, src + i * outer.src,
                  kWidth == 0 ? width : kWidth);
    } else {
      CopyRows<kWidth>(dst + i * outer.dst, src + i * outer.src, width,
                       dimensions.first(dimensions.size() - 1));
    }
  }
}

// Pageable memory with the dimension order and directions of an array, so that
// copying between the two takes few entries.
struct HostTemporary {
  explicit HostTemporary(const Layout& array)
      : bytes(std::make_unique_for_overwrite<std::byte[]>(array.nbytes())),
        layout(array.GetDenseLayout(bytes.get())) {}

  const std::unique_ptr<std::byte[]> bytes;
  const Layout layout;
};

void CopyViaHost(const StreamObject& stream, const Operand& dst,
                 const Operand& src) {
  if (!src.IsPageable()) {
    const HostTemporary downloaded(src.layout);
    stream.Finish();
    EnqueueCopies(stream,
                  StridedCopy(downloaded.layout, src.layout).GetEntries());
    CopyViaHost(stream, dst, {downloaded.layout, /*is_host_array=*/true});
  } else if (!dst.IsPageable()) {
    const HostTemporary packed(dst.layout);
    CallWithoutGil([&] { StridedCopy(packed.layout, src.layout).RunOnHost(); });
    EnqueueCopies(stream, StridedCopy(dst.layout, packed.layout).GetEntries());
  } else {
    CallWithoutGil([&] { StridedCopy(dst.layout, src.layout).RunOnHost(); });
  }
}

void CopyViaPool(const StreamObject& stream, const Operand& dst,
                 const Operand& src) {
  stream.CheckNotCapturing("a copy whose dst and src overlap");
  Buffer buffer = CallWithoutGil(
      [&] { return stream.handle().Allocate(dst.layout.nbytes()); });
  const absl::Cleanup release = [&] { Destroy(buffer); };
  const Operand temporary = {dst.layout.GetDenseLayout(buffer.data())};
  EnqueueArrayCopy(stream, temporary, src);
  EnqueueArrayCopy(stream, dst, temporary);
}

}  // namespace

StridedCopy::StridedCopy(const Layout& dst, const Layout& src) {
  if (dst.IsContiguous() && src.IsContiguous()) [[likely]] {
    first_row_ = {.dst = dst.data, .src = src.data, .width = dst.nbytes()};
    plan_.first_entry = first_row_;
    return;
  }
  Dimensions dimensions;
  int64_t dst_offset = 0;
  int64_t src_offset = 0;
  for (size_t i = 0; i < dst.axes.size(); ++i) {
    Dimension dimension = {dst.axes[i].size, dst.axes[i].stride,
                           src.axes[i].stride};
    if (dimension.size == 1 || (dimension.dst == 0 && dimension.src == 0)) {
      continue;
    }
    if (dimension.dst < 0) {
      dst_offset += (dimension.size - 1) * dimension.dst;
      src_offset += (dimension.size - 1) * dimension.src;
      dimension = {dimension.size, -dimension.dst, -dimension.src};
    }
    dimensions.push_back(dimension);
  }
  std::ranges::sort(dimensions, {}, &Dimension::dst);

  Dimension row = {static_cast<int64_t>(dst.itemsize), 1, 1};
  for (const Dimension& dimension : dimensions) {
    Dimension& inner = dimensions_.empty() ? row : dimensions_.back();
    if (dimension.dst == inner.size * inner.dst &&
        dimension.src == inner.size * inner.src) {
      inner.size *= dimension.size;
    } else {
      dimensions_.push_back(dimension);
    }
  }
  first_row_ = {.dst = dst.data + dst_offset,
                .src = src.data + src_offset,
                .width = static_cast<size_t>(row.size)};

  plan_ = MakePlan(0);
  size_t cost = plan_.entry_count;
  for (size_t loop_count = 1; loop_count < dimensions_.size(); ++loop_count) {
    Plan interleaved = MakePlan(loop_count);
    if (interleaved.entry_count < cost / kInterleavedEntryCost) {
      cost = interleaved.entry_count * kInterleavedEntryCost;
      plan_ = std::move(interleaved);
    }
  }
}

StridedCopy::Plan StridedCopy::MakePlan(size_t loop_count) const {
  Plan plan = {first_row_, {}};
  CopyDesc& entry = plan.first_entry;
  // What the entry covers so far, on each side.
  int64_t dst_span = entry.width;
  int64_t src_span = entry.width;
  for (const Dimension& dimension : dimensions_) {
    if (plan.loops.size() < loop_count || entry.depth > 1 ||
        dimension.dst < dst_span || dimension.src < src_span) {
      plan.loops.push_back(dimension);
      plan.entry_count *= dimension.size;
      continue;
    }
    const bool is_row = entry.height == 1;
    (is_row ? entry.height : entry.depth) = dimension.size;
    (is_row ? entry.dst_pitch : entry.dst_slice_pitch) = dimension.dst;
    (is_row ? entry.src_pitch : entry.src_slice_pitch) = dimension.src;
    dst_span += (dimension.size - 1) * dimension.dst;
    src_span += (dimension.size - 1) * dimension.src;
  }
  return plan;
}

Copies StridedCopy::GetEntries() const {
  Copies entries = {plan_.first_entry};
  entries.reserve(plan_.entry_count);
  for (const Dimension& loop : plan_.loops) {
    const size_t inner_count = entries.size();
    for (size_t i = 0; i < inner_count * (loop.size - 1); ++i) {
      CopyDesc entry = entries[i];
      entry.dst = static_cast<std::byte*>(entry.dst) + loop.dst;
      entry.src = static_cast<const std::byte*>(entry.src) + loop.src;
      entries.push_back(entry);
    }
  }
  return entries;
}

void StridedCopy::RunOnHost() const {
  const size_t width = first_row_.width;
  if (dimensions_.empty()) {
    std::memcpy(first_row_.dst, first_row_.src, width);
    return;
  }
  const auto copy_rows = width == 1   ? CopyRows<1>
                         : width == 2 ? CopyRows<2>
                         : width == 4 ? CopyRows<4>
                         : width == 8 ? CopyRows<8>
                                      : CopyRows<0>;
  copy_rows(static_cast<std::byte*>(first_row_.dst),
            static_cast<const std::byte*>(first_row_.src), width, dimensions_);
}

void EnqueueCopies(const StreamObject& stream, const Copies& entries) {
  const Stream& handle = stream.handle();
  CallWithoutGil([&] {
    entries.size() == 1 ? handle.Copy(entries[0]) : handle.CopyBatch(entries);
  });
}

void EnqueueArrayCopy(const StreamObject& stream, const Operand& dst,
                      const Operand& src) {
  if (dst.layout.nbytes() == 0) return;
  if (dst.layout.MayOverlap(src.layout)) {
    if (!dst.layout.IsSameView(src.layout)) CopyViaPool(stream, dst, src);
    return;
  }
  const StridedCopy copy(dst.layout, src.layout);
  if (copy.entry_count() > StridedCopy::kMaxEntryCount ||
      (copy.entry_count() > 1 && (dst.IsPageable() || src.IsPageable()))) {
    CopyViaHost(stream, dst, src);
  } else {
    EnqueueCopies(stream, copy.GetEntries());
  }
}

}  // namespace accel::python
