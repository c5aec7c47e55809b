// The parameters of the kernels in kernels.cu. Compiled for host and device.

#ifndef ACCEL_RUNTIME_TRANSFER_KERNEL_PARAMS_H_
#define ACCEL_RUNTIME_TRANSFER_KERNEL_PARAMS_H_

namespace accel::core {

inline constexpr unsigned kBlockThreads = 256;
inline constexpr unsigned kMaxItemsPerThread = 4;

// Divides numbers below 2^31 as (mulhi(n, multiplier) + n) >> shift.
struct Divisor {
  unsigned value;
  unsigned multiplier;
  unsigned shift;
};

// A region as a list of items, each one thread's store, numbered along the
// rows.
struct Items {
  unsigned count;
  unsigned per_thread;
  unsigned has_slices;
  unsigned row_bytes;
  Divisor per_row;
  Divisor rows_per_slice;
};

struct Rows {
  char* base;
  unsigned long long pitch;        // NOLINT(google-runtime-int)
  unsigned long long slice_pitch;  // NOLINT(google-runtime-int)
};

struct FillParams {
  Rows dst;
  // The bytes to store at an address that is a multiple of 16.
  unsigned pattern[4];
  Items items;
};

struct CopyParams {
  Rows dst;
  Rows src;
  Items items;
};

// One slice of a fill or copy, among others in a launch.
struct alignas(16) BatchEntry {
  char* dst;
  // Null for a fill.
  const char* src;
  unsigned pattern[4];
  unsigned row_bytes;
  unsigned height;
  // 0 if there is one row.
  unsigned dst_pitch;
  unsigned src_pitch;
};

// Intel's GPUs take 2 KiB of parameters.
inline constexpr unsigned kMaxInlineEntries = 40;

struct InlineEntries {
  BatchEntry entries[kMaxInlineEntries];
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_TRANSFER_KERNEL_PARAMS_H_
