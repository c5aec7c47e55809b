// The objects behind a driver's opaque handles.

#ifndef TESTS_FAKE_GPU_DRIVER_HANDLES_H_
#define TESTS_FAKE_GPU_DRIVER_HANDLES_H_

#include <atomic>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "tests/fake_gpu/driver/result.h"
#include "tests/fake_gpu/driver/vendor.h"
#include "tests/fake_gpu/machine.h"

namespace accel::fake_gpu {

// The number of live handles of all types.
inline std::atomic<size_t> live_handle_count = 0;

// Decrements DriverProbe::creation_budget. Returns false if it is exhausted.
inline bool ConsumeCreationBudget() {
  std::atomic<int>& budget = GetDriverProbe().creation_budget;
  int remaining = budget;
  while (remaining > 0 &&
         !budget.compare_exchange_weak(remaining, remaining - 1)) {
  }
  return remaining != 0;
}

// The live objects of one type. A handle is its object's address.
template <typename T>
class Handles {
 public:
  template <typename Handle, typename... Args>
  static Result Create(Handle* handle, Args&&... args) {
    if (!ConsumeCreationBudget()) return kOutOfMemory;
    auto object = std::make_shared<T>(std::forward<Args>(args)...);
    *handle = reinterpret_cast<Handle>(object.get());
    const std::lock_guard lock(GetTable().mutex_);
    GetTable().objects_[*handle] = std::move(object);
    ++live_handle_count;
    return kSuccess;
  }

  // Returns null unless `handle` is live.
  static std::shared_ptr<T> Find(const void* handle) {
    const std::lock_guard lock(GetTable().mutex_);
    const auto found = GetTable().objects_.find(handle);
    return found == GetTable().objects_.end() ? nullptr : found->second;
  }

  static std::shared_ptr<T> Get(const void* handle) {
    std::shared_ptr<T> object = Find(handle);
    Require(object != nullptr,
            "a handle is live: the driver does not check, and crashes");
    return object;
  }

  static std::vector<std::shared_ptr<T>> GetAll() {
    const std::lock_guard lock(GetTable().mutex_);
    std::vector<std::shared_ptr<T>> objects;
    for (const auto& [_, object] : GetTable().objects_) {
      objects.push_back(object);
    }
    return objects;
  }

  static Result Destroy(const void* handle) {
    const std::shared_ptr<T> keep_alive = Get(handle);
    const std::lock_guard lock(GetTable().mutex_);
    GetTable().objects_.erase(handle);
    --live_handle_count;
    return kSuccess;
  }

 private:
  static Handles& GetTable() {
    static auto* const table = new Handles;
    return *table;
  }

  std::mutex mutex_;
  std::map<const void*, std::shared_ptr<T>> objects_;
};

}  // namespace accel::fake_gpu

#endif  // TESTS_FAKE_GPU_DRIVER_HANDLES_H_
