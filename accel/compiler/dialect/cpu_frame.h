// The memory in which the threads of a block keep their values while they wait.
// The passes and the code that they compile both include this.

#ifndef ACCEL_COMPILER_DIALECT_CPU_FRAME_H_
#define ACCEL_COMPILER_DIALECT_CPU_FRAME_H_

namespace accel_cpu_frame {

// Each kind is one bit, so that a set of kinds is a mask.
enum WaitKind : unsigned {
  kBarrier = 1,
  // These three wait for lanes of the warp.
  kWarpSync = 2,
  kShuffle = 4,
  kVote = 8,
  // Waits for no thread, and lets the others catch up.
  kYield = 16,
};

// A thread's state is kExited, or else the index of its next phase, shifted by
// kPhaseShift, plus the kind of wait that precedes that phase.
constexpr unsigned kExited = 0;
constexpr unsigned kPhaseShift = 8;

// A column has one element for each thread. The padding lets a vector load
// start at the last element, and keeps columns in different cache sets.
constexpr unsigned kColumnPadding = 16;
constexpr unsigned kColumnLength = 1024 + kColumnPadding;

// The start of a frame. The kernel's own columns follow it.
struct Frame {
  unsigned states[kColumnLength];
  // The lane mask of each thread's wait, or 0 if it has none.
  unsigned masks[kColumnLength];
  // The value that each thread passed to its wait.
  unsigned posted[kColumnLength];
  // The results. A shuffle reads the element of its source lane.
  unsigned received[kColumnLength];
};

}  // namespace accel_cpu_frame

#endif  // ACCEL_COMPILER_DIALECT_CPU_FRAME_H_
