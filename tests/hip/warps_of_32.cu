// The 32-bit mask asks for warps of 32.
extern "C" __global__ void get_warp_size(int* size) {
  __syncwarp(0xFFFFFFFFU);
  *size = warpSize;
}
