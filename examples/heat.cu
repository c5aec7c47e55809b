// One explicit step of the heat equation on a rectangle of cells. `src` and
// `dst` point to its first cell, and `pitch` counts cells.
extern "C" __global__ void diffuse(float* dst, const float* src, int pitch,
                                   int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  const float* cell = src + y * pitch + x;
  const float neighbor_sum =
      (cell[-pitch] + cell[pitch]) + (cell[-1] + cell[1]);
  // Products with powers of two are exact, so a device that fuses them with
  // the additions gets the same bits as one that does not.
  dst[y * pitch + x] = *cell + 0.125f * (neighbor_sum - 4.0f * *cell);
}
