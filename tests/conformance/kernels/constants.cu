// Stores its specialization constants.

extern "C" __global__ void constants(float* out) {
  out[0] = ACCEL_CONSTANT(0, -1);
  out[1] = ACCEL_CONSTANT(1, 0.5f);
  out[2] = ACCEL_CONSTANT(7, 3LL);
}
