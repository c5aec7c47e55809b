// All five descriptors in one program, on whichever device is there. Choose one
// with ACCEL_DEVICE, as in ACCEL_DEVICE=cpu.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iostream>

#include "accel/accel.hpp"
#include "examples/tour_bundle.h"

namespace {

using std::chrono_literals::operator""s;

constexpr uint32_t kWidth = 500;
constexpr uint32_t kHeight = 300;
constexpr size_t kPitch = 2048;
constexpr uint32_t kPixel = 0x0107;

bool RunTour() {
  const accel::Device device = accel::OpenDevice();
  const accel::DeviceInfo& info = device.info();
  std::cout << "device   " << info.id() << ' ' << info.name << '\n';
  const accel::Stream stream = device.CreateStream();

  // Memory: an address range where the driver has them, else a plain buffer.
  accel::AddressRange range;
  accel::Buffer buffer;
  size_t size = kPitch * kHeight;
  if (info.virtual_memory) {
    size = (size / info.granularity + 1) * info.granularity;
    range = device.Reserve(4 * size);
    range.Commit(0, size);
  } else {
    buffer = device.Allocate(size);
  }
  std::byte* const image = range ? range.data() : buffer.data();
  const accel::Buffer total = device.Allocate(sizeof(uint32_t));

  // 1. A pitched fill. The padding after each row is left alone.
  stream.Memset({.dst = image,
                 .element_size = sizeof(kPixel),
                 .width = kWidth,
                 .height = kHeight,
                 .pitch = kPitch,
                 .value = kPixel});
  stream.Memset({.dst = total.data(), .width = total.size()});
  std::cout << "memset   " << kWidth << " x " << kHeight << " pixels\n";

  // 2. Access. From here on the image is read-only, and a fill is rejected.
  if (range) {
    range.SetAccess(
        0, size,
        {{.location = device.location(), .flags = accel::Access::kRead}});
    try {
      stream.Memset({.dst = image, .width = 1});
      return false;
    } catch (const accel::Error& error) {
      std::cout << "access   " << error.what() << '\n';
    }
  } else {
    std::cout << "access   this driver has no virtual memory\n";
  }

  // 3. A cache hint. The result is the window that the device applied.
  const accel::AccessPolicyWindow window =
      stream.SetAccessPolicy({.base = image, .size = kPitch * kHeight});
  std::cout << "window   " << window.size << " bytes persist in the cache\n";

  // 4. A module. The bundle has code for every vendor.
  const accel::Module module = device.LoadModule({.image = tour::Bundle()});
  const accel::Kernel sum_image = module.GetKernel("sum_image");
  std::cout << "module   loaded for " << info.architecture << '\n';

  // 5. A wait that comes before its signal. The launch is deferred until then.
  const accel::Semaphore progress = accel::CreateTimeline(0);
  stream.Wait({.semaphore = progress, .value = 1, .timeout = 10s});
  stream.Launch(sum_image, {.grid = {kHeight}, .block = {64}}, image, kPitch,
                kWidth, total.data());
  stream.Signal(progress, 2);
  progress.Signal(1);
  progress.Wait(2);
  std::cout << "wait     the timeline is at " << progress.value() << '\n';

  uint32_t sum = 0;
  stream.Copy(&sum, total.data(), sizeof(sum));
  const uint32_t expected = kWidth * kHeight * kPixel;
  std::cout << "result   " << sum << ", expected " << expected << '\n';
  return sum == expected;
}

}  // namespace

int main() {
  try {
    const bool is_correct = RunTour();
    std::cout << (is_correct ? "PASSED\n" : "FAILED\n");
    return is_correct ? 0 : 1;
  } catch (const accel::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
