#include "accel/runtime/queue/deferred_queue.h"

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/queue/command.h"
#include "accel/runtime/queue/stream.h"
#include "gtest/gtest.h"

namespace accel::core {
namespace {

constexpr Interval kBytes = {4096, 8192};

class FakeCommand final : public Command {
 public:
  using Command::Command;
  absl::StatusOr<Progress> Advance(StreamLock&) override {
    return Progress::kBlocked;
  }
  std::string Describe() const override { return "a fake command"; }
};

class DeferredQueueTest : public testing::Test {
 protected:
  void Push(Command::Traits traits, Epoch epoch = 0) {
    queue_.Push({std::make_unique<FakeCommand>(traits), /*enqueue_time=*/0},
                epoch);
  }

  DeferredQueue queue_;
};

TEST_F(DeferredQueueTest, SubmitsDirectlyOnlyWhenEmptyAndNotFailed) {
  EXPECT_TRUE(queue_.submits_directly());
  Push({.is_wait = true});
  EXPECT_FALSE(queue_.submits_directly());
  queue_.SetFailure(absl::AbortedError("timeout"));
  queue_.Pop();
  EXPECT_FALSE(queue_.has_wait());
  EXPECT_FALSE(queue_.submits_directly());
  queue_.SetFailure(absl::OkStatus());
  EXPECT_TRUE(queue_.submits_directly());
}

TEST_F(DeferredQueueTest, CheckCapacityCountsDeferredBytes) {
  Push({.host_bytes = kMaxDeferredBytes - 1});
  EXPECT_TRUE(queue_.CheckCapacity(1).ok());
  EXPECT_TRUE(absl::IsResourceExhausted(queue_.CheckCapacity(2)));
  EXPECT_TRUE(absl::IsResourceExhausted(queue_.CheckCapacity(SIZE_MAX)));
  queue_.Pop();
  EXPECT_TRUE(queue_.CheckCapacity(kMaxDeferredBytes).ok());
}

TEST_F(DeferredQueueTest, MayUseObjectOnlyIfEnqueuedDuringItsLifetime) {
  Push({}, /*epoch=*/3);
  Push({.may_use_any_memory = true}, /*epoch=*/5);
  EXPECT_TRUE(queue_.MayUseObject(5, 6));
  EXPECT_FALSE(queue_.MayUseObject(1, 5));
  EXPECT_FALSE(queue_.MayUseObject(6, 9));
}

TEST_F(DeferredQueueTest, FindUseReportsOnlyAWaitAheadOfTheUse) {
  EXPECT_FALSE(queue_.FindUse(kBytes, false).is_found);
  Push({.may_use_any_memory = true});
  Push({.is_wait = true});
  const Command* const wait = queue_.entries().back().command.get();
  EXPECT_TRUE(queue_.FindUse(kBytes, false).is_found);
  EXPECT_EQ(queue_.FindUse(kBytes, false).wait, nullptr);
  EXPECT_EQ(queue_.FindUse(kBytes, /*is_used_later=*/true).wait, wait);
  Push({.may_use_any_memory = true});
  EXPECT_EQ(queue_.FindUse(kBytes, false).wait, wait);
}

TEST_F(DeferredQueueTest, FailureIsReportedAgainAfterADrop) {
  EXPECT_FALSE(queue_.DropIfFailed());
  queue_.SetFailure(absl::AbortedError("timeout"));
  EXPECT_FALSE(queue_.TakeUnreportedFailure().ok());
  EXPECT_TRUE(queue_.TakeUnreportedFailure().ok());
  EXPECT_TRUE(queue_.DropIfFailed());
  EXPECT_FALSE(queue_.TakeUnreportedFailure().ok());
}

}  // namespace

}  // namespace accel::core
