// Cooperative, dependent and cluster launches, occupancy, and argument lists.

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string_view>
#include <utility>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/attribute_bundle.h"
#include "tests/conformance/fixture.h"

namespace accel::conformance {
namespace {

constexpr uint32_t kBlockThreads = 64;

Words MakeSequence(size_t count) {
  Words values(count);
  std::ranges::iota(values, 1);
  return values;
}

// Returns `values` after one step of the kernels that rotate them.
Words Rotate(const Words& values, size_t distance, uint32_t addend) {
  Words result(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    result[i] = 3 * values[(i + distance) % values.size()] + addend;
  }
  return result;
}

class AttributesTest : public DeviceTest {
 protected:
  static Kernel GetAttributeKernel(std::string_view name) {
    return device().LoadModule({.image = GetAttributeBundle()}).GetKernel(name);
  }

  Buffer UploadWords(const Words& values) const {
    Buffer buffer = device().Allocate(values.size() * sizeof(uint32_t));
    stream_.Copy(buffer.data(), values.data(), buffer.size());
    return buffer;
  }

  Words DownloadWords(const Buffer& buffer) const {
    return DownloadAs(buffer.data(), buffer.size() / sizeof(uint32_t));
  }

  // Launches `store` on `target` through the C interface.
  Code LaunchStore(void* target, uint32_t value,
                   const accel_launch_attributes* attributes,
                   size_t desc_size = sizeof(accel_launch_desc)) const {
    ArgumentList args;
    args.Append(target);
    args.Append(value);
    const accel_launch_desc desc = {.struct_size = desc_size,
                                    .args = args.args(),
                                    .attributes = attributes};
    return accel_stream_launch_with_desc(
        stream_.handle(), GetKernel("store").handle(), &desc, nullptr);
  }
};

TEST_F(AttributesTest, LaunchAcceptsOlderAndNewerStructs) {
  const Buffer buffer = UploadWords({0});
  struct {
    accel_launch_attributes known = {.struct_size = sizeof(known) + 8};
    uint64_t newer_field = 0;
  } attributes;
  EXPECT_EQ(LaunchStore(buffer.data(), 1, &attributes.known), Code::kOk);
  attributes.newer_field = 1;
  EXPECT_EQ(LaunchStore(buffer.data(), 2, &attributes.known),
            Code::kUnimplemented);
  EXPECT_EQ(DownloadWords(buffer), Words{1});

  // The first version of the descriptor ends before `attributes`.
  EXPECT_EQ(LaunchStore(buffer.data(), 3, &attributes.known,
                        offsetof(accel_launch_desc, attributes)),
            Code::kOk);
  EXPECT_EQ(DownloadWords(buffer), Words{3});
}

TEST_F(AttributesTest, LaunchRejectsNonzeroReservedBytes) {
  const Buffer buffer = UploadWords({0});
  const accel_launch_attributes attributes = {.reserved = {1, 0}};
  EXPECT_EQ(LaunchStore(buffer.data(), 1, &attributes), Code::kUnimplemented);
  EXPECT_EQ(DownloadWords(buffer), Words{0});
}

TEST_F(AttributesTest, LaunchTreatsOmittedClusterAsOneBlock) {
  const Buffer buffer = UploadWords({0});
  const accel_launch_attributes attributes = {.cluster = {0, 0, 0}};
  EXPECT_EQ(LaunchStore(buffer.data(), 1, &attributes), Code::kOk);
  EXPECT_EQ(DownloadWords(buffer), Words{1});
}

TEST_F(AttributesTest, PlainLaunchOfGridSyncIsRejected) {
  const Kernel kernel = GetAttributeKernel("rotate_blocks");
  EXPECT_TRUE(kernel.info().requires_cooperative_launch);
  EXPECT_FALSE(GetKernel("store").info().requires_cooperative_launch);
  const Buffer buffer = UploadWords({5, 6});
  EXPECT_ERROR(stream_.Launch(kernel, {.grid = {2}}, buffer.data(), 1U),
               Code::kInvalidArgument, "cooperative is false");
  EXPECT_ERROR(device().CreateCommandList().Launch(
                   kernel, {.grid = {2}, .dependent = true}, buffer.data(), 1U),
               Code::kInvalidArgument, "cooperative is false");
  EXPECT_EQ(DownloadWords(buffer), (Words{5, 6}));
}

TEST_F(AttributesTest, DependentLaunchesRunInOrder) {
  constexpr int kPairCount = 4;
  constexpr uint32_t kBlockCount = 40;
  const Kernel kernel = GetAttributeKernel("rotate_after_previous");
  Words expected = MakeSequence(kBlockCount * kBlockThreads);
  const Buffer a = UploadWords(expected);
  const Buffer b = device().Allocate(a.size());
  const auto launch_pairs = [&](const auto& target) {
    const LaunchConfig config = {
        .grid = {kBlockCount}, .block = {kBlockThreads}, .dependent = true};
    for (int i = 0; i < kPairCount; ++i) {
      target.Launch(kernel, config, b.data(), a.data());
      target.Launch(kernel, config, a.data(), b.data());
      expected = Rotate(Rotate(expected, 1, 1), 1, 1);
    }
  };
  launch_pairs(stream_);
  EXPECT_EQ(DownloadWords(a), expected);

  const Semaphore timeline = BlockStream(stream_);
  launch_pairs(stream_);
  timeline.Signal(1);
  EXPECT_EQ(DownloadWords(a), expected);

  const CommandList list = device().CreateCommandList();
  launch_pairs(list);
  stream_.Submit(list.Compile());
  EXPECT_EQ(DownloadWords(a), expected);
}

TEST_F(AttributesTest, DependentLaunchThatNeverWaitsRunsInOrder) {
  const Buffer log = UploadWords(Words(5));
  for (uint32_t i = 1; i <= 4; ++i) {
    stream_.Launch(GetKernel("append"), {.dependent = true}, log.data(), i);
  }
  EXPECT_EQ(DownloadWords(log), (Words{4, 1, 2, 3, 4}));
}

TEST_F(AttributesTest, BlockIsItsOwnClusterByDefault) {
  const Buffer out = UploadWords({9, 9, 9, 0});
  stream_.Launch(GetAttributeKernel("read_cluster_neighbor"),
                 {.grid = {3}, .block = {kBlockThreads}}, out.data());
  EXPECT_EQ(DownloadAs(out.data(), 3), (Words{0, 1, 2}));
}

TEST_F(AttributesTest, ClusterIsValidated) {
  const Kernel kernel = GetKernel("write_thread_index");
  const uint32_t limit = kernel.info().max_cluster_blocks;
  EXPECT_LE(limit, device().info().max_cluster_blocks);
  const Buffer out = UploadWords(Words(limit + 2));
  const auto launch = [&](uint32_t grid, uint32_t cluster) {
    stream_.Launch(kernel, {.grid = {grid}, .cluster = {cluster}}, out.data());
  };
  if (limit == 0) {
    EXPECT_ERROR(launch(2, 2), Code::kUnimplemented, "cluster");
    return;
  }
  EXPECT_ERROR(launch(limit + 1, limit + 1), Code::kInvalidArgument,
               "takes at most");
  EXPECT_ERROR(launch(3, 2), Code::kInvalidArgument, "not a multiple");
  EXPECT_EQ(DownloadWords(out), Words(limit + 2));
  launch(limit, limit);
  EXPECT_EQ(DownloadWords(out)[limit - 1], limit - 1);

  const Occupancy occupancy = kernel.GetOccupancy({.cluster = {2}});
  EXPECT_GT(occupancy.blocks_per_device, 0);
  EXPECT_EQ(occupancy.blocks_per_device % 2, 0);
}

TEST_F(AttributesTest, BlocksOfClusterShareMemory) {
  const Kernel kernel = GetAttributeKernel("read_cluster_neighbor");
  if (kernel.info().max_cluster_blocks == 0) {
    GTEST_SKIP() << "the kernel has no clusters";
  }
  const LaunchConfig config = {
      .grid = {4}, .block = {kBlockThreads}, .cluster = {2}};
  const Buffer direct = UploadWords(Words(5));
  const Buffer recorded = UploadWords(Words(5));
  stream_.Launch(kernel, config, direct.data());
  const CommandList list = device().CreateCommandList();
  list.Memset({.dst = recorded.data(), .width = recorded.size()});
  list.Launch(kernel, config, recorded.data());
  stream_.Submit(list.Compile());
  EXPECT_EQ(DownloadWords(recorded), DownloadWords(direct));
  if (DownloadWords(direct).back() == 0) {
    GTEST_SKIP() << "a fake driver ran the CPU's code, which has no clusters";
  }
  EXPECT_EQ(DownloadWords(direct), (Words{1, 0, 3, 2, 1}));
}

TEST_F(AttributesTest, CooperativeLaunchNeedsCapability) {
  const Buffer buffer = UploadWords({0});
  const accel_launch_attributes attributes = {.cooperative = true};
  const bool is_supported = device().info().cooperative_launch;
  EXPECT_EQ(LaunchStore(buffer.data(), 1, &attributes),
            is_supported ? Code::kOk : Code::kUnimplemented);
  EXPECT_EQ(DownloadWords(buffer), Words{is_supported ? 1U : 0U});
  EXPECT_EQ(GetKernel("store").GetOccupancy({}).max_cooperative_blocks > 0,
            is_supported);
}

class CooperativeTest : public AttributesTest {
 protected:
  static constexpr uint32_t kRoundCount = 5;

  void SetUp() override {
    if (!device().info().cooperative_launch) {
      GTEST_SKIP() << "the device has no cooperative launches";
    }
    kernel_ = GetAttributeKernel("rotate_blocks");
    config_.grid.x = kernel_.GetOccupancy(config_).max_cooperative_blocks;
    input_ = MakeSequence(size_t{config_.grid.x} * kBlockThreads);
  }

  // Returns the result of `launch_count` launches on `input_`.
  Words ComputeExpected(uint32_t launch_count) const {
    Words values = input_;
    for (uint32_t i = 0; i < launch_count * kRoundCount; ++i) {
      values = Rotate(values, kBlockThreads, i % kRoundCount);
    }
    return values;
  }

  Kernel kernel_;
  // Has the largest grid.
  LaunchConfig config_ = {.block = {kBlockThreads}, .cooperative = true};
  Words input_;
};

TEST_F(CooperativeTest, GridSyncOrdersAllBlocks) {
  const Buffer values = UploadWords(input_);
  stream_.Launch(kernel_, config_, values.data(), kRoundCount);
  EXPECT_EQ(DownloadWords(values), ComputeExpected(1));

  // Deferred, in other dimensions, and with a hint that does not apply.
  const Semaphore timeline = BlockStream(stream_);
  stream_.Launch(kernel_,
                 {.grid = {1, 1, config_.grid.x},
                  .block = {16, 2, 2},
                  .cooperative = true,
                  .dependent = true},
                 values.data(), kRoundCount);
  timeline.Signal(1);
  EXPECT_EQ(DownloadWords(values), ComputeExpected(2));
}

TEST_F(CooperativeTest, GridThatIsNotResidentIsRejected) {
  const Buffer values = UploadWords(input_);
  ++config_.grid.x;
  EXPECT_ERROR(stream_.Launch(kernel_, config_, values.data(), 1U),
               Code::kInvalidArgument, "a cooperative launch of");
  EXPECT_ERROR(
      device().CreateCommandList().Launch(kernel_, config_, values.data(), 1U),
      Code::kInvalidArgument, "a cooperative launch of");
  config_.grid = {0};
  stream_.Launch(kernel_, config_, values.data(), 1U);
  EXPECT_EQ(DownloadWords(values), input_);
}

TEST_F(CooperativeTest, LargestGridsOnTwoStreamsFinish) {
  constexpr uint32_t kLaunchCount = 3;
  const Buffer first = UploadWords(input_);
  const Buffer second = UploadWords(input_);
  stream_.Synchronize();
  const Stream other_stream = device().CreateStream();
  for (uint32_t i = 0; i < kLaunchCount; ++i) {
    stream_.Launch(kernel_, config_, first.data(), kRoundCount);
    other_stream.Launch(kernel_, config_, second.data(), kRoundCount);
  }
  other_stream.Synchronize();
  EXPECT_EQ(DownloadWords(first), ComputeExpected(kLaunchCount));
  EXPECT_EQ(DownloadWords(second), ComputeExpected(kLaunchCount));
}

TEST_F(CooperativeTest, GraphRunsAndUpdatesCooperativeLaunch) {
  const Buffer input = UploadWords(input_);
  const Buffer values = device().Allocate(input.size());
  const Buffer output = device().Allocate(input.size());
  const CommandList list = device().CreateCommandList();
  list.Copy(values.data(), input.data(), input.size());
  const size_t command = list.Launch(kernel_, config_, values.data(), 0U);
  list.Launch(kernel_, config_, values.data(), kRoundCount);
  list.Copy(output.data(), values.data(), input.size());
  const Graph graph = list.Compile();
  stream_.Submit(graph);
  EXPECT_EQ(DownloadWords(output), ComputeExpected(1));

  EXPECT_ERROR(graph.UpdateLaunch(command, {}, values.data(), kRoundCount),
               Code::kInvalidArgument, "cooperative is false");
  graph.UpdateLaunch(command, config_, values.data(), kRoundCount);
  stream_.Submit(graph);
  EXPECT_EQ(DownloadWords(output), ComputeExpected(2));
}

TEST_F(CooperativeTest, UpdateLaunchChangesAttributes) {
  const Buffer log = UploadWords(Words(7));
  const CommandList list = device().CreateCommandList();
  list.Launch(GetKernel("append"), {}, log.data(), 1U);
  const size_t command = list.Launch(GetKernel("append"), {}, log.data(), 2U);
  const Graph graph = list.Compile();
  stream_.Submit(graph);
  graph.UpdateLaunch(command, {.cooperative = true}, log.data(), 3U);
  stream_.Submit(graph);
  graph.UpdateLaunch(command, {}, log.data(), 4U);
  stream_.Submit(graph);
  EXPECT_EQ(DownloadWords(log), (Words{6, 1, 2, 1, 3, 1, 4}));
}

using KernelQueryTest = AttributesTest;

TEST_F(KernelQueryTest, GetOccupancyDecreasesWithResources) {
  const Kernel kernel = GetKernel("saxpy");
  const KernelInfo& info = kernel.info();
  const Occupancy small = kernel.GetOccupancy({.grid = {0}, .block = {32}});
  const Occupancy large =
      kernel.GetOccupancy({.block = {info.max_block_threads},
                           .shared_memory = info.max_dynamic_shared_memory});
  EXPECT_GE(large.blocks_per_compute_unit, 1);
  EXPECT_GE(small.blocks_per_compute_unit, large.blocks_per_compute_unit);
  EXPECT_EQ(small.blocks_per_device,
            small.blocks_per_compute_unit * device().info().compute_units);
  EXPECT_LE(small.max_cooperative_blocks, small.blocks_per_device);

  EXPECT_ERROR(kernel.GetOccupancy({.block = {0}}), Code::kInvalidArgument,
               "GetOccupancy: block.x is 0");
  EXPECT_ERROR(kernel.GetOccupancy({.shared_memory = SIZE_MAX}),
               Code::kInvalidArgument, "shared_memory");
}

TEST_F(KernelQueryTest, SuggestBlockThreadsMaximizesResidentThreads) {
  const Kernel kernel = GetKernel("saxpy");
  const KernelInfo& info = kernel.info();
  const size_t limit = info.max_dynamic_shared_memory;
  for (const size_t per_thread : {size_t{0}, limit / 200}) {
    const auto count_resident_threads = [&](uint32_t threads) {
      const Occupancy occupancy = kernel.GetOccupancy(
          {.block = {threads}, .shared_memory = threads * per_thread});
      return threads * occupancy.blocks_per_compute_unit;
    };
    const uint32_t best =
        kernel.SuggestBlockThreads({.per_thread = per_thread});
    EXPECT_EQ(best % info.warp_size, 0);
    for (uint32_t threads = info.warp_size;
         threads <= info.max_block_threads && threads * per_thread <= limit;
         threads *= 2) {
      EXPECT_GE(count_resident_threads(best), count_resident_threads(threads));
    }
  }
  if (limit == 0) return;
  EXPECT_EQ(kernel.SuggestBlockThreads({limit - 12, 4}), 3);
  EXPECT_ERROR(kernel.SuggestBlockThreads({limit, 1}), Code::kInvalidArgument,
               "per thread");
}

TEST_F(KernelQueryTest, NativeHandleIdentifiesKernel) {
  const Kernel kernel = GetKernel("store");
  void* handle = nullptr;
  if (accel_kernel_get_native(kernel.handle(), &handle) ==
      Code::kUnimplemented) {
    GTEST_SKIP() << "the plugin has no native kernel handles";
  }
  EXPECT_NE(handle, nullptr);
  EXPECT_EQ(GetKernel("store").native(), handle);
  EXPECT_NE(GetKernel("saxpy").native(), handle);
}

using ArgumentListTest = AttributesTest;

TEST_F(ArgumentListTest, LaunchCopiesArgumentsOfAnySize) {
  const Buffer out = UploadWords({0, 0});
  ArgumentList built;
  built.Append(uint8_t{1});
  built.Append(MixedFields{20, 300, out.data()});
  const uint16_t last = 4000;
  built.AppendBytes(&last, sizeof(last));
  const ArgumentList args = std::move(built);
  EXPECT_EQ(args.size(), 3);
  stream_.Launch(GetKernel("add_mixed"), {}, args);
  EXPECT_EQ(DownloadWords(out), (Words{4321, 0}));
}

TEST_F(ArgumentListTest, ListIsReusedInGraphAndChecked) {
  const Buffer out = UploadWords({0});
  ArgumentList args;
  const auto assign = [&](auto value) -> ArgumentList& {
    args.clear();
    args.Append(out.data());
    args.Append(value);
    return args;
  };
  const CommandList list = device().CreateCommandList();
  const size_t command = list.Launch(GetKernel("store"), {}, assign(1U));
  const Graph graph = list.Compile();
  EXPECT_ERROR(stream_.Launch(GetKernel("store"), {}, assign(2.0F)),
               Code::kInvalidArgument, "Launch: argument 1 is a float");
  stream_.Submit(graph);
  EXPECT_EQ(DownloadWords(out), Words{1});
  graph.UpdateLaunch(command, {}, assign(3U));
  stream_.Submit(graph);
  EXPECT_EQ(DownloadWords(out), Words{3});
}

using ManagedMemoryTest = AttributesTest;

TEST_F(ManagedMemoryTest, HostAndCommandsShareBuffer) {
  constexpr size_t kCount = 64;
  constexpr size_t kSize = kCount * sizeof(uint32_t);
  if (!device().info().managed_memory) {
    EXPECT_ERROR(device().AllocateManaged(kSize), Code::kUnimplemented,
                 "managed_memory");
    return;
  }
  Buffer buffer = device().AllocateManaged(2 * kSize);
  auto* const words = reinterpret_cast<uint32_t*>(buffer.data());
  const PointerInfo info = QueryPointer(words + 1);
  EXPECT_EQ(info.kind, MemoryKind::kManaged);
  EXPECT_EQ(info.base, words);
  EXPECT_EQ(info.size, 2 * kSize);

  std::iota(words, words + kCount, 1);
  stream_.Launch(GetKernel("reverse"), {.block = {kCount}}, words);
  stream_.Copy(words + kCount, words, kSize);
  stream_.Memset(
      {.dst = words, .element_size = 4, .width = kCount, .value = 7});
  stream_.Synchronize();
  Words expected(kCount, 7);
  for (size_t i = 0; i < kCount; ++i) expected.push_back(kCount - i);
  EXPECT_EQ(Words(words, words + 2 * kCount), expected);
  EXPECT_EQ(DownloadWords(buffer), expected);

  EXPECT_ERROR(stream_.Memset({.dst = words, .width = 2 * kSize + 1}),
               Code::kOutOfRange);
  const Semaphore timeline = BlockStream(stream_);
  stream_.Memset({.dst = words, .width = kSize});
  buffer = {};
  EXPECT_ERROR(stream_.Memset({.dst = words, .width = 1}),
               Code::kInvalidArgument, "destroyed");
  timeline.Signal(1);
  stream_.Synchronize();
}

}  // namespace
}  // namespace accel::conformance
