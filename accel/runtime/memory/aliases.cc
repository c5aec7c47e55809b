#include "accel/runtime/memory/aliases.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "accel/runtime/address/address_space.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/address/strided_region.h"
#include "accel/runtime/memory/physical_memory.h"

namespace accel::core {

namespace {

struct Alias {
  Interval addresses;
  std::shared_ptr<const PhysicalMemory> block;
};

using Aliases = absl::InlinedVector<Alias, 2>;

// Returns the mappings under `bytes` whose memory may have other addresses too.
Aliases FindAliases(Interval bytes) {
  Aliases aliases;
  AddressSpace::Get().Read(bytes.begin, [&](const MemoryObject* memory_object) {
    while (memory_object != nullptr && bytes.begin < bytes.end) {
      const Mapping* mapping = memory_object->FindMapping(bytes.begin);
      if (mapping == nullptr) break;
      if (mapping->memory->GetAliasBase() || mapping->memory->GetSharedBase()) {
        aliases.push_back({mapping->bytes, mapping->memory});
      }
      bytes.begin = mapping->bytes.end;
    }
  });
  return aliases;
}

bool OverlapWithin(Interval window, const StridedRegion& a,
                   const StridedRegion& b) {
  for (size_t row = 0; row < a.rows(); ++row) {
    const uintptr_t at = a.GetRowAddress(row % a.height, row / a.height);
    const uintptr_t begin = std::max(at, window.begin);
    const uintptr_t end = std::min(at + a.row_bytes, window.end);
    if (begin < end &&
        HaveCommonBytes(
            StridedRegion::MakePacked(begin, {.row_bytes = end - begin}), b)) {
      return true;
    }
  }
  return false;
}

// Returns whether `a` and `b` would overlap if their mappings were of one
// block.
bool OverlapInBlock(StridedRegion a, const Alias& a_alias, StridedRegion b,
                    const Alias& b_alias) {
  // Rebase each region as if its mapping started at `kOrigin`.
  constexpr uintptr_t kOrigin = uintptr_t{1} << 62;
  a.base += kOrigin - a_alias.addresses.begin;
  b.base += kOrigin - b_alias.addresses.begin;
  return a != b &&
         OverlapWithin({kOrigin, kOrigin + a_alias.addresses.size()}, a, b);
}

}  // namespace

Aliasing FindAliasing(const StridedRegion& dst, const StridedRegion& src) {
  if (!AnyMemoryIsAliased()) return Aliasing::kNone;
  Aliasing result = Aliasing::kNone;
  const Aliases src_aliases = FindAliases(src.span());
  if (src_aliases.empty()) return result;
  for (const Alias& to : FindAliases(dst.span())) {
    for (const Alias& from : src_aliases) {
      if (to.block == from.block) {
        if (OverlapInBlock(dst, to, src, from)) return Aliasing::kSameBlock;
      } else if (result == Aliasing::kNone &&
                 to.block->MayBeSameMemoryAs(*from.block) &&
                 OverlapInBlock(dst, to, src, from)) {
        result = Aliasing::kImportedBlock;
      }
    }
  }
  return result;
}

void ForEachUnaliased(Interval bytes, absl::FunctionRef<void(Interval)> visit) {
  AddressSpace::Get().Read(bytes.begin, [&](const MemoryObject* memory_object) {
    while (memory_object != nullptr && bytes.size() != 0) {
      const Mapping* mapping = memory_object->FindMapping(bytes.begin);
      if (mapping == nullptr) break;
      const size_t size = std::min(bytes.end, mapping->bytes.end) - bytes.begin;
      const auto visit_from = [&](uintptr_t base) {
        const uintptr_t begin = base + (bytes.begin - mapping->bytes.begin);
        visit({begin, begin + size});
      };
      visit_from(
          mapping->memory->GetAliasBase().value_or(mapping->bytes.begin));
      if (const auto base = mapping->memory->GetSharedBase()) visit_from(*base);
      bytes.begin += size;
    }
    if (bytes.size() != 0) visit(bytes);
  });
}

}  // namespace accel::core
