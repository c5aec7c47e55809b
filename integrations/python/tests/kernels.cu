extern "C" __global__ void saxpy(float* y, const float* x, float a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

struct Pair {
  int first;
  float second;
};

extern "C" __global__ void echo(double* out, bool b, short s, unsigned u,
                                long long l, float f, double d, Pair pair) {
  const double values[] = {1. * b, 1. * s, 1. * u,          1. * l,
                           f,      d,      1. * pair.first, pair.second};
  for (int i = 0; i < 8; ++i) out[i] = values[i];
}

extern "C" __global__ void dimensions(int* out) {
  const unsigned values[] = {gridDim.x,  gridDim.y,  gridDim.z,
                             blockDim.x, blockDim.y, blockDim.z};
  for (int i = 0; i < 6; ++i) out[i] = values[i];
}

// Takes long enough for a missing wait to show.
extern "C" __global__ void slow_add(int* out, const int* in,
                                    int iteration_count) {
  unsigned state = 0;
  for (int i = 0; i < iteration_count; ++i) {
    state = (state ^ state >> 7) * 48271 + i;
  }
  // Always element 0, which no compiler can prove.
  *out = in[state == 0xFFFFFFFF] + 1;
}

extern "C" __global__ void constant(float* out) {
  *out = ACCEL_CONSTANT(0, 2) * ACCEL_CONSTANT(1, 0.5f);
}

// Keeps `used` in use until the host sets the flag.
extern "C" __global__ void spin(void* flag, void* used) {
  while (*static_cast<volatile char*>(flag) == 0) continue;
}
