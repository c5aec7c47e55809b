// The C functions of libaccel_torch_pool.so, which accel.torch calls.
// The library links neither PyTorch nor a vendor's runtime: PyTorch needs only
// two function pointers, which are the same for CUDA and ROCm.

#include <array>
#include <cstddef>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "accel/accel.hpp"
#include "integrations/common/mutex.h"
#include "integrations/torch/pool/pool.h"

namespace accel::pytorch {
namespace {

// PyTorch passes its allocator no context, so each pool has a slot, and each
// slot has functions of its own.
constexpr int kSlotCount = 64;

class PoolRegistry {
 public:
  static PoolRegistry& Get() {
    static auto* const slots = new PoolRegistry;
    return *slots;
  }

  // Returns the slot of a new pool. Tensors may outlive their pool, so a slot
  // is reused only once they have been freed too.
  int Open(const char* backend) {
    const integrations::MutexLock lock(mutex_);
    for (int i = 0; i < kSlotCount; ++i) {
      last_opened_ = (last_opened_ + 1) % kSlotCount;
      Slot& slot = slots_[last_opened_];
      if (slot.is_open || (slot.pool && !IsEmpty(*slot.pool))) continue;
      slot = {std::make_shared<Pool>(backend), /*is_open=*/true};
      return last_opened_;
    }
    throw Error(Code::kFailedPrecondition,
                "there are already " + std::to_string(kSlotCount) +
                    " pools, the limit; one counts until it is deleted and "
                    "PyTorch has freed its memory");
  }

  void Close(int slot) {
    const integrations::MutexLock lock(mutex_);
    slots_.at(slot).is_open = false;
  }

  std::shared_ptr<Pool> Find(int slot) {
    const integrations::MutexLock lock(mutex_);
    if (std::shared_ptr<Pool> pool = slots_.at(slot).pool) return pool;
    throw Error(Code::kNotFound, "there is no pool " + std::to_string(slot));
  }

 private:
  struct Slot {
    std::shared_ptr<Pool> pool;
    bool is_open = false;
  };

  static bool IsEmpty(Pool& pool) {
    const Pool::Usage usage = pool.GetUsage();
    return usage.resident + usage.paused == 0;
  }

  integrations::Mutex mutex_;
  std::array<Slot, kSlotCount> slots_ ACCEL_GUARDED_BY(mutex_);
  int last_opened_ ACCEL_GUARDED_BY(mutex_) = -1;
};

thread_local const char* last_error = "";

Code CatchErrors(const auto& body) {
  return internal::Catch(body, &last_error);
}

// PyTorch treats null as out of memory, so any other error is printed.
void* Allocate(int slot, size_t size, int device) {
  void* data = nullptr;
  const Code code = CatchErrors(
      [&] { data = PoolRegistry::Get().Find(slot)->Allocate(size, device); });
  if (code != Code::kOk && code != Code::kResourceExhausted) {
    std::fprintf(stderr, "accel.torch.MemPool: %s\n", last_error);
  }
  return data;
}

void Free(int slot, void* data, void* stream) {
  CatchErrors([&] { PoolRegistry::Get().Find(slot)->Free(data, stream); });
}

struct Allocator {
  void* (*allocate)(size_t size, int device, void* stream);
  void (*free)(void* data, size_t size, int device, void* stream);
};

template <int... kSlot>
constexpr auto MakeAllocators(std::integer_sequence<int, kSlot...>) {
  return std::array{Allocator{[](size_t size, int device, void*) {
                                return Allocate(kSlot, size, device);
                              },
                              [](void* data, size_t, int, void* stream) {
                                Free(kSlot, data, stream);
                              }}...};
}

constexpr std::array<Allocator, kSlotCount> kAllocators =
    MakeAllocators(std::make_integer_sequence<int, kSlotCount>());

}  // namespace

extern "C" {

// Returns the message of this thread's last failed call.
const char* accel_torch_last_error() { return last_error; }

Code accel_torch_pool_open(const char* backend, int* pool,
                           Allocator* allocator) {
  return CatchErrors([&] {
    *pool = PoolRegistry::Get().Open(backend);
    *allocator = kAllocators[*pool];
  });
}

// The allocator keeps working for the segments that PyTorch still has.
Code accel_torch_pool_close(int pool) {
  return CatchErrors([&] { PoolRegistry::Get().Close(pool); });
}

Code accel_torch_pool_pause(int pool, PauseMode mode) {
  return CatchErrors([&] { PoolRegistry::Get().Find(pool)->Pause(mode); });
}

Code accel_torch_pool_resume(int pool) {
  return CatchErrors([&] { PoolRegistry::Get().Find(pool)->Resume(); });
}

// A `device` of -1 selects all devices.
Code accel_torch_pool_get_usage(int pool, int device, Pool::Usage* usage) {
  return CatchErrors([&] {
    *usage = PoolRegistry::Get().Find(pool)->GetUsage(
        device < 0 ? std::nullopt : std::optional(device));
  });
}

}  // extern "C"
}  // namespace accel::pytorch
