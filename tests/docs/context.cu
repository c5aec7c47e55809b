// The kernels that the manual's fragments launch.

extern "C" __global__ void saxpy(float* y, const float* x, float a, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

// One block for each row of 8,192 bytes.
extern "C" __global__ void invert(unsigned char* image) {
  for (unsigned i = threadIdx.x; i < 8192; i += blockDim.x) {
    image[blockIdx.x * 8192 + i] ^= 0xFF;
  }
}
