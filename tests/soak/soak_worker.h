// One thread of the soak test: seeded random work, checked against a model.

#ifndef TESTS_SOAK_SOAK_WORKER_H_
#define TESTS_SOAK_SOAK_WORKER_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "accel/accel.hpp"

namespace accel::soak {

// A counter in device memory that all workers increment under a keyed mutex.
class Counter {
 public:
  explicit Counter(const Device& device);

  void Increment(const Stream& stream);
  // Throws unless the counter equals the number of increments.
  void Check(const Stream& stream);

 private:
  const Kernel saxpy_;
  // The sum, and the 1 that is added to it.
  const Buffer floats_;
  const Semaphore mutex_ = CreateKeyedMutex(0);
  std::atomic<uint32_t> increment_count_ = 0;
};

// Each operation changes the worker's memory, and its model in the same way.
// A wrong result throws.
class SoakWorker {
 public:
  // Runs the operations in `operation_names`, or all if that is empty.
  SoakWorker(Device device, Counter& counter, uint32_t seed,
             std::span<const std::string> operation_names);

  void Step();
  void Check();

 private:
  struct Operation {
    std::string_view name;
    void (SoakWorker::*run)();
    // The frequency, relative to the other operations.
    size_t weight;
  };

  static std::vector<Operation> SelectOperations(
      std::span<const std::string> names);

  // The offsets and size of a copy between disjoint regions.
  struct CopyRange {
    size_t dst;
    size_t src;
    size_t size;
  };

  size_t GetRandomBelow(size_t limit) { return random_() % limit; }
  std::byte* GetAddress(size_t offset) const { return memory_.data() + offset; }
  CopyRange GetRandomCopyRange();

  // Each makes a random command, and applies it to the model.
  MemsetDesc MakeFill();
  CopyDesc MakeCopy();
  void MakeLaunch(const auto& launch);
  // Copies through `scratch`, which must fit the largest CopyRange.
  void CopyThrough(void* scratch);

  void Fill();
  void Copy();
  void Upload();
  void RunBatches();
  void Launch();
  void RunGraph();
  void UsePool();
  void UseBuffer();
  void UseRange();
  void UseGrowable();
  void DeferWork();
  void ExpectTimeout();
  void IncrementCounter();
  void RunCallback();
  void ReplaceStream();
  void ReplaceModule();

  const std::vector<Operation> operations_;
  const Device device_;
  Counter& counter_;
  std::mt19937 random_;
  Stream stream_ = device_.CreateStream();
  Kernel hash_bytes_;
  const Buffer memory_;
  std::vector<uint8_t> model_;
  GrowableBuffer growable_;
  const Semaphore timeline_ = CreateTimeline(0);
  uint64_t timeline_value_ = 0;
};

}  // namespace accel::soak

#endif  // TESTS_SOAK_SOAK_WORKER_H_
