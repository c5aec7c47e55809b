#include "accel/runtime/sync/keyed_mutex.h"

#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "accel/runtime/sync/keyed_state.h"
#include "accel/runtime/sync/semaphore.h"
#include "accel/runtime/sync/shared_page.h"
#include "accel/support/unique_fd.h"
#include "gtest/gtest.h"

namespace accel::core {
namespace {

// Returns the state that another process would have after opening `state`.
std::unique_ptr<KeyedState> OpenPeer(KeyedState& state) {
  EXPECT_TRUE(state.Share().ok());
  const UniqueFd fd(state.page()->Export().value());
  return std::make_unique<KeyedState>(SharedPage::Open(fd.get()).value());
}

TEST(KeyedStateTest, AcquireNeedsKeyOfLastRelease) {
  KeyedState state(3);
  EXPECT_FALSE(state.TryAcquire(4).value());
  EXPECT_TRUE(state.TryAcquire(3).value());
  const std::unique_ptr<KeyedState> peer = OpenPeer(state);
  EXPECT_FALSE(peer->TryAcquire(3).value());
  state.Release(4);
  EXPECT_EQ(peer->Describe(), "released with key 4");
  EXPECT_TRUE(peer->TryAcquire(4).value());
}

TEST(KeyedStateTest, IsAbandonedIfHolderCloses) {
  KeyedState state(0);
  EXPECT_TRUE(OpenPeer(state)->TryAcquire(0).value());
  EXPECT_TRUE(absl::IsAborted(state.TryAcquire(0).status()));
  state.Release(0);
  EXPECT_EQ(state.Describe(), "abandoned");
}

TEST(KeyedStateTest, IsAbandonedIfPeerClosesWithQueuedRelease) {
  KeyedState state(0);
  ASSERT_TRUE(OpenPeer(state)->SetQueuedReleaseCount(1).ok());
  EXPECT_TRUE(absl::IsAborted(state.TryAcquire(1).status()));
}

TEST(KeyedMutexTest, PairReleasePrefersOldestAcquireOfSameStream) {
  const auto mutex = std::make_shared<KeyedMutex>(uint64_t{0});
  const auto other = mutex->BeginAcquire(/*stream_id=*/2);
  const auto first = mutex->BeginAcquire(/*stream_id=*/1);
  const auto second = mutex->BeginAcquire(/*stream_id=*/1);
  EXPECT_EQ(mutex->PairRelease(/*stream_id=*/0), nullptr);
  EXPECT_EQ(mutex->PairRelease(1), first);
  mutex->UnpairRelease(first);
  EXPECT_EQ(mutex->PairRelease(1), first);
  EXPECT_EQ(mutex->PairRelease(1), second);
  EXPECT_EQ(mutex->PairRelease(1), other);
  EXPECT_EQ(mutex->PairRelease(1), nullptr);
}

TEST(KeyedMutexTest, ReleaseWithoutAcquireIsRejected) {
  const std::shared_ptr<Semaphore> mutex = CreateKeyedMutex(0);
  EXPECT_TRUE(absl::IsFailedPrecondition(mutex->Signal(1)));
  EXPECT_FALSE(mutex->Wait(1, 0).value());
  EXPECT_TRUE(mutex->Wait(0, 0).value());
  EXPECT_TRUE(mutex->Signal(1).ok());
  EXPECT_TRUE(absl::IsFailedPrecondition(mutex->Signal(2)));
}

}  // namespace
}  // namespace accel::core
