// A C program that multiplies two matrices through an installed tree.

#include <stdio.h>

#include "accel/gemm.h"

int main(void) {
  const float a[] = {1, 2, 3, 4};
  const float b[] = {5, 6, 7, 8};
  float c[4] = {0};
  accel_gemm_desc desc = ACCEL_GEMM_DESC_INIT;
  desc.m = desc.n = desc.k = 2;
  desc.a.data = a;
  desc.b.data = b;
  desc.c.data = c;

  accel_device device = NULL;
  accel_stream stream = NULL;
  accel_gemm gemm = NULL;
  if (accel_device_open("cpu", &device) != ACCEL_OK ||
      accel_stream_create(device, 0, &stream) != ACCEL_OK ||
      accel_gemm_create(device, NULL, &gemm) != ACCEL_OK ||
      accel_device_destroy(device) != ACCEL_OK ||
      accel_gemm_enqueue(gemm, stream, &desc) != ACCEL_OK ||
      accel_gemm_destroy(gemm) != ACCEL_OK ||
      accel_stream_synchronize(stream) != ACCEL_OK) {
    fprintf(stderr, "%s\n%s\n", accel_last_error(), accel_gemm_last_error());
    return 1;
  }
  printf("%g %g %g %g\n", c[0], c[1], c[2], c[3]);
  return accel_stream_destroy(stream) != ACCEL_OK;
}
