// Pitched fills, pitched copies, and batches of both. Neighbouring threads
// store to neighbouring bytes whatever the width of a row, and no byte between
// rows is written. A vector is 16 aligned bytes.

#include "accel/runtime/transfer/kernel_params.h"

using accel::core::BatchEntry;
using accel::core::CopyParams;
using accel::core::Divisor;
using accel::core::FillParams;
using accel::core::InlineEntries;
using accel::core::Items;
using accel::core::kBlockThreads;
using accel::core::kMaxInlineEntries;
using accel::core::kMaxItemsPerThread;
using accel::core::Rows;

#define KERNEL extern "C" __global__ __launch_bounds__(kBlockThreads)

namespace {

__device__ unsigned Divide(unsigned n, Divisor divisor) {
  return (__umulhi(n, divisor.multiplier) + n) >> divisor.shift;
}

struct Item {
  __device__ char* GetRow(const Rows& rows) const {
    return rows.base + z * rows.slice_pitch + y * rows.pitch;
  }

  // The index among the thread's own items.
  unsigned index;
  unsigned column;
  unsigned y;
  unsigned z;
};

template <unsigned kItems, bool kHasSlices, typename Visit>
__device__ void ForItems(const Items& items, Visit visit) {
  const unsigned first = blockIdx.x * (kBlockThreads * kItems) + threadIdx.x;
#pragma unroll
  for (unsigned i = 0; i < kItems; ++i) {
    const unsigned item = first + i * kBlockThreads;
    if (item >= items.count) return;
    const unsigned row = Divide(item, items.per_row);
    const unsigned z = kHasSlices ? Divide(row, items.rows_per_slice) : 0;
    visit(Item{i, item - row * items.per_row.value,
               row - z * items.rows_per_slice.value, z});
  }
}

// Small items are bound by arithmetic, so the usual cases are specialized.
template <typename Visit>
__device__ void ForEachItem(const Items& items, Visit visit) {
  if (items.per_thread == 1) {
    ForItems<1, true>(items, visit);
  } else if (items.has_slices) {
    ForItems<kMaxItemsPerThread, true>(items, visit);
  } else {
    ForItems<kMaxItemsPerThread, false>(items, visit);
  }
}

__device__ unsigned GetMisalignment(const char* address) {
  return static_cast<unsigned>(reinterpret_cast<unsigned long long>(address)) &
         15;
}

__device__ uint4 ToVector(const unsigned (&pattern)[4]) {
  return make_uint4(pattern[0], pattern[1], pattern[2], pattern[3]);
}

//===--- Fills ------------------------------------------------------------===//

// An item is one Unit. Rows are aligned to it, and the pattern repeats in it.
template <typename Unit>
__device__ void FillUnits(const FillParams& p, Unit value) {
  ForEachItem(p.items, [&](Item item) {
    reinterpret_cast<Unit*>(item.GetRow(p.dst))[item.column] = value;
  });
}

// If `size` has the bit for a Unit, stores one at `address` and moves past it.
template <typename Unit>
__device__ void StoreIfBit(char*& address, unsigned size, Unit value) {
  if (size & sizeof(Unit)) {
    *reinterpret_cast<Unit*>(address) = value;
    address += sizeof(Unit);
  }
}

//===--- Copies -----------------------------------------------------------===//

// An item is one Unit, to which the rows of both sides are aligned.
template <typename Unit, unsigned kItems>
__device__ void CopyUnits(const CopyParams& p) {
  // Every load is under way before the first store waits for one.
  Unit values[kItems];
  ForItems<kItems, true>(p.items, [&](Item item) {
    values[item.index] =
        reinterpret_cast<const Unit*>(item.GetRow(p.src))[item.column];
  });
  ForItems<kItems, true>(p.items, [&](Item item) {
    reinterpret_cast<Unit*>(item.GetRow(p.dst))[item.column] =
        values[item.index];
  });
}

template <typename Unit>
__device__ void CopyUnits(const CopyParams& p) {
  if (p.items.per_thread == 1) {
    CopyUnits<Unit, 1>(p);
  } else {
    CopyUnits<Unit, kMaxItemsPerThread>(p);
  }
}

// Loads 16 bytes at any address. It reads the vectors that they are in, and so
// stays within their pages.
__device__ ulonglong2 LoadUnaligned(const char* address) {
  const unsigned skip = GetMisalignment(address);
  const auto* vectors = reinterpret_cast<const ulonglong2*>(address - skip);
  const ulonglong2 first = vectors[0];
  if (skip == 0) return first;
  const ulonglong2 second = vectors[1];
  const unsigned long long a = skip < 8 ? first.x : first.y;
  const unsigned long long b = skip < 8 ? first.y : second.x;
  const unsigned long long c = skip < 8 ? second.x : second.y;
  const unsigned bits = skip % 8 * 8;
  return make_ulonglong2(a >> bits | b << 1 << (63 - bits),
                         b >> bits | c << 1 << (63 - bits));
}

// Numbers the items of a row as its whole vectors, and then its other bytes.
// Passes the offset of item `column`, if there is one, to `vector` or `byte`.
template <typename Vector, typename Byte>
__device__ void VisitRagged(const char* row, unsigned row_bytes,
                            unsigned column, Vector vector, Byte byte) {
  const unsigned head = min((16 - GetMisalignment(row)) & 15, row_bytes);
  const unsigned vectors = (row_bytes - head) / 16;
  if (column < vectors) return vector(head + column * 16);
  const unsigned rest = column - vectors;
  const unsigned offset = rest < head ? rest : rest + vectors * 16;
  if (offset < row_bytes) byte(offset);
}

__device__ void CopyRagged(char* dst, const char* src, unsigned row_bytes,
                           unsigned column) {
  VisitRagged(
      dst, row_bytes, column,
      [&](unsigned position) {
        *reinterpret_cast<ulonglong2*>(dst + position) =
            LoadUnaligned(src + position);
      },
      [&](unsigned position) { dst[position] = src[position]; });
}

//===--- Batches ----------------------------------------------------------===//

__device__ void FillRagged(char* dst, uint4 vector, unsigned row_bytes,
                           unsigned column) {
  VisitRagged(
      dst, row_bytes, column,
      [&](unsigned position) {
        *reinterpret_cast<uint4*>(dst + position) = vector;
      },
      [&](unsigned position) {
        const unsigned byte = GetMisalignment(dst + position);
        const unsigned word = byte < 8 ? (byte < 4 ? vector.x : vector.y)
                                       : (byte < 12 ? vector.z : vector.w);
        dst[position] = static_cast<char>(word >> (byte % 4 * 8));
      });
}

// The blocks in one row of the grid share an entry.
__device__ void RunEntry(const BatchEntry entry) {
  const unsigned excess = entry.row_bytes % 16;
  const bool is_aligned =
      (GetMisalignment(entry.dst) | excess | entry.dst_pitch % 16) == 0;
  const unsigned per_row = min(
      entry.row_bytes / 16 + (is_aligned ? 0 : excess + 15), entry.row_bytes);
  for (unsigned item = blockIdx.x * kBlockThreads + threadIdx.x;
       item < per_row * entry.height; item += gridDim.x * kBlockThreads) {
    const unsigned y = entry.height == 1 ? 0 : item / per_row;
    const unsigned column = item - y * per_row;
    char* dst =
        entry.dst + static_cast<unsigned long long>(y) * entry.dst_pitch;
    if (entry.src == nullptr) {
      FillRagged(dst, ToVector(entry.pattern), entry.row_bytes, column);
    } else {
      CopyRagged(
          dst, entry.src + static_cast<unsigned long long>(y) * entry.src_pitch,
          entry.row_bytes, column);
    }
  }
}

}  // namespace

KERNEL void accel_fill_1(FillParams p) {
  FillUnits(p, static_cast<unsigned char>(p.pattern[0]));
}

KERNEL void accel_fill_2(FillParams p) {
  FillUnits(p, static_cast<unsigned short>(p.pattern[0]));
}

KERNEL void accel_fill_4(FillParams p) { FillUnits(p, p.pattern[0]); }

KERNEL void accel_fill_8(FillParams p) {
  FillUnits(p, make_uint2(p.pattern[0], p.pattern[1]));
}

KERNEL void accel_fill_16(FillParams p) { FillUnits(p, ToVector(p.pattern)); }

// For rows of at least 16 bytes that are not aligned to 16. An item is the part
// of a row in one vector. The pattern repeats within 8 bytes, and every store
// is aligned to its period, so each can start at the first byte.
KERNEL void accel_fill_ragged(FillParams p) {
  const auto byte = static_cast<unsigned char>(p.pattern[0]);
  const auto half = static_cast<unsigned short>(p.pattern[0]);
  const uint2 pair = make_uint2(p.pattern[0], p.pattern[1]);
  ForEachItem(p.items, [&](Item item) {
    char* const row = item.GetRow(p.dst);
    const unsigned skip = GetMisalignment(row);
    const unsigned end = skip + p.items.row_bytes;
    const unsigned begin = item.column * 16;
    char* position = row - skip + begin;
    if (begin < skip) {
      position = row;
      const unsigned head = 16 - skip;
      StoreIfBit(position, head, byte);
      StoreIfBit(position, head, half);
      StoreIfBit(position, head, p.pattern[0]);
      StoreIfBit(position, head, pair);
    } else if (begin + 16 <= end) {
      *reinterpret_cast<uint4*>(position) = ToVector(p.pattern);
    } else if (begin < end) {
      const unsigned tail = end - begin;
      StoreIfBit(position, tail, pair);
      StoreIfBit(position, tail, p.pattern[0]);
      StoreIfBit(position, tail, half);
      StoreIfBit(position, tail, byte);
    }
  });
}

KERNEL void accel_copy_1(CopyParams p) { CopyUnits<unsigned char>(p); }
KERNEL void accel_copy_2(CopyParams p) { CopyUnits<unsigned short>(p); }
KERNEL void accel_copy_4(CopyParams p) { CopyUnits<unsigned>(p); }
KERNEL void accel_copy_8(CopyParams p) { CopyUnits<uint2>(p); }
KERNEL void accel_copy_16(CopyParams p) { CopyUnits<uint4>(p); }

// One item for each thread.
KERNEL void accel_copy_ragged(CopyParams p) {
  ForItems<1, true>(p.items, [&](Item item) {
    CopyRagged(item.GetRow(p.dst), item.GetRow(p.src), p.items.row_bytes,
               item.column);
  });
}

KERNEL void accel_inline_entries(InlineEntries p) {
#ifdef ACCEL_TARGET_SPIRV
  // Intel's compiler keeps arguments in registers, which it cannot index. For
  // p.entries[blockIdx.y], each thread would copy all of them to private
  // memory.
  BatchEntry entry = {};
#pragma unroll
  for (unsigned i = 0; i < kMaxInlineEntries; ++i) {
    if (i == blockIdx.y) entry = p.entries[i];
  }
  RunEntry(entry);
#else
  RunEntry(p.entries[blockIdx.y]);
#endif
}

KERNEL void accel_entry_table(const BatchEntry* entries) {
  RunEntry(entries[blockIdx.y]);
}
