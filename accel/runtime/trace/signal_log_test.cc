#include "accel/runtime/trace/signal_log.h"

#include <cstdint>
#include <memory>

#include "accel/runtime/trace/trace_event.h"
#include "gtest/gtest.h"

namespace accel::core::trace {
namespace {

TEST(SignalLogTest, FindReturnsLowestSignalThatEndsWait) {
  const auto pending = std::make_shared<FlowSource>();
  const auto immediate = std::make_shared<FlowSource>();
  SignalLog log(/*initial_value=*/1);
  log.Add(3, pending);
  EXPECT_EQ(log.Find(1), nullptr);
  EXPECT_EQ(log.Find(2), pending);
  EXPECT_EQ(log.Find(4), nullptr);
  log.AddImmediate(/*from=*/1, 5, immediate);
  EXPECT_EQ(log.Find(2), immediate);
}

TEST(SignalLogTest, FindReturnsNullForEvictedSignal) {
  const auto source = std::make_shared<FlowSource>();
  SignalLog log(/*initial_value=*/0);
  for (uint64_t value = 1; value <= 5000; ++value) log.Add(value, source);
  EXPECT_EQ(log.Find(1), nullptr);
  EXPECT_EQ(log.Find(5000), source);
}

}  // namespace
}  // namespace accel::core::trace
