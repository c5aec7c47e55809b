// The C entry points.

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string_view>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "accel/gemm.hpp"
#include "accel/gemm/errors.h"
#include "accel/gemm/multiplier.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"

namespace accel::gemm {
namespace {

// Handles are never reused, so a destroyed one is an error and not a crash.
class Handles {
 public:
  static Handles& Get() {
    static auto* const handles = new Handles;
    return *handles;
  }

  accel_gemm Add(std::shared_ptr<Multiplier> multiplier) {
    const core::MutexLock lock(mutex_);
    const auto handle = reinterpret_cast<accel_gemm>(++last_id_);
    objects_.emplace(handle, std::move(multiplier));
    return handle;
  }

  std::shared_ptr<Multiplier> Find(accel_gemm handle) {
    const core::ReaderMutexLock lock(mutex_);
    const auto found = objects_.find(handle);
    if (found != objects_.end()) return found->second;
    ThrowError(Code::kInvalidArgument, "gemm is %s",
               handle == nullptr ? "null" : "destroyed or of another type");
  }

  void Remove(accel_gemm handle) {
    // Outlives the lock, since destroying it calls libaccel.
    const std::shared_ptr<Multiplier> multiplier = Find(handle);
    const core::MutexLock lock(mutex_);
    objects_.erase(handle);
  }

 private:
  core::SharedMutex mutex_;
  uintptr_t last_id_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<accel_gemm, std::shared_ptr<Multiplier>> objects_
      ABSL_GUARDED_BY(mutex_);
};

// Runs `body` as the C function `function`.
Code Enter(std::string_view function, auto body) {
  return Export(function, [&]() -> absl::Status {
    try {
      body();
      return absl::OkStatus();
    } catch (const Error& error) {
      return {static_cast<absl::StatusCode>(error.code()), error.what()};
    }
  });
}

template <typename T>
T& Dereference(T* pointer, const char* name) {
  if (pointer == nullptr) {
    ThrowError(Code::kInvalidArgument, "%s is null", name);
  }
  return *pointer;
}

template <typename T>
const T& ReadStruct(const T* pointer, const char* name) {
  const size_t size = Dereference(pointer, name).struct_size;
  if (size != sizeof(T)) {
    ThrowError(Code::kInvalidArgument, "%s->struct_size is %d; expected %d",
               name, size, sizeof(T));
  }
  return *pointer;
}

}  // namespace

extern "C" {

const char* accel_gemm_last_error(void) { return LastError(); }

accel_code accel_gemm_create(accel_device device,
                             const accel_gemm_options* options,
                             accel_gemm* gemm) {
  return Enter(__func__, [&] {
    accel_gemm& result = Dereference(gemm, "gemm");
    result = Handles::Get().Add(std::make_shared<Multiplier>(
        device,
        options == nullptr ? GemmOptions() : ReadStruct(options, "options")));
  });
}

accel_code accel_gemm_destroy(accel_gemm gemm) {
  return Enter(__func__, [&] {
    if (gemm != nullptr) Handles::Get().Remove(gemm);
  });
}

accel_code accel_gemm_get_vendor_library(accel_gemm gemm, const char** name) {
  return Enter(__func__, [&] {
    Dereference(name, "name") = Handles::Get().Find(gemm)->GetVendorLibrary();
  });
}

accel_code accel_gemm_enqueue(accel_gemm gemm, accel_stream stream,
                              const accel_gemm_desc* desc) {
  return Enter(__func__, [&] {
    Handles::Get().Find(gemm)->Enqueue(stream, ReadStruct(desc, "desc"));
  });
}

accel_code accel_gemm_record(accel_gemm gemm, accel_command_list list,
                             const accel_gemm_desc* desc, size_t* command) {
  return Enter(__func__, [&] {
    const size_t index =
        Handles::Get().Find(gemm)->Record(list, ReadStruct(desc, "desc"));
    if (command != nullptr) *command = index;
  });
}

}  // extern "C"
}  // namespace accel::gemm
