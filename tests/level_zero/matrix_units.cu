// The kernel's name says which entry of the bundle a device has loaded.

#include <accel/wmma.h>

#if ACCEL_HAS_MATRIX_UNITS
extern "C" __global__ void with_units(int* out) { *out = 1; }
#else
extern "C" __global__ void without_units(int* out) { *out = 0; }
#endif
