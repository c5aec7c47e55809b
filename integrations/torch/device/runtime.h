// The accel objects behind PyTorch's device indices and stream ids. Each is
// made on first use, so loading starts no driver, and none is ever destroyed,
// so a tensor may outlive anything.

#ifndef INTEGRATIONS_TORCH_DEVICE_RUNTIME_H_
#define INTEGRATIONS_TORCH_DEVICE_RUNTIME_H_

#include <c10/core/Device.h>
#include <c10/core/Stream.h>
#include <c10/util/CallOnce.h>
#include <c10/util/Exception.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "accel/accel.hpp"
#include "accel/gemm.hpp"

namespace accel::pytorch {

inline constexpr c10::DeviceType kAccel = c10::DeviceType::PrivateUse1;

// Returns kernels.cu, compiled for every target. Python sets it before any use.
inline std::string& GetKernelBundle() {
  static auto* const bundle = new std::string;
  return *bundle;
}

template <typename T>
class Lazy {
 public:
  // If `make` throws, the next call tries again.
  T& Get(auto make) {
    c10::call_once(once_, [&] { value_ = new T(make()); });
    return *value_;
  }
  bool has_value() const { return value_ != nullptr; }

 private:
  c10::once_flag once_;
  std::atomic<T*> value_ = nullptr;
};

struct Kernels {
  explicit Kernels(const Module& module)
      : copy(module.GetKernel("copy")),
        binary(module.GetKernel("binary")),
        sum_rows(module.GetKernel("sum_rows")) {}

  Kernel copy, binary, sum_rows;
};

// Bytes in live storages.
struct ByteCounter {
  void Add(int64_t bytes) {
    const int64_t new_value = current += bytes;
    int64_t old_peak = peak;
    while (old_peak < new_value &&
           !peak.compare_exchange_weak(old_peak, new_value)) {
    }
  }

  std::atomic<int64_t> current = 0;
  std::atomic<int64_t> peak = 0;
};

class DeviceState {
 public:
  explicit DeviceState(Device device) : device_(std::move(device)) {}

  const Device& device() const { return device_; }
  ByteCounter& byte_counter() { return byte_counter_; }

  const Kernels& kernels() {
    return kernels_.Get([&] {
      return Kernels(device_.LoadModule({.image = GetKernelBundle()}));
    });
  }

  const Gemm& gemm() {
    return gemm_.Get([&] { return Gemm(device_); });
  }

  const Stream& stream(c10::StreamId id) {
    TORCH_CHECK(id >= 0 && id < std::ssize(streams_), "there is no stream ", id,
                "; ids go up to ", streams_.size() - 1);
    return streams_[id].Get([&] {
      const bool is_high_priority = id > kStreamsPerPriority;
      return device_.CreateStream(
          {.priority =
               is_high_priority ? device_.info().max_stream_priority : 0});
    });
  }

  // Waits for the device. If that throws, also clears the failures of these
  // streams: they are shared, so the program may no longer have the failed one.
  void Synchronize() {
    try {
      device_.Synchronize();
    } catch (const Error&) {
      for (c10::StreamId id = 0; id < std::ssize(streams_); ++id) {
        if (!streams_[id].has_value()) continue;
        // The exception below reports this status.
        std::ignore = accel_stream_synchronize(stream(id).handle());
      }
      throw;
    }
  }

  // PyTorch never releases a stream, so ids are assigned round-robin.
  c10::StreamId GetNextStreamId(bool is_high_priority) {
    return 1 + is_high_priority * kStreamsPerPriority +
           stream_counters_[is_high_priority]++ % kStreamsPerPriority;
  }

 private:
  static constexpr int kStreamsPerPriority = 32;

  const Device device_;
  ByteCounter byte_counter_;
  Lazy<Kernels> kernels_;
  Lazy<Gemm> gemm_;
  // The default stream, then those of normal priority, then those of high
  // priority.
  std::array<Lazy<Stream>, 1 + 2 * kStreamsPerPriority> streams_;
  std::array<std::atomic<uint32_t>, 2> stream_counters_ = {};
};

// The devices of one backend, with the vendor's indices: the backend of the
// device that ACCEL_DEVICE names, or else of the best one.
class Runtime {
 public:
  static Runtime& Get() {
    static auto* const runtime = new Runtime;
    return *runtime;
  }

  c10::DeviceIndex device_count() const { return devices_.size(); }
  c10::DeviceIndex default_index() const { return default_.info().index; }

  void CheckIndex(c10::DeviceIndex index) const {
    TORCH_CHECK(index >= 0 && index < device_count(),
                "there is no accel:", int{index}, "; the ",
                default_.info().backend, " backend has ", devices_.size(),
                " device(s)");
  }

  bool IsOpen(c10::DeviceIndex index) const {
    CheckIndex(index);
    return devices_[index].has_value();
  }

  DeviceState& state(c10::DeviceIndex index) {
    CheckIndex(index);
    return devices_[index].Get([&] {
      return DeviceState(
          OpenDevice(default_.info().backend + ':' + std::to_string(index)));
    });
  }

 private:
  const Device default_ = OpenDevice();
  std::vector<Lazy<DeviceState>> devices_{
      static_cast<size_t>(std::ranges::count(
          ListDevices(), default_.info().backend, &DeviceInfo::backend))};
};

// accel has no current device or stream. PyTorch has them for each thread.
inline thread_local c10::DeviceIndex current_device = -1;
inline thread_local std::array<c10::StreamId, INT8_MAX> current_streams = {};

// In each of these, an index of -1 is the thread's current device.
inline c10::Device ResolveDevice(c10::DeviceIndex index = -1) {
  if (index < 0) index = current_device;
  if (index < 0) index = Runtime::Get().default_index();
  Runtime::Get().CheckIndex(index);
  return {kAccel, index};
}

inline DeviceState& GetDeviceState(c10::DeviceIndex index = -1) {
  return Runtime::Get().state(ResolveDevice(index).index());
}

inline const Stream& GetCurrentStream(c10::DeviceIndex index = -1) {
  index = ResolveDevice(index).index();
  return GetDeviceState(index).stream(current_streams[index]);
}

inline const Stream& ToAccelStream(const c10::Stream& stream) {
  TORCH_CHECK(stream.device_type() == kAccel, stream,
              " is not a stream of an accel device");
  return GetDeviceState(stream.device_index()).stream(stream.id());
}

}  // namespace accel::pytorch

#endif  // INTEGRATIONS_TORCH_DEVICE_RUNTIME_H_
