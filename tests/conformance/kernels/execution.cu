// The kernels of execution_test.cc. In each, `in[i]` is i, which the compiler
// does not know, and the grid has one block.

#include <cassert>

#define KERNEL(name) \
  extern "C" __global__ void name(unsigned* out, const unsigned* in)

constexpr unsigned kAllLanes = 0xFFFFFFFF;

KERNEL(count_after_return) {
  const int count_before = __syncthreads_count(1);
  if (threadIdx.x < in[40]) return;
  const int count_after = __syncthreads_count(1);
  const int any = __syncthreads_or(threadIdx.x < 40);
  const int all = __syncthreads_and(threadIdx.x >= 40);
  if (threadIdx.x != 40) return;
  out[0] = count_before;
  out[1] = count_after;
  out[2] = any;
  out[3] = all;
}

// Thread i takes part in i + 1 rounds, and the last thread writes each round.
KERNEL(leave_loop_with_barriers) {
  __shared__ unsigned message;
  unsigned sum = 0;
  for (unsigned round = 0; round <= threadIdx.x; ++round) {
    if (threadIdx.x == blockDim.x - 1) message = in[round];
    __syncthreads();
    sum += message;
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}

KERNEL(scan_through_volatile) {
  __shared__ unsigned storage[64];
  storage[threadIdx.x] = threadIdx.x < 32 ? 0 : in[threadIdx.x - 32];
  __syncthreads();
  if (threadIdx.x < 32) return;
  volatile unsigned* const sum = &storage[threadIdx.x];
  for (int distance = 1; distance < 32; distance *= 2) {
    *sum = *sum + sum[-distance];
  }
  out[threadIdx.x - 32] = *sum;
}

KERNEL(match_and_reduce) {
  const unsigned lane = in[threadIdx.x];
  int are_equal = 0;
  unsigned results[] = {
      __match_any_sync(kAllLanes, lane % 4),
      __match_any_sync(kAllLanes, static_cast<long long>(lane / 8) << 40),
      __match_all_sync(kAllLanes, lane, &are_equal),
      __match_all_sync(kAllLanes, 0.5f * in[1], &are_equal) * are_equal,
      __reduce_add_sync(kAllLanes, lane),
      static_cast<unsigned>(
          __reduce_min_sync(kAllLanes, 3 - static_cast<int>(lane))),
      __reduce_max_sync(kAllLanes, 3 - lane),
      __reduce_or_sync(kAllLanes, lane),
      __reduce_and_sync(kAllLanes, lane | 0x40),
      0};
  if (lane % 4 == 1) results[9] = __reduce_xor_sync(0x22222222, 1u << lane);
  if (lane != 9) return;
  for (const unsigned result : results) *out++ = result;
}

__device__ __noinline__ unsigned* GetSharedWords() {
  extern __shared__ unsigned shared_words[];
  return shared_words;
}

extern __shared__ unsigned char shared_bytes[];

extern "C" __global__ void alias_dynamic_shared(unsigned* out, bool is_set,
                                                char byte) {
  GetSharedWords()[1] = 0;
  shared_bytes[5] = is_set ? byte : 0;
  out[0] = GetSharedWords()[1];
}

__device__ unsigned table[] = {10, 20, 30};
__device__ unsigned* cursor = &table[1];
__device__ const struct {
  char initial;
  const char* name;
} kNames[] = {{'x', "first"}, {'y', "second"}, {'z', nullptr}};

KERNEL(follow_initial_pointers) {
  out[0] = *cursor++;
  out[1] = kNames[in[1]].name[in[2]];
  out[2] = kNames[in[2]].name == nullptr;
}

__device__ unsigned Double(unsigned x) { return 2 * x; }
__device__ unsigned Square(unsigned x) { return x * x; }
__device__ unsigned (*const kOperations[])(unsigned) = {Double, Square};

struct Shape {
  __device__ virtual unsigned GetArea() const { return 1; }
};
struct Rectangle : Shape {
  __device__ Rectangle(unsigned width, unsigned height)
      : width(width), height(height) {}
  __device__ unsigned GetArea() const override { return width * height; }
  unsigned width, height;
};

KERNEL(call_indirectly) {
  const Shape point;
  const Rectangle rectangle(in[6], in[7]);
  const Shape* const shapes[] = {&point, &rectangle};
  out[2 * threadIdx.x] = kOperations[in[threadIdx.x]](5);
  out[2 * threadIdx.x + 1] = shapes[in[threadIdx.x]]->GetArea();
}

// With print_values, the module has printf in more than one function.
KERNEL(check_input) { assert(in[threadIdx.x] < in[3]); }

// The closed forms of these loops need more than 64 bits.
KERNEL(sum_powers) {
  const size_t count = in[200];
  size_t sum = 0;
  size_t sum_of_squares = 0;
  for (size_t i = 0; i < count; ++i) {
    sum += i << 32;
    sum_of_squares += i * i;
  }
  out[0] = sum >> 32;
  out[1] = sum_of_squares;
}

KERNEL(copy_and_fill) {
  struct Large {
    unsigned words[100];
  };
  Large copy = *reinterpret_cast<const Large*>(in);
  unsigned zeros[100] = {};
  copy.words[in[3]] = zeros[in[4]] = 77;
  memcpy(out, copy.words + 2, in[8]);
  memset(out + 2, in[1], in[5]);
  out[4] = zeros[in[4]] + zeros[in[99]];
  out[5] = copy.words[in[99]];
}

KERNEL(print_values) {
  printf("%d%% %-4s|%lld %zu %.2f %c\n", in[7], in[1] ? "yes" : "no",
         -5000000000LL * in[1], sizeof(int), 0.25f * in[5], 'a' + in[2]);
}

// Counts the rounds until no thread's value changes.
KERNEL(iterate_on_shared_flag) {
  __shared__ bool has_changed;
  unsigned value = in[threadIdx.x];
  unsigned round_count = 0;
  do {
    __syncthreads();
    has_changed = false;
    __syncthreads();
    if (value > 0) has_changed = true;
    value /= 2;
    ++round_count;
    __syncthreads();
  } while (has_changed);
  if (threadIdx.x == 0) out[0] = round_count;
}

extern "C" __global__ void exchange_through_restrict(unsigned* __restrict__ out,
                                                     const unsigned* in) {
  unsigned* const own = out + 1 + threadIdx.x;
  own[0] = 5;
  __syncthreads();
  const unsigned first = own[1];
  __syncthreads();
  own[0] = 7;
  __syncthreads();
  if (threadIdx.x == 0) out[0] = first + own[1];
}

KERNEL(reconverge_in_loop) {
  unsigned active_count = 0;
  unsigned value = threadIdx.x;
  for (unsigned i = 0; i < in[4]; ++i) {
    active_count += __popcll(__activemask());
    if (threadIdx.x < 16) value += __popcll(__activemask());
  }
  if (threadIdx.x == 0) out[0] = value;
  if (threadIdx.x == 31) out[1] = active_count;
}

KERNEL(count_under_lock) {
  if (threadIdx.x % 64 != 0) return;
  while (atomicCAS(&out[1], 0, 1) != 0) {
  }
  volatile unsigned* const count = out;
  *count = *count + 1;
  __threadfence();
  atomicExch(&out[1], 0);
}

KERNEL(shift_by_width) {
  out[0] = (1U << in[32]) - 1;
  out[1] = in[255] >> in[33];
  out[2] = -static_cast<int>(in[200]) >> in[32];
  out[3] = (1ULL << in[64]) == 0;
}
