// Typed device memory for the kernel tests and benchmarks.

#ifndef TESTS_CONFORMANCE_KERNELS_DEVICE_ARRAY_H_
#define TESTS_CONFORMANCE_KERNELS_DEVICE_ARRAY_H_

#include <memory>
#include <vector>

#include "accel/accel.hpp"

namespace accel::kernel_tests {

struct Queue {
  Device device = OpenDevice();
  Stream stream = device.CreateStream();
};

// A device array of T. Copies share the memory, and `queue` must outlive them.
template <typename T>
class DeviceArray {
 public:
  DeviceArray(const Queue& queue, const std::vector<T>& values)
      : stream_(&queue.stream),
        buffer_(std::make_shared<Buffer>(
            queue.device.Allocate(values.size() * sizeof(T)))) {
    stream_->Copy(data(), values.data(), buffer_->size());
  }

  static DeviceArray MakeZeros(const Queue& queue, size_t count) {
    return {queue, std::vector<T>(count)};
  }

  T* data() const { return reinterpret_cast<T*>(buffer_->data()); }

  std::vector<T> Read() const {
    std::vector<T> values(buffer_->size() / sizeof(T));
    stream_->Copy(values.data(), data(), buffer_->size());
    return values;
  }

 private:
  const Stream* stream_;
  std::shared_ptr<Buffer> buffer_;
};

}  // namespace accel::kernel_tests

#endif  // TESTS_CONFORMANCE_KERNELS_DEVICE_ARRAY_H_
