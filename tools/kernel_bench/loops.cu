// The kernels of against_openmp.cc.

extern "C" __global__ void saxpy(float* y, const float* x, float a, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

extern "C" __global__ void polynomial(float* y, const float* x, float a,
                                      int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = a;
  for (int power = 0; power < 16; ++power) sum = sum * x[i] + a;
  y[i] = sum;
}

extern "C" __global__ void sigmoid(float* y, const float* x, float a, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a / (1 + expf(-x[i]));
}
