#include "tests/fake_gpu/driver/context.h"

#include <cstdint>
#include <deque>
#include <iterator>
#include <memory>

#include "tests/fake_gpu/driver/stream.h"
#include "tests/fake_gpu/driver/vendor.h"
#include "tests/fake_gpu/machine.h"

namespace accel::fake_gpu {

Context::Context(int device)
    : device(device),
      default_stream(std::make_shared<Stream>(*this)),
      accessible_devices(uint64_t{1} << device) {}

Context& GetPrimaryContext(int device) {
  static auto* const contexts = [] {
    auto* const all = new std::deque<Context>;
    for (int i = 0; i < std::ssize(GetGpus()); ++i) all->emplace_back(i);
    return all;
  }();
  return contexts->at(device);
}

Context*& GetCurrentContext() {
  thread_local Context* context = GetInitialContext();
  return context;
}

Result CheckCurrentContext() {
  if (GetCurrentContext() == nullptr) return kInvalidContext;
  return GetCurrentContext()->sticky_error;
}

Result CanAccessPeer(int* can_access, int device, int peer) {
  if (!IsValidDevice(device) || !IsValidDevice(peer)) return kInvalidDevice;
  *can_access = device == peer ? 0 : 1;
  return kSuccess;
}

Result EnablePeerAccess(int peer, unsigned flags) {
  if (flags != 0) return kInvalidValue;
  if (!IsValidDevice(peer) || peer == GetCurrentDevice()) return kInvalidDevice;
  const uint64_t bit = uint64_t{1} << peer;
  return (GetCurrentContext()->accessible_devices.fetch_or(bit) & bit) != 0
             ? kPeerAccessAlreadyEnabled
             : kSuccess;
}

}  // namespace accel::fake_gpu
