// A C program that fills memory on the default device and reads it back.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "accel/accel.h"
#include "accel/plugin.h"

static void CheckOk(accel_code code) {
  if (code == ACCEL_OK) return;
  fprintf(stderr, "%s\n", accel_last_error());
  exit(EXIT_FAILURE);
}

int main(void) {
  uint32_t result = 0;
  accel_device device = NULL;
  accel_stream stream = NULL;
  accel_buffer buffer = NULL;
  void* data = NULL;
  CheckOk(accel_device_open(NULL, &device));
  CheckOk(accel_stream_create(device, 0, &stream));
  CheckOk(accel_buffer_allocate(device, ACCEL_MEMORY_DEVICE, sizeof(result),
                                &buffer, &data));

  accel_memset_desc fill = ACCEL_MEMSET_DESC_INIT;
  fill.dst = data;
  fill.element_size = sizeof(result);
  fill.width = 1;
  fill.value = 123456;
  CheckOk(accel_stream_memset(stream, &fill));

  accel_copy_desc copy = ACCEL_COPY_DESC_INIT;
  copy.dst = &result;
  copy.src = data;
  copy.width = sizeof(result);
  CheckOk(accel_stream_copy(stream, &copy));
  printf("%u\n", result);

  CheckOk(accel_buffer_destroy(buffer));
  CheckOk(accel_stream_destroy(stream));
  CheckOk(accel_device_destroy(device));
  return 0;
}
