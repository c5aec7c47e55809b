// The source of the committed bundles. Each was made by the release that
// introduced its format version, and is never made again:
//   accel compile seven.cu -o version_N.accel --target compute_75,spirv,x86-64

extern "C" __global__ void store_seven(int* out) {
  __shared__ int value;
  if (threadIdx.x == 1) value = ACCEL_CONSTANT(0, 7);
  __syncthreads();
  if (threadIdx.x == 0) *out = value;
}
