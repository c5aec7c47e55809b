// The fixture and utilities of the conformance tests. The tests use only the
// public API, on the device that ACCEL_DEVICE names.

#ifndef TESTS_CONFORMANCE_FIXTURE_H_
#define TESTS_CONFORMANCE_FIXTURE_H_

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/errors.h"  // IWYU pragma: export

namespace accel::conformance {

using Bytes = std::vector<uint8_t>;
using Words = std::vector<uint32_t>;

// The struct parameter of `add_mixed` in test_kernels.cu.
struct MixedFields {
  char small;
  uint64_t large;
  void* out;
};

// Compares `actual` with `expected`, and reports only the first difference.
testing::AssertionResult AreBytesEqual(const Bytes& actual,
                                       const Bytes& expected);

// Returns `size` bytes that vary with their offset and with `seed`.
Bytes MakeTestBytes(size_t size, uint32_t seed);

// Apply `desc` to host copies of the memory, as the reference implementation.
// Each base is the address that corresponds to byte 0 of its host copy.
void ApplyFill(const MemsetDesc& desc, const std::byte* base, Bytes& memory);
void ApplyCopy(const CopyDesc& desc, const void* dst_base, Bytes& dst,
               const void* src_base, const Bytes& src);

class DeviceTest : public testing::Test {
 protected:
  // Returns the device under test, which stays open for the whole run.
  static const Device& device();
  // Returns a second device, preferably a GPU, or an empty handle.
  static const Device& other_device();
  // Returns the kernel `name` of test_kernels.cu.
  static Kernel GetKernel(std::string_view name);
  // Reserves a range of the size of `memory`, and maps `memory` into it.
  static AddressRange ReserveAndMap(const PhysicalMemory& memory);

  Buffer Upload(const Bytes& bytes) const;
  Bytes Download(const void* source, size_t size) const;
  Bytes Download(const Buffer& buffer) const {
    return Download(buffer.data(), buffer.size());
  }
  template <typename T = uint32_t>
  std::vector<T> DownloadAs(const void* source, size_t count) const {
    std::vector<T> values(count);
    stream_.Copy(values.data(), source, count * sizeof(T));
    return values;
  }

  // Defers later commands of `stream` until the returned timeline reaches 1.
  static Semaphore BlockStream(const Stream& stream);

  const Stream stream_ = device().CreateStream();
};

}  // namespace accel::conformance

#endif  // TESTS_CONFORMANCE_FIXTURE_H_
