#include "tests/fault_injection/injector.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/base/config.h"
#include "tests/core/faulty_plugin.h"
#include "tests/fault_injection/vendor_hook.h"

namespace accel::fault_injection {
namespace {

constexpr int kMaxFrames = 64;
// The stack frames of this file and of a fake driver.
constexpr int kInjectorFrames = 6;

struct SharedState {
  // A hash set.
  std::array<std::atomic<uint64_t>, 1 << 20> sites;
  std::atomic<size_t> site_count;
  const char* latest_call;
  std::array<void*, kMaxFrames> latest_stack;
  int latest_depth;
};

// An executable segment of libaccel or of a plugin.
struct CodeSegment {
  uintptr_t begin;
  size_t size;
};

SharedState* shared = nullptr;
Fault fault_kind = Fault::kVendorCall;
int site_frame_count = 0;
CodeSegment segments[8];
size_t segment_count = 0;
std::atomic<size_t (*)()> count_objects = nullptr;

bool is_prepared = false;
std::atomic<bool> is_injecting = false;
std::atomic<bool> is_out_of_memory = false;
std::atomic<size_t> unreported_count = 0;
thread_local const char* current_call = nullptr;
thread_local bool was_injected = false;

int AddLibrarySegments(dl_phdr_info* library, size_t, void*) {
  const char* name = std::strrchr(library->dlpi_name, '/');
  if (name == nullptr || std::strncmp(name, "/libaccel", 9) != 0 ||
      std::strstr(name, "faulty") != nullptr) {
    return 0;
  }
  for (int i = 0; i < library->dlpi_phnum; ++i) {
    const Elf64_Phdr& segment = library->dlpi_phdr[i];
    if ((segment.p_flags & PF_X) == 0) continue;
    segments[segment_count++] = {library->dlpi_addr + segment.p_vaddr,
                                 segment.p_memsz};
  }
  return 0;
}

bool IsInAccel(const void* code) {
  const auto address = reinterpret_cast<uintptr_t>(code);
  for (size_t i = 0; i < segment_count; ++i) {
    if (address - segments[i].begin < segments[i].size) return true;
  }
  return false;
}

bool RecordInjection() {
  ++unreported_count;
  return was_injected = true;
}

// Returns true only the first time that any process reaches the caller's site.
bool ClaimSite() {
  void* stack[kMaxFrames];
  const int depth = backtrace(stack, site_frame_count + kInjectorFrames);
  auto site = reinterpret_cast<uintptr_t>(current_call);
  for (int i = 0, remaining = site_frame_count; i < depth && remaining > 0;
       ++i) {
    if (!IsInAccel(stack[i])) continue;
    site = (site ^ reinterpret_cast<uintptr_t>(stack[i])) * 0x9E3779B97F4A7C15;
    --remaining;
  }
  for (size_t i = site >> 40;; ++i) {
    uint64_t found = 0;
    if (shared->sites[i % shared->sites.size()].compare_exchange_strong(
            found, site | 1)) {
      break;
    }
    if (found == (site | 1)) return false;
  }
  ++shared->site_count;
  shared->latest_call = current_call;
  shared->latest_depth = backtrace(shared->latest_stack.data(), kMaxFrames);
  return RecordInjection();
}

bool ShouldFailAllocation(const void* caller) {
  if (!IsInAccel(caller)) return false;
  if (is_out_of_memory) return RecordInjection();
  if (!is_injecting || fault_kind < Fault::kAllocation || !ClaimSite()) {
    return false;
  }
  if (fault_kind == Fault::kOutOfMemory) {
    StartAllocationFailures();
    // Injection may have stopped while the site was being claimed.
    if (!is_injecting) StopAllocationFailures();
  }
  return true;
}

}  // namespace

void PrepareInjection(Fault fault, int frame_count) {
  fault_kind = fault;
  site_frame_count = std::min(frame_count, kMaxFrames - kInjectorFrames);
  shared = static_cast<SharedState*>(mmap(nullptr, sizeof(SharedState),
                                          PROT_READ | PROT_WRITE,
                                          MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  dl_iterate_phdr(AddLibrarySegments, nullptr);
  // The first call loads the unwinder.
  backtrace(shared->latest_stack.data(), 1);
  is_prepared = true;
}

void StartInjection() { is_injecting = true; }
void StopInjection() { is_injecting = is_out_of_memory = false; }

void StartAllocationFailures() { is_out_of_memory = true; }
void StopAllocationFailures() { is_out_of_memory = false; }

void SetCurrentCall(const char* function) { current_call = function; }
bool ConsumeInjectedFault() { return std::exchange(was_injected, false); }

void MarkFaultReported() {
  size_t count = unreported_count;
  while (count > 0 &&
         !unreported_count.compare_exchange_weak(count, count - 1)) {
  }
}

size_t CountUnreportedFaults() { return unreported_count; }

size_t CountSites() { return shared->site_count; }

void PrintLatestSite() {
  std::fprintf(
      stderr, "The latest fault was in %s:\n",
      shared->latest_call == nullptr ? "the background" : shared->latest_call);
  backtrace_symbols_fd(shared->latest_stack.data(), shared->latest_depth,
                       STDERR_FILENO);
}

size_t CountVendorObjects() {
  return count_objects == nullptr ? 0 : count_objects.load()();
}

}  // namespace accel::fault_injection

// NOLINTBEGIN(*-identifier*,*-inconsistent-declaration-*): libc names.

#ifdef ABSL_HAVE_ADDRESS_SANITIZER
#define NEXT_MALLOC __interceptor_malloc
// The leak checker identifies the dynamic linker's memory by return address.
#define TAIL_CALL [[clang::musttail]]
#else
#define NEXT_MALLOC __libc_malloc
#define TAIL_CALL
#endif

// Makes the enclosing function return `result` if accel called it and a fault
// is due.
#define MAYBE_FAIL_WITH(result)                     \
  if (accel::fault_injection::is_prepared &&        \
      accel::fault_injection::ShouldFailAllocation( \
          __builtin_return_address(0))) {           \
    errno = ENOMEM;                                 \
    return result;                                  \
  }

// The definition of `function` that this program interposes.
#define NEXT(function) \
  reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

extern "C" {

bool accel_injector_should_fail() {
  namespace fault_injection = accel::fault_injection;
  if (!fault_injection::is_injecting ||
      fault_injection::fault_kind > fault_injection::Fault::kLostDevice ||
      fault_injection::unreported_count > 0 || !fault_injection::ClaimSite()) {
    return false;
  }
  if (fault_injection::fault_kind == fault_injection::Fault::kLostDevice) {
    accel::GetFaultyControls().set_health(accel::Health::kLost);
  }
  return true;
}

void accel_injector_set_object_counter(size_t (*count)()) {
  accel::fault_injection::count_objects = count;
}

void* NEXT_MALLOC(size_t size);
// Under its own name it would be noexcept, which rules out a tail call.
void* Malloc(size_t size) asm("malloc");

// The sanitizer calls it before it has started.
ABSL_ATTRIBUTE_NO_SANITIZE_ADDRESS void* Malloc(size_t size) {
  MAYBE_FAIL_WITH(nullptr)
  TAIL_CALL return NEXT_MALLOC(size);
}

void* aligned_alloc(size_t alignment, size_t size) noexcept {
  MAYBE_FAIL_WITH(nullptr)
  return NEXT(aligned_alloc)(alignment, size);
}

int posix_memalign(void** data, size_t alignment, size_t size) noexcept {
  MAYBE_FAIL_WITH(ENOMEM)
  return NEXT(posix_memalign)(data, alignment, size);
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                   void* (*body)(void*), void* argument) noexcept {
  MAYBE_FAIL_WITH(EAGAIN)
  return NEXT(pthread_create)(thread, attributes, body, argument);
}

}  // extern "C"

// NOLINTEND(*-identifier*,*-inconsistent-declaration-*)
