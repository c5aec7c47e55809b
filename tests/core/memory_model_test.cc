// Compares random memory operations with a model. Each operation first runs
// with each of its driver calls failing in turn, which must have no effect.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <iterator>
#include <map>
#include <memory>
#include <random>
#include <vector>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/errors.h"
#include "tests/core/faulty_plugin.h"

namespace accel {
namespace {

constexpr size_t kGranuleCount = 12;

struct Allocation {
  PhysicalMemory memory;
  // The value of the last byte.
  uint8_t canary = 0;
};

struct Mapping {
  std::shared_ptr<Allocation> allocation;
  Access access = Access::kReadWrite;
};

struct Range {
  AddressRange range;
  // By first granule.
  std::map<size_t, Mapping> mappings;
};

class Model {
 public:
  Model(const char* device, uint32_t seed)
      : device_(OpenDevice(device)), random_(seed) {}

  int failure_count() const { return failure_count_; }

  void Step() {
    const std::array steps = {&Model::Allocate,  &Model::Allocate,
                              &Model::Trim,      &Model::Reserve,
                              &Model::Map,       &Model::Map,
                              &Model::Map,       &Model::Unmap,
                              &Model::SetAccess, &Model::PauseAndResume,
                              &Model::Resize};
    (this->*steps[GetRandomBelow(device_.info().virtual_memory ? steps.size()
                                                               : 3)])();
    Check();
  }

 private:
  size_t GetRandomBelow(size_t count) { return random_() % count; }

  // Runs `operation` with each of its driver calls failing in turn, until it
  // succeeds. Calls `check_failure`, or by default Check(), after each failure.
  void RunWithFaults(const std::function<void()>& operation,
                     const std::function<void()>& check_failure = {}) {
    Faults& faults = GetFaultyControls().faults();
    for (int call = 0;; ++call) {
      faults = {call, GetRandomBelow(4) == 0 ? Code::kResourceExhausted
                                             : Code::kInternal};
      try {
        operation();
        faults = {};
        return;
      } catch (const Error& error) {
        const bool was_injected = std::exchange(faults, {}).countdown < 0;
        if (!was_injected) throw;
      }
      ++failure_count_;
      check_failure ? check_failure() : Check();
    }
  }

  uint8_t WriteCanary(std::byte* address) {
    const auto canary = static_cast<uint8_t>(random_());
    streams_[0].Copy(address, &canary, 1);
    streams_[0].Synchronize();
    return canary;
  }
  uint8_t ReadByte(const std::byte* address) const {
    uint8_t canary = 0;
    streams_[0].Copy(&canary, address, 1);
    return canary;
  }
  std::byte* GetLastByte(const Range& range, size_t granule) const {
    return range.range.data() + granule * granule_ +
           range.mappings.at(granule).allocation->memory.size() - 1;
  }

  void Allocate() {
    auto& [buffer, canary] = buffers_[GetRandomBelow(buffers_.size())];
    const size_t size = 1 + GetRandomBelow(size_t{8} << GetRandomBelow(21));
    const size_t source = GetRandomBelow(4);
    RunWithFaults([&] {
      buffer = source < 2    ? streams_[source].Allocate(size)
               : source == 2 ? device_.Allocate(size)
                             : device_.AllocateHost(size);
    });
    canary = WriteCanary(buffer.data() + size - 1);
  }

  void Trim() {
    RunWithFaults([&] { device_.TrimPool(); });
  }

  void Reserve() {
    Range& range = ranges_[GetRandomBelow(ranges_.size())];
    RunWithFaults([&] {
      range.range = device_.Reserve(kGranuleCount * granule_,
                                    {.alignment = 4 * granule_});
    });
    range.mappings.clear();
  }

  void Map() {
    Range& range = ranges_[GetRandomBelow(ranges_.size())];
    if (!range.range) return;
    auto allocation = std::make_shared<Allocation>();
    const size_t size = (1 + GetRandomBelow(3)) * granule_;
    if (!range.mappings.empty() && GetRandomBelow(4) == 0) {
      allocation = range.mappings.begin()->second.allocation;
    } else {
      RunWithFaults(
          [&] { allocation->memory = device_.CreatePhysicalMemory(size); });
    }
    const size_t first = GetRandomBelow(kGranuleCount);
    const size_t end = first + allocation->memory.size() / granule_;
    const auto map = [&] {
      range.range.Map(first * granule_, allocation->memory);
    };
    const bool overlaps = std::ranges::any_of(range.mappings, [&](auto& other) {
      return other.first < end &&
             first < other.first +
                         other.second.allocation->memory.size() / granule_;
    });
    if (end > kGranuleCount || overlaps) {
      EXPECT_ERROR(map(), end > kGranuleCount ? Code::kOutOfRange
                                              : Code::kAlreadyExists);
      return;
    }
    RunWithFaults(map);
    range.mappings[first] = {allocation};
    allocation->canary = WriteCanary(GetLastByte(range, first));
  }

  // Calls `change` for a random run of adjacent mappings, if there is one.
  void WithAdjacentMappings(auto change) {
    Range& range = ranges_[GetRandomBelow(ranges_.size())];
    const auto first =
        range.mappings.lower_bound(GetRandomBelow(kGranuleCount));
    if (first == range.mappings.end()) return;
    size_t size = 0;
    auto end = first;
    while (end != range.mappings.end() &&
           (end->first - first->first) * granule_ == size) {
      size += (end++)->second.allocation->memory.size();
    }
    change(range, first, end, size);
  }

  void Unmap() {
    WithAdjacentMappings([&](Range& range, auto first, auto end, size_t size) {
      RunWithFaults([&] { range.range.Unmap(first->first * granule_, size); });
      range.mappings.erase(first, end);
    });
  }

  void SetAccess() {
    WithAdjacentMappings([&](Range& range, auto first, auto end, size_t size) {
      const Access access = std::array{Access::kNone, Access::kRead,
                                       Access::kReadWrite}[GetRandomBelow(3)];
      RunWithFaults([&] {
        range.range.SetAccess(
            first->first * granule_, size,
            {{device_.location(), access}, {kHostLocation, access}});
      });
      for (; first != end; ++first) first->second.access = access;
    });
  }

  void PauseAndResume() {
    const Range& range = ranges_[GetRandomBelow(ranges_.size())];
    if (!range.range) return;
    RunWithFaults([&] { range.range.Pause(); });
    const size_t free = GetFreeMemory();
    RunWithFaults([&] { range.range.Resume(); },
                  [&] {
                    EXPECT_ERROR(ReadByte(range.range.data()),
                                 Code::kFailedPrecondition);
                    EXPECT_EQ(GetFreeMemory(), free);
                  });
  }

  void Resize() {
    if (!growable_) {
      RunWithFaults([&] {
        growable_ = device_.CreateGrowableBuffer(kGranuleCount * granule_);
      });
    }
    const size_t size = 1 + GetRandomBelow(kGranuleCount * granule_);
    RunWithFaults([&] { growable_.Resize(size); });
    growable_size_ = size;
    growable_canary_ = WriteCanary(growable_.data() + size - 1);
  }

  size_t GetFreeMemory() const {
    device_.Synchronize();
    return device_.GetMemoryUsage().free;
  }

  void Check() const {
    for (const auto& [buffer, canary] : buffers_) {
      if (buffer) {
        ASSERT_EQ(ReadByte(buffer.data() + buffer.size() - 1), canary);
      }
    }
    ASSERT_EQ(growable_.size(), growable_size_);
    if (growable_size_ != 0) {
      ASSERT_EQ(ReadByte(growable_.data() + growable_size_ - 1),
                growable_canary_);
    }
    for (const Range& range : ranges_) {
      std::vector access(range.range ? kGranuleCount : 0, Access::kNone);
      for (const auto& [first, mapping] : range.mappings) {
        std::fill_n(&access[first],
                    mapping.allocation->memory.size() / granule_,
                    mapping.access);
        if (mapping.access == Access::kNone) continue;
        ASSERT_EQ(ReadByte(GetLastByte(range, first)),
                  mapping.allocation->canary);
        // This faults if the driver grants less access than the runtime has
        // recorded.
        if (mapping.access == Access::kReadWrite) {
          streams_[0].Copy(GetLastByte(range, first),
                           &mapping.allocation->canary, 1);
        }
      }
      for (size_t i = 0; i < access.size(); ++i) {
        ASSERT_EQ(range.range.GetAccess(i * granule_, device_.location()),
                  access[i]);
      }
    }
    streams_[0].Synchronize();
  }

  const Device device_;
  const size_t granule_ = device_.info().granularity;
  const std::array<Stream, 2> streams_ = {device_.CreateStream(),
                                          device_.CreateStream()};
  std::mt19937 random_;
  int failure_count_ = 0;
  std::array<std::pair<Buffer, uint8_t>, 6> buffers_ = {};
  std::array<Range, 2> ranges_;
  GrowableBuffer growable_;
  size_t growable_size_ = 0;
  uint8_t growable_canary_ = 0;
};

class MemoryModelTest : public testing::TestWithParam<const char*> {};

TEST_P(MemoryModelTest, FailedCallsHaveNoEffectAndDoNotLeak) {
  for (const uint32_t seed : {1, 2, 3}) {
    SCOPED_TRACE(seed);
    Model model(GetParam(), seed);
    for (int step = 0; step < 150 && !HasFailure(); ++step) model.Step();
    EXPECT_GT(model.failure_count(), 20);
  }
  EXPECT_TRUE(conformance::WaitUntil(
      [] { return GetFaultyControls().count_objects() == 0; }));
}

INSTANTIATE_TEST_SUITE_P(WithAndWithoutVirtualMemory, MemoryModelTest,
                         testing::Values("faulty:0", "faulty:1"));

}  // namespace
}  // namespace accel
