#include "accel/runtime/sync/shared_page.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"

namespace accel::core {
namespace {

// "accelsm", and the version of the layout in the last byte.
constexpr uint64_t kMagic = 0x016D'736C'6563'6361;
constexpr off_t kFileSize = 4096;
constexpr uint32_t kMaxSlots = 250;
// Checking whether a process is alive takes a system call.
constexpr std::chrono::milliseconds kLivenessCheckInterval(20);
// A file that could shrink would turn our accesses into SIGBUS.
constexpr int kSeals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;

// A forked child would inherit these descriptors, and their locks would then
// outlive this process. So it closes them.
struct LivenessFds {
  Mutex mutex;
  std::set<int> fds ABSL_GUARDED_BY(mutex);
};

LivenessFds& GetLivenessFds() {
  static LivenessFds* const liveness = [] {
    // The analysis cannot follow a lock from one fork handler to the next.
    pthread_atfork(
        []() ABSL_NO_THREAD_SAFETY_ANALYSIS { GetLivenessFds().mutex.lock(); },
        []()
            ABSL_NO_THREAD_SAFETY_ANALYSIS { GetLivenessFds().mutex.unlock(); },
        []() ABSL_NO_THREAD_SAFETY_ANALYSIS {
          for (const int fd : GetLivenessFds().fds) close(fd);
          GetLivenessFds().fds.clear();
          GetLivenessFds().mutex.unlock();
        });
    return new LivenessFds;
  }();
  return *liveness;
}

flock MakeMemberLock(uint32_t member) {
  flock lock = {};
  lock.l_type = F_WRLCK;
  lock.l_start = member;
  lock.l_len = 1;
  return lock;
}

}  // namespace

// What one mapping has outstanding. Member numbers are never reused, so reading
// the same one twice shows that the slot had no other owner in between.
struct SharedPage::Slot {
  // 0 if the slot is free.
  std::atomic<uint32_t> member;
  std::atomic<uint64_t> outstanding;
};

struct SharedPage::Layout {
  uint64_t magic;
  accel_semaphore_kind kind;
  std::atomic<uint32_t> member_count;
  SharedState state;
  // No slot from this index on has ever been claimed.
  std::atomic<uint32_t> slot_count;
  std::array<Slot, kMaxSlots> slots;
};

absl::StatusOr<std::unique_ptr<SharedPage>> SharedPage::Create(
    accel_semaphore_kind kind, uint64_t value) {
  ACCEL_ASSIGN_OR_RETURN(
      UniqueFd file,
      UniqueFd::From(
          memfd_create("accel-semaphore", MFD_CLOEXEC | MFD_ALLOW_SEALING),
          "memfd_create"));
  if (ftruncate(file.get(), kFileSize) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, kSeals) != 0) {
    return absl::ErrnoToStatus(errno, "cannot prepare the shared memory");
  }
  ACCEL_ASSIGN_OR_RETURN(std::unique_ptr<SharedPage> page,
                         Map(std::move(file)));
  page->layout_->magic = kMagic;
  page->layout_->kind = kind;
  page->state().value = value;
  if (page->kind() == ACCEL_SEMAPHORE_KEYED_MUTEX) {
    ACCEL_RETURN_IF_ERROR(page->AddMember());
  }
  return page;
}

absl::StatusOr<std::unique_ptr<SharedPage>> SharedPage::Open(int fd) {
  ACCEL_ASSIGN_OR_RETURN(UniqueFd file, UniqueFd::Duplicate(fd));
  absl::Status not_exported = MakeError(
      ACCEL_INVALID_ARGUMENT,
      "descriptor %d is not a semaphore that this version of accel exports",
      fd);
  struct stat status = {};
  const int seals = fcntl(file.get(), F_GET_SEALS);
  uint64_t magic = 0;
  if (seals < 0 || (seals & kSeals) != kSeals ||
      fstat(file.get(), &status) != 0 || status.st_size != kFileSize ||
      pread(file.get(), &magic, sizeof(magic), 0) != sizeof(magic) ||
      magic != kMagic) {
    return not_exported;
  }
  ACCEL_ASSIGN_OR_RETURN(std::unique_ptr<SharedPage> page,
                         Map(std::move(file)));
  if (page->kind() == ACCEL_SEMAPHORE_KEYED_MUTEX) {
    ACCEL_RETURN_IF_ERROR(page->AddMember());
  }
  return page;
}

absl::StatusOr<std::unique_ptr<SharedPage>> SharedPage::Map(UniqueFd file) {
  static_assert(sizeof(Layout) <= kFileSize);
  void* bytes = mmap(nullptr, kFileSize, PROT_READ | PROT_WRITE, MAP_SHARED,
                     file.get(), 0);
  if (bytes == MAP_FAILED) return absl::ErrnoToStatus(errno, "mmap");
  return std::unique_ptr<SharedPage>(
      new SharedPage(std::move(file), static_cast<Layout*>(bytes)));
}

absl::Status SharedPage::AddMember() {
  member_ = ++layout_->member_count;
  LivenessFds& liveness = GetLivenessFds();
  const MutexLock lock(liveness.mutex);
  // The lock belongs to an open file, and a duplicate would share the peers'.
  ACCEL_ASSIGN_OR_RETURN(
      UniqueFd own,
      UniqueFd::From(open(absl::StrCat("/proc/self/fd/", file_.get()).c_str(),
                          O_RDWR | O_CLOEXEC),
                     "cannot reopen the shared memory through /proc"));
  const flock member_lock = MakeMemberLock(member_);
  if (fcntl(own.get(), F_OFD_SETLK, &member_lock) != 0) {
    return absl::ErrnoToStatus(errno, "cannot lock the shared memory");
  }
  liveness.fds.insert(own.get());
  liveness_fd_ = own.release();
  return absl::OkStatus();
}

SharedPage::~SharedPage() {
  munmap(layout_, kFileSize);
  if (liveness_fd_ < 0) return;
  LivenessFds& liveness = GetLivenessFds();
  const MutexLock lock(liveness.mutex);
  liveness.fds.erase(liveness_fd_);
  close(liveness_fd_);
}

accel_semaphore_kind SharedPage::kind() const { return layout_->kind; }

SharedState& SharedPage::state() const { return layout_->state; }

absl::StatusOr<int> SharedPage::Export() const {
  ACCEL_ASSIGN_OR_RETURN(UniqueFd copy, UniqueFd::Duplicate(file_.get()));
  return copy.release();
}

bool SharedPage::IsAlive(uint32_t member) const {
  flock lock = MakeMemberLock(member);
  return fcntl(file_.get(), F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

absl::Status SharedPage::SetOutstandingSignal(uint64_t outstanding) {
  if (slot_ == nullptr && outstanding != 0) {
    absl::Status status = liveness_fd_ < 0 ? AddMember() : absl::OkStatus();
    // A timeline works without /proc, but its peers then cannot detect an exit.
    if (absl::IsNotFound(status)) return absl::OkStatus();
    ACCEL_RETURN_IF_ERROR(status);
    ACCEL_RETURN_IF_ERROR(ClaimSlot());
  }
  if (slot_ != nullptr) slot_->outstanding = outstanding;
  return absl::OkStatus();
}

absl::Status SharedPage::ClaimSlot() {
  for (uint32_t index = 0; index < kMaxSlots; ++index) {
    Slot& slot = layout_->slots[index];
    uint32_t owner = slot.member;
    if ((owner != 0 && (IsAlive(owner) || HasOutstandingSignal(slot))) ||
        !slot.member.compare_exchange_strong(owner, member_)) {
      continue;
    }
    uint32_t count = layout_->slot_count;
    while (count <= index &&
           !layout_->slot_count.compare_exchange_weak(count, index + 1)) {
    }
    slot_ = &slot;
    return absl::OkStatus();
  }
  return MakeError(ACCEL_RESOURCE_EXHAUSTED,
                   "streams already signal the semaphore through %d handles "
                   "that share it, which is the limit",
                   kMaxSlots);
}

bool SharedPage::HasOutstandingSignal(const Slot& slot) const {
  const uint64_t outstanding = slot.outstanding;
  return outstanding >
         (kind() == ACCEL_SEMAPHORE_TIMELINE ? state().value.load() : 0);
}

bool SharedPage::HasLostSignal() {
  const std::span slots(layout_->slots.data(),
                        std::min(layout_->slot_count.load(), kMaxSlots));
  const auto is_outstanding = [&](const Slot& slot) {
    return HasOutstandingSignal(slot);
  };
  if (std::ranges::none_of(slots, is_outstanding)) return false;
  const Clock::time_point now = Clock::now();
  if (now < next_liveness_check_.load()) return false;
  next_liveness_check_ = now + kLivenessCheckInterval;
  return std::ranges::any_of(slots, [&](const Slot& slot) {
    const uint32_t owner = slot.member;
    // Read again, since the owner may have signalled just before it exited.
    return is_outstanding(slot) && !IsAlive(owner) && is_outstanding(slot) &&
           slot.member == owner;
  });
}

}  // namespace accel::core
