// Schedules the phases of a kernel that the passes have split at its waits. A
// phase is what a thread runs from its start, or from one wait to the next.

#ifndef ACCEL_COMPILER_DIALECT_CPU_PHASES_H_
#define ACCEL_COMPILER_DIALECT_CPU_PHASES_H_

namespace __accel::phases {

using namespace ::accel_cpu_frame;

// Runs one phase for the threads in a rectangle, which is not empty, and stores
// their next states.
using PhaseFunction = void(const void* arguments, const accel_cpu_block* block,
                           Frame* frame, unsigned x_begin, unsigned x_end,
                           unsigned y_begin, unsigned y_end, unsigned z);

struct Phase {
  PhaseFunction* run;
  // The source order of the wait that precedes the phase.
  unsigned order;
};

// Returns the first index in (begin, end) at which `column` differs from
// column[begin], or else `end`.
template <typename T>
__ACCEL_INLINE unsigned FindRunEnd(const T* column, unsigned begin,
                                   unsigned end) {
  typedef T Values __attribute__((ext_vector_type(8)));
  typedef bool Flags __attribute__((ext_vector_type(8)));
  unsigned i = begin;
#pragma nounroll
  do {
    Values values;
    __builtin_memcpy(&values, column + i, sizeof(values));
    const Flags differ =
        __builtin_convertvector(values != column[begin], Flags);
    if (const unsigned bits = __builtin_bit_cast(unsigned char, differ)) {
      return __builtin_elementwise_min(i + __builtin_ctz(bits), end);
    }
    i += 8;
  } while (i < end);
  return end;
}

class Scheduler {
 public:
  __ACCEL_INLINE Scheduler(const Phase* phases, const void* arguments,
                           const accel_cpu_block& block, Frame& frame)
      : phases_(phases), arguments_(arguments), block_(block), frame_(frame) {}

  __ACCEL_INLINE void RunBlock() {
#pragma clang loop vectorize(disable) unroll(disable)
    for (unsigned t = count_; t % kWarpSize != 0; ++t) {
      frame_.states[t] = kExited;
    }
    Run(phases_[0], 0, count_);
    while (RunRound()) {
    }
  }

 private:
  static constexpr unsigned kWarpSize = ACCEL_CPU_WARP_SIZE;
  static constexpr unsigned kWarpKinds = kWarpSync | kShuffle | kVote;

  // One element for each lane of a warp.
  typedef unsigned Lanes
      __attribute__((ext_vector_type(kWarpSize), aligned(sizeof(unsigned))));
  typedef bool LaneFlags __attribute__((ext_vector_type(kWarpSize)));

  static __ACCEL_INLINE Lanes& GetWarp(unsigned* column, unsigned warp_begin) {
    return *reinterpret_cast<Lanes*>(column + warp_begin);
  }

  // Returns the mask of the lanes whose element of `values` is not 0.
  template <typename Vector>
  static __ACCEL_INLINE unsigned ToMask(Vector values) {
    return __builtin_bit_cast(unsigned,
                              __builtin_convertvector(values, LaneFlags));
  }

  // Resumes threads whose wait is complete. Returns false if all have exited.
  __ACCEL_INLINE bool RunRound() {
    const unsigned first_state = frame_.states[0];
    const bool is_converged = FindRunEnd(frame_.states, 0, count_) == count_;
    const unsigned kinds = is_converged ? first_state : GetWaitKinds();
    if (kinds == kExited) return false;
    if ((kinds & kYield) != 0) {
      ResumeAll(kYield, 0, count_);
    } else if ((kinds & kWarpKinds) != 0 && !is_converged) {
      // One step each, since a warp may be polling for another's store.
      for (unsigned t = 0; t < count_; t += kWarpSize) ResumeWarp(t);
    } else {
      if ((kinds & (kShuffle | kVote)) != 0) ExchangeInAllWarps(first_state);
      if (is_converged) {
        Run(phases_[first_state >> kPhaseShift], 0, count_);
      } else {
        ResumeAll(kBarrier, 0, count_);
      }
    }
    return true;
  }

  __ACCEL_INLINE unsigned GetWaitKinds() const {
    Lanes kinds = 0;
#pragma nounroll
    for (unsigned t = 0; t < count_; t += kWarpSize) {
      kinds |= GetWarp(frame_.states, t);
    }
    return __builtin_reduce_or(kinds);
  }

  // Completes a wait of the kind in `state` for the mask `lanes` of a warp.
  // Lanes that have exited contribute 0.
  __ACCEL_INLINE void Exchange(unsigned state, unsigned warp_begin,
                               unsigned lanes) {
    const Lanes posted = GetWarp(frame_.states, warp_begin) != kExited
                             ? GetWarp(frame_.posted, warp_begin)
                             : 0;
    GetWarp(frame_.received, warp_begin) =
        (state & kVote) != 0 ? Lanes(ToMask(posted) & lanes) : posted;
  }

  __ACCEL_INLINE void ExchangeInAllWarps(unsigned state) {
#pragma nounroll
    for (unsigned t = 0; t < count_; t += kWarpSize) Exchange(state, t, ~0u);
  }

  // Resumes one group of the lanes that wait for their warp.
  __ACCEL_INLINE void ResumeWarp(unsigned warp_begin) {
    const unsigned* const states = frame_.states + warp_begin;
    unsigned lanes = ToMask(GetWarp(frame_.states, warp_begin) & kWarpKinds);
    if (lanes == 0) return;
    const unsigned first_state = states[__builtin_ctz(lanes)];
    if (ToMask(GetWarp(frame_.states, warp_begin) == first_state) != lanes) {
      lanes = ChooseLanes(warp_begin, lanes);
    }
    Exchange(states[__builtin_ctz(lanes)], warp_begin, lanes);
    while (lanes != 0) {
      const unsigned begin = __builtin_ctz(lanes);
      const unsigned end = begin + __builtin_ctzl(~(size_t{lanes} >> begin));
      lanes &= ~size_t{0} << end;
      ResumeAll(kWarpKinds, warp_begin + begin, warp_begin + end);
    }
  }

  __ACCEL_INLINE unsigned ChooseLanes(unsigned warp_begin,
                                      unsigned waiting) const {
    accel_cpu_group groups[kWarpSize];
#pragma clang loop vectorize(disable) unroll(disable)
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const unsigned t = warp_begin + lane;
      groups[lane] = frame_.masks[t] != 0
                         ? ACCEL_CPU_MASKED | frame_.masks[t]
                         : phases_[frame_.states[t] >> kPhaseShift].order;
    }
    return accel_cpu_choose_lanes(groups, waiting);
  }

  // Resumes the threads in [begin, end) that are at a wait of one of `kinds`.
  __device__ __attribute__((noinline)) void ResumeAll(unsigned kinds,
                                                      unsigned begin,
                                                      unsigned end) {
    while (begin < end) {
      const unsigned state = frame_.states[begin];
      const unsigned run_end = FindRunEnd(frame_.states, begin, end);
      if ((state & kinds) != 0) {
        Run(phases_[state >> kPhaseShift], begin, run_end);
      }
      begin = run_end;
    }
  }

  // Runs `phase` for the threads with linear indices in [begin, end).
  __device__ __attribute__((noinline)) void Run(const Phase& phase,
                                                unsigned begin, unsigned end) {
    const unsigned width = block_.size[0];
    const unsigned height = block_.size[1];
    if (end <= width) {
      return phase.run(arguments_, &block_, &frame_, begin, end, 0, 1, 0);
    }
    if (begin == 0 && end == width * height) {
      return phase.run(arguments_, &block_, &frame_, 0, width, 0, height, 0);
    }
    while (begin < end) {
      const unsigned x = begin % width;
      const unsigned y = begin / width % height;
      const unsigned columns =
          __builtin_elementwise_min(width - x, end - begin);
      const unsigned rows =
          columns < width
              ? 1
              : __builtin_elementwise_min(height - y, (end - begin) / width);
      phase.run(arguments_, &block_, &frame_, x, x + columns, y, y + rows,
                begin / width / height);
      begin += columns * rows;
    }
  }

  const Phase* const phases_;
  const void* const arguments_;
  const accel_cpu_block& block_;
  Frame& frame_;
  const unsigned count_ = block_.size[0] * block_.size[1] * block_.size[2];
};

}  // namespace __accel::phases

#endif  // ACCEL_COMPILER_DIALECT_CPU_PHASES_H_
