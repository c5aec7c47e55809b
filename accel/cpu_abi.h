// The ABI between a plugin and a CPU image: the x86-64 entry of a bundle, which
// is a shared library that imports symbols of libc, libm and rarely libgcc_s
// without linking them.
//
// Images are persistent: a change here needs a new version, and plugins must
// still run the earlier ones. An addition that plugins may ignore is a new
// symbol instead. Images are compiled with this file and no other headers, so
// it includes nothing.

#ifndef ACCEL_CPU_ABI_H_
#define ACCEL_CPU_ABI_H_

// NOLINTBEGIN(modernize-*): this header is also C.

#define ACCEL_CPU_ABI_VERSION 1U
#define ACCEL_CPU_WARP_SIZE 32U
#define ACCEL_CPU_MAX_BLOCK_THREADS 1024U

// Identifies the threads that a thread synchronizes with. ACCEL_CPU_BARRIER is
// the whole block. With ACCEL_CPU_MASKED set, the low bits are a mask of lanes
// in the thread's warp. Any other value is the lanes of that warp that wait
// with the same value.
typedef unsigned long accel_cpu_group;
#define ACCEL_CPU_BARRIER 0UL
#define ACCEL_CPU_MASKED (1UL << 63)

// The result of accel_cpu_block::wait. The resumed thread stores `context` in
// `*slot`.
typedef struct accel_cpu_resumed {
  void* context;
  void** slot;
} accel_cpu_resumed;

// The state of one thread block. A block runs on one host thread, since its
// shared memory is thread-local.
typedef struct accel_cpu_block {
  // gridDim, blockDim and blockIdx.
  unsigned grid[3];
  unsigned size[3];
  unsigned index[3];
  // The block's dynamic shared memory.
  void* dynamic_shared;

  // Suspends the thread with the linear index `thread` until all of `group` has
  // arrived. After a warp-level wait, `lanes` is the mask of participating
  // lanes, and `values` has the `value` that each passed. Kernels that were
  // split at their barriers, as Clang's usually are, never call this.
  accel_cpu_resumed (*wait)(struct accel_cpu_block* block, unsigned thread,
                            accel_cpu_group group, unsigned value);
  unsigned lanes;
  unsigned values[ACCEL_CPU_WARP_SIZE];
} accel_cpu_block;

// Describes one kernel of an image.
typedef struct accel_cpu_kernel {
  // The kernel function, whose exported symbol is the kernel's name.
  const void* function;
  // Runs the threads of `block` in order from `first_thread`, with pointers to
  // the kernel's arguments in `arguments`. Returns after the last thread, or
  // after the first one that has waited. Needs at most 2 MiB of stack.
  void (*run)(accel_cpu_block* block, const void* const* arguments,
              unsigned first_thread);
  // The kernel's launch bound, or 0 if it declares none.
  unsigned max_block_threads;
  // The number of parameters, and the size of each in bytes.
  unsigned parameter_count;
  const unsigned long* parameter_sizes;
} accel_cpu_kernel;

// The kernel table, which an image exports as `accel_cpu_module`.
typedef struct accel_cpu_exports {
  // The ACCEL_CPU_ABI_VERSION that the image was compiled with.
  unsigned version;
  // The bounds of an array whose entries may be null.
  const accel_cpu_kernel* const* kernels_begin;
  const accel_cpu_kernel* const* kernels_end;
} accel_cpu_exports;

// An image may export `accel_cpu_module_shared_sizes`, an array of unsigned
// long with the bytes of static shared memory for each entry of the kernel
// table.

// The values of accel_cpu_fault::kind.
#define ACCEL_CPU_FAULT_TRAP 0U
#define ACCEL_CPU_FAULT_ASSERTION 1U
#define ACCEL_CPU_FAULT_LOAD 2U
#define ACCEL_CPU_FAULT_STORE 3U

// Describes why a thread cannot continue.
typedef struct accel_cpu_fault {
  unsigned kind;
  // threadIdx.
  unsigned thread[3];
  // The source location. `line` is 0 if `location` is complete without it.
  const char* location;
  unsigned line;
  // The assertion's expression, or the object that was accessed out of bounds.
  const char* subject;
  // The access: its offset in the object, its size, and the object's size.
  long offset;
  unsigned long size;
  unsigned long object_size;
} accel_cpu_fault;

// A range of addresses.
typedef struct accel_cpu_range {
  unsigned long begin;
  unsigned long size;
} accel_cpu_range;

// An image may export this as `accel_cpu_module_callbacks`, with null members.
// A plugin may set them before it runs a kernel.
typedef struct accel_cpu_callbacks {
  // Ends the calling thread's block, and does not return. If this is null, a
  // fault aborts the process.
  void (*fail)(const accel_cpu_fault* fault);
  // Returns the addresses that the calling thread may reach from `pointer`.
  // Only kernels compiled with --checked call this. If it is null, they check
  // only their variables.
  accel_cpu_range (*find_bounds)(const void* pointer);
} accel_cpu_callbacks;

// An image may export this as `accel_cpu_module_grid_callbacks`, with null
// members. A plugin that supports cooperative launches sets both before it runs
// a kernel.
typedef struct accel_cpu_grid_callbacks {
  // Returns whether the calling thread's block is part of a cooperative launch.
  int (*is_cooperative)(void);
  // Blocks until every block of that launch has called this or finished. One
  // thread of each block calls it.
  void (*synchronize)(void);
} accel_cpu_grid_callbacks;

// Returns the mask of the lanes to resume together, once no lane of a warp can
// run. `waiting` is the mask of lanes in a warp-level wait, and `groups` has an
// entry for each lane.
//
// Selects the lowest group whose lanes have all arrived. Groups without a mask
// sort first, in source order, since their lanes may still reach a later warp
// operation.
static inline unsigned accel_cpu_choose_lanes(const accel_cpu_group* groups,
                                              unsigned waiting) {
  // Inconsistent masks are undefined behaviour, but must not deadlock.
  unsigned chosen = waiting;
  accel_cpu_group best = ~0UL;
  for (unsigned rest = waiting; rest != 0;) {
    const accel_cpu_group group = groups[__builtin_ctz(rest)];
    unsigned members = 0;
    for (unsigned lane = 0; lane < ACCEL_CPU_WARP_SIZE; ++lane) {
      members |= (groups[lane] == group ? 1U : 0U) << lane;
    }
    members &= rest;
    rest &= ~members;
    const accel_cpu_group missing =
        (group & ACCEL_CPU_MASKED) == 0 ? 0 : group & waiting & ~members;
    if (missing == 0 && group < best) {
      best = group;
      chosen = members;
    }
  }
  return chosen;
}

// NOLINTEND(modernize-*)

#endif  // ACCEL_CPU_ABI_H_
