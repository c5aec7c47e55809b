#ifndef TESTS_TRACE_TRACE_READER_H_
#define TESTS_TRACE_TRACE_READER_H_

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace accel {

struct Slice {
  std::string track;
  std::string title;
  // The titles of the enclosing slices and its own, joined by " > ".
  std::string path;
  // In microseconds.
  double begin = 0;
  std::optional<double> end = std::nullopt;
  std::map<std::string, std::string> details = {};
};

struct Flow {
  std::string title;
  // Indices of slices.
  size_t from = 0;
  size_t to = 0;
};

struct Trace {
  // Parses the file at `path`. Throws unless it is JSON, slices nest, and each
  // flow points forwards from one slice to another.
  static Trace Read(const std::string& path);

  // Returns the paths of the slices on tracks whose names contain `track`.
  std::vector<std::string> GetPathsOnTrack(const std::string& track) const;
  // Returns the first slice whose title contains `title`, or throws.
  const Slice& FindSlice(const std::string& title) const;
  // Returns each signal flow as "title -> title", in the order of their ends.
  std::vector<std::string> GetSignalFlows() const;

  std::vector<Slice> slices;
  std::vector<Flow> flows;
};

}  // namespace accel

#endif  // TESTS_TRACE_TRACE_READER_H_
