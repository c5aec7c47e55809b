// Cooperative groups: reductions, scans and copies.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_GROUP_ALGORITHMS_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_GROUP_ALGORITHMS_H_

#include "functional.h"
#include "groups.h"
#include "pipeline.h"

namespace cooperative_groups {

using __accel::bit_and;
using __accel::bit_or;
using __accel::bit_xor;
using __accel::plus;
// Unlike the standard library's, these two return an operand.
template <typename T>
struct less : __accel::minimum<T> {};
template <typename T>
struct greater : __accel::maximum<T> {};

template <typename Group, typename T, typename Operation = plus<T>>
__ACCEL_INLINE T inclusive_scan(const Group& group, T value,
                                Operation operation = {}) {
  for (unsigned delta = 1; delta < group.size(); delta *= 2) {
    const T lower = group.shfl_up(value, delta);
    if (group.thread_rank() >= delta) value = operation(value, lower);
  }
  return value;
}

// The first thread's result is T().
template <typename Group, typename T, typename Operation = plus<T>>
__ACCEL_INLINE T exclusive_scan(const Group& group, T value,
                                Operation operation = {}) {
  const T lower = group.shfl_up(
      cooperative_groups::inclusive_scan(group, value, operation), 1);
  return group.thread_rank() == 0 ? T() : lower;
}

template <unsigned kSize, typename Parent, typename T, typename Operation>
__ACCEL_INLINE T reduce(const thread_block_tile<kSize, Parent>& tile, T value,
                        Operation operation) {
#pragma unroll
  for (unsigned bits = kSize / 2; bits > 0; bits /= 2) {
    value = operation(value, tile.shfl_xor(value, bits));
  }
  return value;
}

template <typename T, typename Operation>
__ACCEL_INLINE T reduce(const coalesced_group& group, T value,
                        Operation operation) {
  return group.shfl(cooperative_groups::inclusive_scan(group, value, operation),
                    group.size() - 1);
}

template <typename Group, typename Function, typename... Arguments>
__ACCEL_INLINE void invoke_one(const Group& group, Function&& function,
                               Arguments&&... arguments) {
  if (group.thread_rank() == 0)
    function(static_cast<Arguments&&>(arguments)...);
}

template <typename Group, typename Function, typename... Arguments>
__ACCEL_INLINE auto invoke_one_broadcast(const Group& group,
                                         Function&& function,
                                         Arguments&&... arguments) {
  decltype(function(static_cast<Arguments&&>(arguments)...)) result = {};
  if (group.thread_rank() == 0)
    result = function(static_cast<Arguments&&>(arguments)...);
  return group.shfl(result, 0);
}

// Starts to copy `size` bytes, as one batch.
template <typename Group>
__ACCEL_INLINE void memcpy_async(const Group& group, void* to, const void* from,
                                 size_t size) {
  __accel::StartCopy<1>(to, from, size, group.thread_rank(), group.size());
  __pipeline_commit();
}

// The same for the smaller count of elements.
template <typename Group, typename T>
__ACCEL_INLINE void memcpy_async(const Group& group, T* to, size_t to_count,
                                 const T* from, size_t from_count) {
  const size_t count = to_count < from_count ? to_count : from_count;
  __accel::StartCopy<alignof(T)>(to, from, count * sizeof(T),
                                 group.thread_rank(), group.size());
  __pipeline_commit();
}

// Waits for all but the group's last kPendingCount copies.
template <unsigned kPendingCount, typename Group>
__ACCEL_INLINE void wait_prior(const Group& group) {
  __pipeline_wait_prior(kPendingCount);
  group.sync();
}
template <typename Group>
__ACCEL_INLINE void wait(const Group& group) {
  cooperative_groups::wait_prior<0>(group);
}

}  // namespace cooperative_groups

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_GROUP_ALGORITHMS_H_
