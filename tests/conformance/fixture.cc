#include "tests/conformance/fixture.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iostream>
#include <string_view>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/test_bundle.h"

namespace accel::conformance {
namespace {

struct SharedObjects {
  Device device;
  Device other_device;
  Module module;
};

SharedObjects* shared = nullptr;

// Destroys the shared objects before exit, so that a driver's leak checker
// reports nothing.
class Environment : public testing::Environment {
  void SetUp() override {
    shared = new SharedObjects;
    try {
      shared->device = OpenDevice();
    } catch (const Error& error) {
      GTEST_FAIL() << error.what();
    }
    const DeviceInfo& info = shared->device.info();
    std::cout << "Checking " << info.id() << ", " << info.name << '\n';
  }

  void TearDown() override { delete shared; }
};

const testing::Environment* const kEnvironment =
    testing::AddGlobalTestEnvironment(new Environment);

// Calls visit(z, y) for each row.
void ForEachRow(size_t depth, size_t height,
                const std::function<void(size_t, size_t)>& visit) {
  for (size_t z = 0; z < depth; ++z) {
    for (size_t y = 0; y < height; ++y) visit(z, y);
  }
}

size_t GetRowOffset(const void* start, const void* base, size_t row_bytes,
                    size_t height, size_t pitch, size_t slice_pitch, size_t z,
                    size_t y) {
  if (pitch == 0) pitch = row_bytes;
  if (slice_pitch == 0) slice_pitch = pitch * height;
  return static_cast<const char*>(start) - static_cast<const char*>(base) +
         z * slice_pitch + y * pitch;
}

}  // namespace

testing::AssertionResult AreBytesEqual(const Bytes& actual,
                                       const Bytes& expected) {
  if (actual == expected) return testing::AssertionSuccess();
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure()
           << actual.size() << " bytes; expected " << expected.size();
  }
  const auto [actual_byte, expected_byte] =
      std::ranges::mismatch(actual, expected);
  return testing::AssertionFailure()
         << "byte " << actual_byte - actual.begin() << " is " << +*actual_byte
         << "; expected " << +*expected_byte;
}

Bytes MakeTestBytes(size_t size, uint32_t seed) {
  Bytes bytes(size);
  uint8_t* const data = bytes.data();
  for (size_t i = 0; i < size; ++i) {
    data[i] = ((i + 1) * (2 * seed + 1) * 0x9E3779B97F4A7C15) >> 56;
  }
  return bytes;
}

void ApplyFill(const MemsetDesc& desc, const std::byte* base, Bytes& memory) {
  const size_t row_bytes = desc.width * desc.element_size;
  ForEachRow(desc.depth, desc.height, [&](size_t z, size_t y) {
    uint8_t* row =
        memory.data() + GetRowOffset(desc.dst, base, row_bytes, desc.height,
                                     desc.pitch, desc.slice_pitch, z, y);
    for (size_t x = 0; x < row_bytes; ++x) {
      const size_t byte = x % desc.element_size;
      row[x] = (byte < 8 ? desc.value : desc.value_high) >> (byte % 8 * 8);
    }
  });
}

void ApplyCopy(const CopyDesc& desc, const void* dst_base, Bytes& dst,
               const void* src_base, const Bytes& src) {
  ForEachRow(desc.depth, desc.height, [&](size_t z, size_t y) {
    std::copy_n(
        src.data() + GetRowOffset(desc.src, src_base, desc.width, desc.height,
                                  desc.src_pitch, desc.src_slice_pitch, z, y),
        desc.width,
        dst.data() + GetRowOffset(desc.dst, dst_base, desc.width, desc.height,
                                  desc.dst_pitch, desc.dst_slice_pitch, z, y));
  });
}

const Device& DeviceTest::device() { return shared->device; }

const Device& DeviceTest::other_device() {
  if (shared->other_device) return shared->other_device;
  DeviceInfo best;
  for (const DeviceInfo& info : ListDevices()) {
    if (info.id() != device().info().id() &&
        (best.backend.empty() || info.kind > best.kind)) {
      best = info;
    }
  }
  if (!best.backend.empty()) shared->other_device = OpenDevice(best.id());
  return shared->other_device;
}

Kernel DeviceTest::GetKernel(std::string_view name) {
  if (!shared->module) {
    shared->module = device().LoadModule({.image = GetTestBundle()});
  }
  return shared->module.GetKernel(name);
}

AddressRange DeviceTest::ReserveAndMap(const PhysicalMemory& memory) {
  AddressRange range = device().Reserve(memory.size());
  range.Map(0, memory);
  return range;
}

Buffer DeviceTest::Upload(const Bytes& bytes) const {
  Buffer buffer = device().Allocate(bytes.size());
  stream_.Copy(buffer.data(), bytes.data(), bytes.size());
  stream_.Synchronize();
  return buffer;
}

Bytes DeviceTest::Download(const void* source, size_t size) const {
  return DownloadAs<uint8_t>(source, size);
}

Semaphore DeviceTest::BlockStream(const Stream& stream) {
  Semaphore unblock = CreateTimeline(0);
  stream.Wait({.semaphore = unblock, .value = 1});
  return unblock;
}

}  // namespace accel::conformance
