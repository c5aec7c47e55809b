#include "accel/runtime/trace/trace_writer.h"

#include <cstdint>
#include <fstream>
#include <memory>
#include <string>

#include "accel/runtime/trace/trace_event.h"
#include "accel/runtime/trace/trace_file.h"
#include "accel/support/clock.h"
#include "gtest/gtest.h"
#include "nlohmann/json.hpp"

namespace accel::core::trace {
namespace {

using enum TraceEvent::Kind;

class TraceWriterTest : public testing::Test {
 protected:
  // Writes the buffered events, and returns the parsed file.
  nlohmann::json WriteAndParse() {
    writer_.Write(/*poll_devices=*/false);
    return nlohmann::json::parse(std::ifstream(path_));
  }

  // Returns the phase of each event in the file, after the process name.
  std::string WriteAndGetPhases() {
    std::string phases;
    for (const auto& event : WriteAndParse()) {
      phases += event["ph"].get<std::string>();
    }
    return phases.substr(1);
  }

  const std::string path_ = testing::TempDir() + "/trace_writer_test.json";
  TraceWriter writer_{TraceFile::Create(path_).value()};
};

TEST_F(TraceWriterTest, FileIsValidJsonAfterEachWrite) {
  EXPECT_EQ(WriteAndGetPhases(), "");
  writer_.Add({.kind = kBegin,
               .info = {"\xff", {{"bytes", uint64_t{7}}, {"dst", "a"}}}});
  EXPECT_EQ(WriteAndGetPhases(), "B");
  writer_.Add({.kind = kEnd});
  const nlohmann::json events = WriteAndParse();
  ASSERT_EQ(events.size(), 3U);
  EXPECT_EQ(events[1]["name"].get<std::string>(), "\uFFFD");
  EXPECT_EQ(events[1]["args"].dump(), R"({"bytes":7,"dst":"a"})");
}

TEST_F(TraceWriterTest, UnresolvedFlowBlocksOnlyItsTrack) {
  const auto source = std::make_shared<FlowSource>();
  writer_.Add({.kind = kFlow, .track = 1, .source = source});
  writer_.Add({.kind = kEnd, .track = 1});
  writer_.Add({.kind = kBegin, .track = 2});
  EXPECT_EQ(WriteAndGetPhases(), "B");
  source->time = Clock::time_point();
  EXPECT_EQ(WriteAndGetPhases(), "BsfE");
}

TEST_F(TraceWriterTest, FlowThatPointsBackwardsIsDropped) {
  const auto source = std::make_shared<FlowSource>(1, Clock::time_point::max());
  writer_.Add({.kind = kFlow, .source = source});
  writer_.Add({.kind = kEnd});
  EXPECT_EQ(WriteAndGetPhases(), "E");
}

}  // namespace
}  // namespace accel::core::trace
