// The time that a GPU needs before it can use a new mapping.
//
// On RDNA 4, loads from a new mapping return zeros, and stores to it are lost,
// for up to 2 ms after hipMemSetAccess. No submission or synchronization waits
// for the page table update, so a delay is the only workaround.

#ifndef BACKENDS_HIP_MAPPING_DELAY_H_
#define BACKENDS_HIP_MAPPING_DELAY_H_

#include <dlfcn.h>

#include <atomic>
#include <chrono>
#include <string_view>
#include <thread>

namespace accel::hip {

inline constexpr std::string_view kMappingDelayArchitecture = "gfx120";
inline constexpr std::chrono::milliseconds kMappingDelay(3);

// Delays one GPU's next command until its latest mapping is usable, so that a
// series of mappings costs one delay. Thread-safe.
class MappingDelay {
 public:
  // Starts the delay for a mapping that the GPU has just been given access to.
  void Start() {
    const Clock::time_point deadline = Clock::now() + kMappingDelay;
    Clock::time_point current = deadline_;
    while (current < deadline &&
           !deadline_.compare_exchange_weak(current, deadline)) {
    }
  }

  // Blocks until each delay that was started has ended.
  void Wait() const {
    const Clock::time_point deadline = deadline_;
    if (deadline != Clock::time_point()) {
      std::this_thread::sleep_until(deadline);
    }
  }

  // Records that commands may bypass the plugin, and calls Wait().
  void AllowForeignCommands() {
    allows_foreign_commands_ = true;
    Wait();
  }

  // Waits now if the next command may not come through the plugin. The plugin
  // opens HIP with RTLD_LOCAL, so a global symbol means that other code links
  // it.
  void WaitIfForeignCommandsArePossible() const {
    if (allows_foreign_commands_ || dlsym(RTLD_DEFAULT, "hipInit") != nullptr) {
      Wait();
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  // The clock's epoch until the first Start().
  std::atomic<Clock::time_point> deadline_;
  std::atomic<bool> allows_foreign_commands_ = false;
};

}  // namespace accel::hip

#endif  // BACKENDS_HIP_MAPPING_DELAY_H_
