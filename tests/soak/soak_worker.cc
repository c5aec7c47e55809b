#include "tests/soak/soak_worker.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "accel/accel.hpp"
#include "tests/conformance/test_bundle.h"

namespace accel::soak {
namespace {

constexpr size_t kHalfSize = size_t{32} << 10;
constexpr size_t kMaxCopySize = size_t{8} << 10;
constexpr size_t kGrowableGranules = 4;
// Only a failing run waits this long.
constexpr std::chrono::seconds kTestTimeout(120);

void Require(bool condition, const char* message) {
  if (!condition) throw std::runtime_error(message);
}

// Returns true if `call` throws `code`. Other errors propagate.
bool FailsWith(Code code, const std::function<void()>& call) {
  try {
    call();
    return false;
  } catch (const Error& error) {
    if (error.code() != code) throw;
    return true;
  }
}

// Runs `call`, which may be rejected because another worker's deferred launch
// can use any memory.
void IgnoreFailedPrecondition(const std::function<void()>& call) {
  FailsWith(Code::kFailedPrecondition, call);
}

Kernel LoadKernel(const Device& device, const char* name) {
  return device.LoadModule({.image = conformance::GetTestBundle()})
      .GetKernel(name);
}

}  // namespace

Counter::Counter(const Device& device)
    : saxpy_(LoadKernel(device, "saxpy")),
      floats_(device.Allocate(2 * sizeof(float))) {
  const std::array<float, 2> initial = {0, 1};
  const Stream stream = device.CreateStream();
  stream.Copy(floats_.data(), initial.data(), sizeof(initial));
  stream.Synchronize();
}

void Counter::Increment(const Stream& stream) {
  stream.Wait({.semaphore = mutex_, .key = 0, .timeout = kTestTimeout});
  stream.Launch(saxpy_, {}, floats_.data(), floats_.data() + sizeof(float),
                1.0F, 1U);
  stream.Signal(mutex_, 0);
  ++increment_count_;
}

void Counter::Check(const Stream& stream) {
  // Adding 1 to a float has no effect from this value on.
  constexpr uint32_t kMaxCount = 1 << 24;
  float sum = 0;
  stream.Copy(&sum, floats_.data(), sizeof(sum));
  Require(static_cast<uint32_t>(sum) ==
              std::min(increment_count_.load(), kMaxCount),
          "two streams owned the keyed mutex at the same time");
}

SoakWorker::SoakWorker(Device device, Counter& counter, uint32_t seed,
                       std::span<const std::string> operation_names)
    : operations_(SelectOperations(operation_names)),
      device_(std::move(device)),
      counter_(counter),
      random_(seed),
      hash_bytes_(LoadKernel(device_, "hash_bytes")),
      memory_(device_.Allocate(2 * kHalfSize)),
      model_(2 * kHalfSize) {
  stream_.Memset({.dst = memory_.data(), .width = memory_.size()});
  if (!device_.info().virtual_memory) return;
  growable_ = device_.CreateGrowableBuffer(kGrowableGranules *
                                           device_.info().granularity);
}

void SoakWorker::Step() {
  size_t total = 0;
  for (const Operation& operation : operations_) total += operation.weight;
  size_t ticket = GetRandomBelow(total);
  for (const Operation& operation : operations_) {
    if (ticket < operation.weight) return (this->*operation.run)();
    ticket -= operation.weight;
  }
}

std::vector<SoakWorker::Operation> SoakWorker::SelectOperations(
    std::span<const std::string> names) {
  using W = SoakWorker;
  const std::vector<Operation> all = {{"fill", &W::Fill, 40},
                                      {"copy", &W::Copy, 30},
                                      {"upload", &W::Upload, 20},
                                      {"batch", &W::RunBatches, 10},
                                      {"launch", &W::Launch, 30},
                                      {"graph", &W::RunGraph, 8},
                                      {"pool", &W::UsePool, 30},
                                      {"buffer", &W::UseBuffer, 4},
                                      {"range", &W::UseRange, 2},
                                      {"growable", &W::UseGrowable, 4},
                                      {"wait", &W::DeferWork, 8},
                                      {"timeout", &W::ExpectTimeout, 2},
                                      {"keyed_mutex", &W::IncrementCounter, 4},
                                      {"callback", &W::RunCallback, 6},
                                      {"stream", &W::ReplaceStream, 3},
                                      {"module", &W::ReplaceModule, 1},
                                      {"check", &W::Check, 20}};
  std::vector<Operation> selected;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(all, name, &Operation::name);
    if (found == all.end()) {
      throw std::invalid_argument("unknown operation " + name);
    }
    selected.push_back(*found);
  }
  return names.empty() ? all : selected;
}

void SoakWorker::Check() {
  std::vector<uint8_t> actual(model_.size());
  stream_.Copy(actual.data(), memory_.data(), actual.size());
  stream_.Synchronize();
  if (actual == model_) return;
  const auto [actual_byte, expected_byte] =
      std::ranges::mismatch(actual, model_);
  throw std::runtime_error(absl::StrFormat("byte %d is %d; expected %d",
                                           actual_byte - actual.begin(),
                                           *actual_byte, *expected_byte));
}

SoakWorker::CopyRange SoakWorker::GetRandomCopyRange() {
  CopyRange copy = {GetRandomBelow(kHalfSize - kMaxCopySize),
                    kHalfSize + GetRandomBelow(kHalfSize - kMaxCopySize),
                    1 + GetRandomBelow(kMaxCopySize)};
  if (GetRandomBelow(2) == 0) std::swap(copy.dst, copy.src);
  return copy;
}

MemsetDesc SoakWorker::MakeFill() {
  const size_t element = size_t{1} << GetRandomBelow(4);
  const size_t offset = element * GetRandomBelow(kHalfSize / element);
  const size_t width = 1 + GetRandomBelow(64);
  const MemsetDesc fill = {
      .dst = GetAddress(offset),
      .element_size = element,
      .width = width,
      .height = 1 + GetRandomBelow(32),
      .pitch = element * (width + GetRandomBelow(8)),
      .value = random_() * 0x9E3779B97F4A7C15 >> (64 - 8 * element)};
  for (size_t y = 0; y < fill.height; ++y) {
    for (size_t x = 0; x < width; ++x) {
      std::memcpy(&model_[offset + y * fill.pitch + x * element], &fill.value,
                  element);
    }
  }
  return fill;
}

CopyDesc SoakWorker::MakeCopy() {
  const CopyRange copy = GetRandomCopyRange();
  const size_t height = 1 + GetRandomBelow(std::min<size_t>(copy.size, 8));
  const size_t pitch = copy.size / height;
  const size_t width = 1 + GetRandomBelow(pitch);
  for (size_t y = 0; y < height; ++y) {
    std::memcpy(&model_[copy.dst + y * pitch], &model_[copy.src + y * width],
                width);
  }
  return {.dst = GetAddress(copy.dst),
          .src = GetAddress(copy.src),
          .width = width,
          .height = height,
          .dst_pitch = pitch};
}

void SoakWorker::MakeLaunch(const auto& launch) {
  const CopyRange copy = GetRandomCopyRange();
  const auto count = static_cast<uint32_t>(copy.size);
  const auto key = static_cast<uint32_t>(random_());
  for (size_t i = 0; i < count; ++i) {
    model_[copy.dst + i] =
        model_[copy.dst + i] * 31 + model_[copy.src + i] + key;
  }
  launch({.grid = {(count + 255) / 256},
          .block = {256},
          .reads = {{GetAddress(copy.src), count}},
          .writes = {{GetAddress(copy.dst), count}}},
         GetAddress(copy.dst), GetAddress(copy.src), count, key);
}

void SoakWorker::CopyThrough(void* scratch) {
  const CopyRange copy = GetRandomCopyRange();
  stream_.Copy(scratch, GetAddress(copy.src), copy.size);
  stream_.Copy(GetAddress(copy.dst), scratch, copy.size);
  std::memcpy(&model_[copy.dst], &model_[copy.src], copy.size);
}

void SoakWorker::Fill() { stream_.Memset(MakeFill()); }

void SoakWorker::Copy() { stream_.Copy(MakeCopy()); }

void SoakWorker::Upload() {
  const CopyRange copy = GetRandomCopyRange();
  std::generate_n(&model_[copy.dst], copy.size, std::ref(random_));
  stream_.Copy(GetAddress(copy.dst), &model_[copy.dst], copy.size);
}

void SoakWorker::RunBatches() {
  std::vector<MemsetDesc> fills(GetRandomBelow(60));
  std::ranges::generate(fills, [&] { return MakeFill(); });
  stream_.MemsetBatch(fills);
  std::vector<CopyDesc> copies(GetRandomBelow(60));
  std::ranges::generate(copies, [&] { return MakeCopy(); });
  stream_.CopyBatch(copies);
}

void SoakWorker::Launch() {
  MakeLaunch([&](const LaunchConfig& config, auto... args) {
    stream_.Launch(hash_bytes_, config, args...);
  });
}

void SoakWorker::RunGraph() {
  const size_t rounds = 1 + GetRandomBelow(4);
  const CommandList list = device_.CreateCommandList();
  for (size_t i = 0; i < rounds; ++i) {
    list.Memset(MakeFill());
    list.Copy(MakeCopy());
    MakeLaunch([&](const LaunchConfig& config, auto... args) {
      list.Launch(hash_bytes_, config, args...);
    });
  }
  const Graph graph = list.Compile();
  stream_.Submit(graph);
  for (size_t i = 0; i < rounds; ++i) {
    graph.UpdateMemset(3 * i, MakeFill());
    graph.UpdateCopy(3 * i + 1, MakeCopy());
    MakeLaunch([&](const LaunchConfig& config, auto... args) {
      graph.UpdateLaunch(3 * i + 2, config, args...);
    });
  }
  stream_.Submit(graph);
}

void SoakWorker::UsePool() {
  const Buffer first = stream_.Allocate(kMaxCopySize << GetRandomBelow(9));
  const Buffer second =
      stream_.Allocate(kMaxCopySize + GetRandomBelow(kMaxCopySize));
  CopyThrough(first.data());
  CopyThrough(second.data());
  if (GetRandomBelow(64) == 0) device_.TrimPool();
}

void SoakWorker::UseBuffer() {
  const size_t size = kMaxCopySize << GetRandomBelow(6);
  CopyThrough((GetRandomBelow(2) == 0 ? device_.Allocate(size)
                                      : device_.AllocateHost(size))
                  .data());
}

void SoakWorker::UseRange() {
  if (!device_.info().virtual_memory) return;
  const size_t granule = device_.info().granularity;
  const AddressRange range = device_.Reserve(2 * granule);
  range.Commit(0, granule);
  range.Map(granule, device_.CreatePhysicalMemory(granule));
  CopyThrough(range.data() + granule - kMaxCopySize / 2);
  if (GetRandomBelow(2) == 0) return;
  IgnoreFailedPrecondition([&] {
    range.SetAccess(0, granule, {{device_.location(), Access::kRead}});
    range.Unmap(granule, granule);
  });
}

void SoakWorker::UseGrowable() {
  if (!growable_) return;
  IgnoreFailedPrecondition([&] {
    growable_.Resize(kMaxCopySize +
                     GetRandomBelow(growable_.capacity() - kMaxCopySize));
    CopyThrough(growable_.data() + growable_.size() - kMaxCopySize);
    if (GetRandomBelow(8) != 0) return;
    growable_.Pause();
    growable_.Resume();
  });
}

// Enqueues work behind a wait, which the host or another stream then satisfies.
void SoakWorker::DeferWork() {
  stream_.Wait({.semaphore = timeline_,
                .value = ++timeline_value_,
                .timeout = GetRandomBelow(2) == 0 ? kTestTimeout : kForever});
  Fill();
  Upload();
  Launch();
  if (GetRandomBelow(2) == 0) {
    timeline_.Signal(timeline_value_);
  } else {
    device_.CreateStream().Signal(timeline_, timeline_value_);
  }
  stream_.Signal(timeline_, ++timeline_value_);
  Require(timeline_.Wait(timeline_value_, kTestTimeout),
          "the wait for a signal timed out");
}

void SoakWorker::ExpectTimeout() {
  const Semaphore unsignalled = CreateTimeline(0);
  const Semaphore dropped = CreateTimeline(0);
  stream_.Wait({.semaphore = unsignalled,
                .value = 1,
                .timeout = std::chrono::microseconds(GetRandomBelow(300))});
  stream_.Memset({.dst = memory_.data(), .width = memory_.size()});
  stream_.Signal(dropped, 1);
  Require(FailsWith(Code::kAborted, [&] { dropped.Wait(1, kTestTimeout); }),
          "a dropped signal did not fail its timeline");
  Require(FailsWith(Code::kDeadlineExceeded, [&] { stream_.Synchronize(); }),
          "a timeout was not reported");
}

void SoakWorker::IncrementCounter() { counter_.Increment(stream_); }

// If the callback throws, so does the next Check().
void SoakWorker::RunCallback() {
  const size_t offset = GetRandomBelow(model_.size());
  Buffer downloaded = device_.AllocateHost(1);
  stream_.Copy(downloaded.data(), GetAddress(offset), 1);
  stream_.Call([downloaded = std::move(downloaded),
                expected = std::byte{model_[offset]}] {
    Require(*downloaded.data() == expected, "a callback ran out of order");
  });
}

// The old stream is destroyed with its work unfinished.
void SoakWorker::ReplaceStream() {
  const Event event = device_.CreateEvent({.timed = GetRandomBelow(2) == 0});
  stream_.Record(event);
  stream_ = device_.CreateStream(
      {.priority = static_cast<int32_t>(GetRandomBelow(2))});
  stream_.WaitEvent(event);
}

void SoakWorker::ReplaceModule() {
  hash_bytes_ = LoadKernel(device_, "hash_bytes");
}

}  // namespace accel::soak
