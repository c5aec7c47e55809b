// Copies, and batches of fills or copies.

#include <algorithm>
#include <barrier>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <functional>
#include <optional>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "accel/accel.hpp"
#include "tools/bench/cases.h"
#include "tools/bench/shapes.h"

namespace accel::bench {
namespace {

using enum MemoryKind;

constexpr uint8_t kFillByte = 0x5A;

struct Direction {
  const char* name;
  MemoryKind dst_kind;
  // Absent for fills.
  std::optional<MemoryKind> src_kind;
};

constexpr Direction kFill = {"fills", kDevice, std::nullopt};
constexpr Direction kDeviceToDevice = {"device to device", kDevice, kDevice};
constexpr Direction kFromPinned = {"pinned to device", kDevice, kPinned};
constexpr Direction kToPinned = {"device to pinned", kPinned, kDevice};
constexpr Direction kUpload = {"ordinary to device", kDevice, kOrdinary};
constexpr Direction kDownload = {"device to ordinary", kOrdinary, kDevice};

// In bytes. Both sides have the same pitches.
struct Shape {
  size_t span() const {
    return (depth - 1) * slice_pitch + (height - 1) * pitch + width;
  }

  size_t width;
  size_t height = 1;
  size_t pitch = width;
  size_t depth = 1;
  size_t slice_pitch = pitch * height;
  size_t dst_offset = 0;
  size_t src_offset = 0;
};

// Batch entries that write disjoint bytes.
struct Workload {
  // Returns the byte count of dst, and of src.
  size_t size() const {
    size_t end = 0;
    for (const Shape& entry : entries) {
      end = std::max(
          end, std::max(entry.dst_offset, entry.src_offset) + entry.span());
    }
    return (end + 7) / 8 * 8;
  }

  Direction direction;
  std::vector<Shape> entries;
  // dst and src each consist of allocations of this size, or of one if it is 0.
  size_t allocation_size = 0;
};

// Memory of any kind.
class TestMemory {
 public:
  TestMemory(const Device& device, MemoryKind kind, const Workload& workload)
      : allocation_size_(workload.allocation_size != 0
                             ? workload.allocation_size
                             : workload.size()),
        pageable_(kind == kOrdinary ? workload.size() : 0) {
    for (size_t offset = 0; kind != kOrdinary && offset < workload.size();
         offset += allocation_size_) {
      allocations_.push_back(kind == kDevice
                                 ? device.Allocate(allocation_size_)
                                 : device.AllocateHost(allocation_size_));
    }
  }

  std::byte* GetAddress(size_t offset) {
    return allocations_.empty()
               ? &pageable_[offset]
               : allocations_[offset / allocation_size_].data() +
                     offset % allocation_size_;
  }
  size_t allocation_size() const { return allocation_size_; }

 private:
  size_t allocation_size_;
  std::vector<std::byte> pageable_;
  std::vector<Buffer> allocations_;
};

// A workload with its memory.
class WorkloadRunner {
 public:
  WorkloadRunner(const BenchmarkContext& context, const Workload& workload)
      : context_(context),
        workload_(workload),
        dst_(context.device, workload.direction.dst_kind, workload) {
    if (workload.direction.src_kind) {
      src_.emplace(context.device, *workload.direction.src_kind, workload);
    }
    for (const Shape& entry : workload.entries) {
      std::byte* const dst = dst_.GetAddress(entry.dst_offset);
      if (src_.has_value()) {
        copies_.push_back({dst, src_->GetAddress(entry.src_offset), entry.width,
                           entry.height, entry.pitch, entry.pitch, entry.depth,
                           entry.slice_pitch, entry.slice_pitch});
      } else {
        fills_.push_back({dst, 1, entry.width, entry.height, entry.pitch,
                          kFillByte, 0, entry.depth, entry.slice_pitch});
      }
    }
  }

  void Run() const {
    const Stream& stream = context_.stream;
    if (workload_.entries.size() == 1) {
      fills_.empty() ? stream.Copy(copies_[0]) : stream.Memset(fills_[0]);
    } else {
      fills_.empty() ? stream.CopyBatch(copies_) : stream.MemsetBatch(fills_);
    }
  }

  // Returns a job that makes one vendor call for each entry.
  Job MakeBaselineLoop() const {
    std::vector<Job> calls;
    calls.reserve(workload_.entries.size());
    for (const MemsetDesc& fill : fills_) {
      calls.push_back(context_.baseline->Fill(fill));
    }
    for (const CopyDesc& copy : copies_) {
      calls.push_back(context_.baseline->Copy(copy));
    }
    if (calls.size() == 1 || !calls[0]) return calls[0];
    return [calls] {
      for (const Job& call : calls) call();
    };
  }

  Job MakeBaselineBatch() const {
    const bool is_flat = std::ranges::all_of(
        workload_.entries,
        [](const Shape& entry) { return entry.span() == entry.width; });
    return copies_.size() > 1 && is_flat ? context_.baseline->CopyBatch(copies_)
                                         : Job();
  }

  // Runs the workload once on zeroed memory, and checks every byte.
  bool IsCorrect() {
    const size_t size = workload_.size();
    const size_t chunk_size = dst_.allocation_size();
    std::vector<uint64_t> original(src_.has_value() ? size / 8 : 0);
    for (size_t i = 0; i < original.size(); ++i) {
      original[i] = (i + 1) * 0x9E3779B97F4A7C15;
    }
    const auto* const source = reinterpret_cast<uint8_t*>(original.data());
    std::vector<uint8_t> result(size);
    for (size_t offset = 0; offset < size; offset += chunk_size) {
      context_.stream.Copy(dst_.GetAddress(offset), &result[offset],
                           chunk_size);
      if (src_.has_value()) {
        context_.stream.Copy(src_->GetAddress(offset), source + offset,
                             chunk_size);
      }
    }
    Run();
    for (size_t offset = 0; offset < size; offset += chunk_size) {
      context_.stream.Copy(&result[offset], dst_.GetAddress(offset),
                           chunk_size);
    }

    bool is_correct = true;
    for (const Shape& entry : workload_.entries) {
      const std::vector<uint8_t> filled(src_ ? 0 : entry.width, kFillByte);
      for (size_t row = 0; row < entry.height * entry.depth; ++row) {
        const size_t offset = row / entry.height * entry.slice_pitch +
                              row % entry.height * entry.pitch;
        uint8_t* const actual = &result[entry.dst_offset + offset];
        is_correct &= std::memcmp(actual,
                                  src_ ? source + entry.src_offset + offset
                                       : filled.data(),
                                  entry.width) == 0;
        std::memset(actual, 0, entry.width);
      }
    }
    return is_correct && result[0] == 0 &&
           std::memcmp(result.data(), result.data() + 1, size - 1) == 0;
  }

 private:
  const BenchmarkContext& context_;
  const Workload& workload_;
  TestMemory dst_;
  std::optional<TestMemory> src_;
  std::vector<MemsetDesc> fills_;
  std::vector<CopyDesc> copies_;
};

// Compares with the faster of the vendor's loop and its batch call.
CaseResult TimeWorkload(const BenchmarkContext& context,
                        const Workload& workload) {
  if (!FitsOnDevice(context, 2 * workload.size())) return SkipTooLarge();
  WorkloadRunner runner(context, workload);
  const bool is_correct = runner.IsCorrect();
  const Job run = [&] { runner.Run(); };
  Times times = CompareTimes(context, Metric::kThroughput, run,
                             runner.MakeBaselineLoop());
  if (const Job batch = runner.MakeBaselineBatch()) {
    const Times other = CompareTimes(context, Metric::kThroughput, run, batch);
    if (other.baseline_us < times.baseline_us) times = other;
  }
  return {times, is_correct};
}

// Each thread has a stream and memory of its own. A job is one round, in which
// they all run the workload `repeat_count` times and wait for it.
CaseResult TimeOnThreads(const BenchmarkContext& context,
                         const Workload& workload, int repeat_count) {
  constexpr int kThreadCount = 8;
  if (!FitsOnDevice(context, 2 * workload.size() * kThreadCount)) {
    return SkipTooLarge();
  }
  enum class Round { kAccel, kBaseline, kStop } round = Round::kStop;
  struct ThreadResult {
    bool is_correct = false;
    bool has_baseline = false;
    std::exception_ptr failure;
  };
  std::vector<ThreadResult> results(kThreadCount);
  std::barrier barrier(kThreadCount + 1);
  const auto run_worker = [&](ThreadResult& result) {
    const BenchmarkContext thread_context(
        OpenDevice(context.device.info().id()));
    WorkloadRunner runner(thread_context, workload);
    const Job loop = runner.MakeBaselineLoop();
    result = {runner.IsCorrect(), loop != nullptr, nullptr};
    while (true) {
      barrier.arrive_and_wait();  // Ready.
      barrier.arrive_and_wait();  // Go.
      if (round == Round::kStop) return;
      const bool is_accel = round == Round::kAccel;
      for (int i = 0; i < repeat_count; ++i) is_accel ? runner.Run() : loop();
      is_accel ? thread_context.stream.Synchronize()
               : thread_context.baseline->Synchronize();
    }
  };
  std::vector<std::jthread> threads;
  threads.reserve(kThreadCount);
  for (ThreadResult& result : results) {
    threads.emplace_back([&] {
      try {
        run_worker(result);
      } catch (const std::exception&) {
        result.failure = std::current_exception();
        barrier.arrive_and_drop();
      }
    });
  }
  const auto run_round = [&](Round next) {
    round = next;
    barrier.arrive_and_wait();
    if (next != Round::kStop) barrier.arrive_and_wait();
  };

  barrier.arrive_and_wait();
  const Times times = CompareTimes(
      context, Metric::kHostCost, [&] { run_round(Round::kAccel); },
      results[0].has_baseline ? Job([&] { run_round(Round::kBaseline); })
                              : Job());
  run_round(Round::kStop);
  threads.clear();
  for (const ThreadResult& result : results) {
    if (result.failure) std::rethrow_exception(result.failure);
  }
  return {times, std::ranges::all_of(results, &ThreadResult::is_correct)};
}

std::string FormatSize(size_t bytes) {
  return bytes % kMiB == 0   ? absl::StrCat(bytes / kMiB, " MiB")
         : bytes % kKiB == 0 ? absl::StrCat(bytes / kKiB, " KiB")
                             : absl::StrCat(bytes, " B");
}

// Lays entries out one after another, at multiples of `alignment`, with gaps.
std::vector<Shape> LayOutEntries(size_t count, size_t alignment,
                                 std::mt19937& random,
                                 const std::function<Shape()>& make_shape) {
  std::vector<Shape> entries;
  entries.reserve(count);
  size_t next = 0;
  while (entries.size() < count) {
    Shape& entry = entries.emplace_back(make_shape());
    entry.dst_offset = next + random() % 256 / alignment * alignment;
    entry.src_offset = next + random() % 256 / alignment * alignment;
    next += (entry.span() / 256 + 2) * 256;
  }
  return entries;
}

class CaseList {
 public:
  CaseList(uint32_t seed, std::vector<Case>& cases)
      : random_(seed), cases_(cases) {}

  void AddBatches() {
    for (const Direction& direction : {kFill, kDeviceToDevice}) {
      AddUniformBatch("batch", direction, 1000, 4 * kKiB);
      Workload separate = {direction, std::vector(1000, Shape{4 * kKiB}),
                           4 * kKiB};
      for (size_t i = 0; i < separate.entries.size(); ++i) {
        separate.entries[i].dst_offset = separate.entries[i].src_offset =
            i * 4 * kKiB;
      }
      std::ranges::shuffle(separate.entries, random_);
      Add("batch", "1000 buffers, shuffled", separate);
    }
    for (const Direction& direction :
         {kFill, kDeviceToDevice, kToPinned, kFromPinned}) {
      AddUniformBatch("other batch", direction, 4, 4 * kKiB);
      AddUniformBatch("other batch", direction, 1000, 256);
      AddUniformBatch("other batch", direction, 256, 256 * kKiB);
      AddUniformBatch("other batch", direction, 64, kMiB);
      Add("other batch", "300 of 1 B to 4 MiB",
          {direction, LayOutEntries(300, 1, random_, [&] {
             return Shape{GetLogUniform(4 * kMiB, random_)};
           })});
      Add("other batch", "300 pitched",
          {direction, LayOutEntries(300, 4, random_, [&] {
             const size_t width = 4 * GetLogUniform(512, random_);
             return Shape{width, GetLogUniform(256, random_), width + 64};
           })});
    }
    for (const Direction& direction :
         {kToPinned, kFromPinned, kUpload, kDownload}) {
      AddUniformBatch("other batch", direction, 1000, 4 * kKiB);
    }
  }

  void AddPitchedCopies() {
    for (const Shape& shape : std::vector<Shape>{{16000, 16384, 16384},
                                                 {256, kMiB, 1024},
                                                 {64, kMiB, 256},
                                                 {16, 4 * kMiB, 64}}) {
      AddSingleCopy("2D copy", kDeviceToDevice, shape);
    }
    AddSingleCopy("3D copy", kDeviceToDevice,
                  {1000, 256, 1024, 256, 300 * kKiB});
    AddSingleCopy("3D copy", kDeviceToDevice, {64, 64, 512, 512, 64 * kKiB});
    AddSingleCopy("3D copy", kToPinned, {1000, 64, 1024, 64, 128 * kKiB});
    for (int i = 0; i < 12; ++i) {
      const size_t unit = size_t{1} << random_() % 5;
      const size_t width = unit * GetLogUniform(16 * kKiB / unit, random_);
      Shape shape = {
          width,
          2 + GetLogUniform(2 * kKiB, random_) * 16 * kKiB / (width + 64),
          width + unit * GetLogUniform(256 / unit, random_)};
      shape.src_offset = unit * (random_() % 4);
      AddSingleCopy("random copy", kDeviceToDevice, shape);
    }
  }

  void AddFlatCopies() {
    for (const Direction& direction :
         {kDeviceToDevice, kFromPinned, kToPinned}) {
      for (const size_t size : {4 * kKiB, kMiB, 128 * kMiB}) {
        AddSingleCopy("copy", direction, {size});
      }
    }
    AddSingleCopy("copy", kDeviceToDevice,
                  {.width = 128 * kMiB, .src_offset = 1});
    for (const Direction& direction : {kUpload, kDownload}) {
      for (const size_t size :
           {size_t{64}, 4 * kKiB, 32 * kKiB, 64 * kKiB, 256 * kKiB, kMiB,
            4 * kMiB, 32 * kMiB, 1024 * kMiB}) {
        AddSingleCopy("host copy", direction, {size});
      }
      AddSingleCopy("host copy", direction, {7680, 1080, 8192});
    }
  }

  void AddThreads() {
    const auto add = [&](const Direction& direction, size_t size,
                         int repeat_count) {
      cases_.push_back({"8 threads",
                        absl::StrCat(direction.name, ", ", repeat_count, " x ",
                                     FormatSize(size)),
                        [=](const BenchmarkContext& context) {
                          return TimeOnThreads(context, {direction, {{size}}},
                                               repeat_count);
                        }});
    };
    for (const Direction& direction :
         {kFill, kDeviceToDevice, kUpload, kDownload}) {
      add(direction, 4 * kKiB, 200);
    }
    for (const Direction& direction : {kUpload, kDownload}) {
      add(direction, 32 * kMiB, 1);
    }
  }

 private:
  void Add(const char* group, const std::string& description,
           const Workload& workload) {
    cases_.push_back({group,
                      absl::StrCat(workload.direction.name, ", ", description),
                      [workload](const BenchmarkContext& context) {
                        return TimeWorkload(context, workload);
                      }});
  }
  void AddSingleCopy(const char* group, const Direction& direction,
                     const Shape& shape) {
    Add(group, FormatShape(FormatSize(shape.width), shape, shape.src_offset),
        {direction, {shape}});
  }
  void AddUniformBatch(const char* group, const Direction& direction,
                       size_t count, size_t size) {
    Add(group, absl::StrCat(count, " x ", FormatSize(size)),
        {direction,
         LayOutEntries(count, 256, random_, [=] { return Shape{size}; })});
  }

  std::mt19937 random_;
  std::vector<Case>& cases_;
};

}  // namespace

void AddTransferCases(uint32_t seed, std::vector<Case>& cases) {
  CaseList list(seed, cases);
  list.AddBatches();
  list.AddPitchedCopies();
  list.AddFlatCopies();
  list.AddThreads();
}

}  // namespace accel::bench
