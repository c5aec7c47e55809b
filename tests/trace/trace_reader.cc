#include "tests/trace/trace_reader.h"

#include <algorithm>
#include <cstddef>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "nlohmann/json.hpp"

namespace accel {

Trace Trace::Read(const std::string& path) {
  using Json = nlohmann::json;
  std::vector<Json> events = Json::parse(std::ifstream(path));
  std::ranges::stable_sort(events, {}, [](const Json& event) {
    return event.at("ts").get<double>();
  });

  Trace trace;
  std::map<int, std::string> names;
  std::map<int, std::vector<size_t>> open;
  std::map<std::string, size_t> flow_starts;
  for (const Json& event : events) {
    const std::string phase = event.at("ph");
    const int track = event.at("tid");
    std::vector<size_t>& stack = open[track];
    if (phase == "M") {
      names[track] = event.at("args").at("name");
      continue;
    }
    if (phase == "B") {
      const std::string title = event.at("name");
      const std::string outer =
          stack.empty() ? "" : trace.slices[stack.back()].path + " > ";
      stack.push_back(trace.slices.size());
      trace.slices.push_back(
          {names.at(track), title, outer + title, event.at("ts")});
    }
    const size_t index = stack.at(stack.size() - 1);
    const Json details = event.value("args", Json::object());
    for (const auto& [key, value] : details.items()) {
      trace.slices[index].details[key] =
          value.is_string() ? value.get<std::string>() : value.dump();
    }
    if (phase == "E") {
      trace.slices[index].end = event.at("ts").get<double>();
      stack.pop_back();
    } else if (phase == "s") {
      flow_starts[event.at("id")] = index;
    } else if (phase == "f") {
      trace.flows.push_back(
          {event.at("name"), flow_starts.at(event.at("id")), index});
    }
  }
  return trace;
}

std::vector<std::string> Trace::GetPathsOnTrack(
    const std::string& track) const {
  std::vector<std::string> paths;
  for (const Slice& slice : slices) {
    if (slice.track.contains(track)) {
      paths.push_back(slice.path);
    }
  }
  return paths;
}

const Slice& Trace::FindSlice(const std::string& title) const {
  for (const Slice& slice : slices) {
    if (slice.title.contains(title)) return slice;
  }
  throw std::out_of_range("the trace has no " + title);
}

std::vector<std::string> Trace::GetSignalFlows() const {
  std::vector<std::string> lines;
  for (const auto& [title, from, to] : flows) {
    if (title != "signal") continue;
    lines.push_back(slices[from].title + " -> " + slices[to].title);
  }
  return lines;
}

}  // namespace accel
