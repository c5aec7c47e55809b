// Tests a program that calls dlopen and dlclose on the library, as a language
// runtime does with an extension.

#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>

#include "accel/accel.h"
#include "gtest/gtest.h"

#define CALL(function, ...)                              \
  ASSERT_EQ(reinterpret_cast<decltype(&(function))>(     \
                dlsym(library, #function))(__VA_ARGS__), \
            ACCEL_OK)

namespace {

void* OpenLibrary(int flags = 0) {
  return dlopen(std::getenv("LIBRARY"), RTLD_NOW | flags);
}

TEST(UnloadTest, WorkAndHandlesOutliveDlclose) {
  ASSERT_EQ(OpenLibrary(RTLD_NOLOAD), nullptr);
  for (uint8_t round = 1; round <= 3; ++round) {
    void* library = OpenLibrary();
    ASSERT_NE(library, nullptr) << dlerror();
    accel_device device = nullptr;
    accel_stream stream = nullptr;
    accel_buffer buffer = nullptr;
    accel_memset_desc fill = {.width = 1, .value = round};
    accel_wait_desc wait = {.value = 1};
    CALL(accel_device_open, "cpu", &device);
    CALL(accel_stream_create, device, 0, &stream);
    CALL(accel_buffer_allocate, device, ACCEL_MEMORY_PINNED, 1, &buffer,
         &fill.dst);
    CALL(accel_timeline_create, 0, &wait.semaphore);
    CALL(accel_device_destroy, device);
    // At dlclose, some work is running and some is deferred.
    CALL(accel_stream_memset, stream, &fill);
    CALL(accel_stream_wait, stream, &wait);
    fill.value *= 2;
    CALL(accel_stream_memset, stream, &fill);
    ASSERT_EQ(dlclose(library), 0);

    library = OpenLibrary();
    CALL(accel_semaphore_signal, wait.semaphore, 1);
    CALL(accel_stream_synchronize, stream);
    EXPECT_EQ(*static_cast<uint8_t*>(fill.dst), 2 * round);
    // The cleanup thread is still destroying these after dlclose.
    CALL(accel_semaphore_destroy, wait.semaphore);
    CALL(accel_buffer_destroy, buffer);
    CALL(accel_stream_destroy, stream);
    ASSERT_EQ(dlclose(library), 0);
  }
}

}  // namespace
