// Result codes, which have the same values in CUDA and HIP.

#ifndef TESTS_FAKE_GPU_DRIVER_RESULT_H_
#define TESTS_FAKE_GPU_DRIVER_RESULT_H_

#include <type_traits>

// Returns the Result of `expression` unless it is kSuccess.
#define RETURN_IF_FAILED(expression)                                         \
  if (const ::accel::fake_gpu::Result failure = (expression); !failure.ok()) \
  return failure

namespace accel::fake_gpu {

// The code of the calling thread's last failed call, as in hipGetLastError.
inline thread_local int last_error_code = 0;

struct Result {
  bool ok() const { return code == 0; }

  // Converts to the vendor's type, which is how an entry point returns it.
  template <typename VendorResult>
    requires std::is_enum_v<VendorResult>
  operator VendorResult() const {  // NOLINT(*-explicit-*)
    if (!ok() && code != kNotReadyCode) last_error_code = code;
    return static_cast<VendorResult>(code);
  }

  static constexpr int kNotReadyCode = 600;

  int code = 0;
};

inline constexpr Result kSuccess = {0};
inline constexpr Result kInvalidValue = {1};
inline constexpr Result kOutOfMemory = {2};
inline constexpr Result kNoDevice = {100};
inline constexpr Result kInvalidDevice = {101};
inline constexpr Result kInvalidContext = {201};
inline constexpr Result kNoBinaryForGpu = {209};
inline constexpr Result kInvalidHandle = {400};
inline constexpr Result kIllegalState = {401};
inline constexpr Result kNotFound = {500};
inline constexpr Result kNotReady = {Result::kNotReadyCode};
inline constexpr Result kIllegalAddress = {700};
inline constexpr Result kPeerAccessAlreadyEnabled = {704};
inline constexpr Result kContextIsDestroyed = {709};
inline constexpr Result kAlreadyRegistered = {712};
inline constexpr Result kLaunchFailure = {719};
inline constexpr Result kCooperativeLaunchTooLarge = {720};
inline constexpr Result kCaptureUnsupported = {900};
inline constexpr Result kCaptureInvalidated = {901};
inline constexpr Result kCaptureIsolation = {905};
inline constexpr Result kCapturedEvent = {907};
inline constexpr Result kCaptureWrongThread = {908};
inline constexpr Result kInvalidClusterSize = {912};
inline constexpr Result kUnknownError = {999};

// Returns kInvalidValue unless `is_valid`.
constexpr Result Validate(bool is_valid) {
  return is_valid ? kSuccess : kInvalidValue;
}

}  // namespace accel::fake_gpu

#endif  // TESTS_FAKE_GPU_DRIVER_RESULT_H_
