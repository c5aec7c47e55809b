#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "accel/accel.hpp"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/conformance/errors.h"
#include "tests/core/subprocess.h"

namespace accel {
namespace {

namespace fs = std::filesystem;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr const char* kNullPlugin = "tests/core/libaccel_null.so";

void SetEnv(const char* variable, const std::string& value) {
  setenv(variable, value.c_str(), /*replace=*/1);
}

// Returns a new directory with a copy of the null plugin for each of `names`.
fs::path MakePlugins(std::initializer_list<std::string> names) {
  const fs::path directory = fs::path(testing::TempDir()) / "my plugins";
  fs::remove_all(directory);
  fs::create_directories(directory);
  for (const std::string& name : names) {
    const fs::path copy = directory / ("libaccel_" + name + ".so");
    fs::copy_file(kNullPlugin, copy);
    fs::permissions(copy, fs::perms::owner_all);
  }
  return directory;
}

std::map<std::string, BackendInfo> GetBackendsByName() {
  std::map<std::string, BackendInfo> backends;
  for (const BackendInfo& backend : ListBackends()) {
    backends.emplace(backend.name, backend);
  }
  return backends;
}

TEST(DiscoveryTest, BrokenPluginsDoNotAffectOthers) {
  RunInNewProcess([] {
    const fs::path directory =
        MakePlugins({"null", "future", "short", "no_copy", "partial_graphs",
                     "false_capability", "unsized", "no_info", "failing",
                     "truncated", "cpu"});
    fs::resize_file(directory / "libaccel_truncated.so", 5000);
    fs::resize_file(directory / "libaccel_cpu.so", 0);
    std::ofstream(directory / "libaccel_text.so") << "not a library\n";
    SetEnv("ACCEL_PLUGIN_PATH",
           " " + directory.string() + "/ ::/no/such/directory\n");

    const auto backends = GetBackendsByName();
    for (const char* name : {"null", "cpu"}) {
      EXPECT_EQ(backends.at(name).device_count, 1) << name;
      EXPECT_EQ(OpenDevice(name).info().backend, name);
    }
    for (const auto& [name, reason] : std::map<std::string, std::string>{
             {"future", "ABI version 2, and this accel has 1"},
             {"short", "lacks get_kernel, launch, which every plugin needs"},
             {"no_copy", "lacks copy, which every plugin needs"},
             {"partial_graphs", "launch_graph, which create_graph needs"},
             {"false_capability",
              "unregister_host, which registers_host_memory needs"},
             {"unsized", "struct_size is 0, not sizeof(accel_device_traits)"},
             {"no_info", "its accel_device_info is null"},
             {"failing", "null plugin error"},
             {"truncated", "libaccel_truncated.so"},
             {"text", "libaccel_text.so"},
             {"directory", "/no/such/directory: cannot open it"}}) {
      EXPECT_EQ(backends.at(name).device_count, 0);
      EXPECT_THAT(backends.at(name).reason, HasSubstr(reason));
      EXPECT_NE(backends.at(name).remedy, "");
      EXPECT_ERROR(OpenDevice(name), Code::kNotFound, reason);
    }
  });
}

// Makes the calls that the optional plugin entries would implement.
void UseBatchesAndGraphs(const Device& device) {
  const Stream stream = device.CreateStream();
  const Buffer buffer = device.Allocate(4096);
  const Buffer pinned = device.AllocateHost(4096);
  std::vector<MemsetDesc> fills;
  std::vector<CopyDesc> copies;
  const CommandList list = device.CreateCommandList();
  for (size_t at = 0; at < buffer.size(); at += 256) {
    list.Memset(
        fills.emplace_back(MemsetDesc{.dst = buffer.data() + at, .width = 16}));
    list.Copy(copies.emplace_back(CopyDesc{
        .dst = pinned.data() + at, .src = buffer.data() + at, .width = 16}));
  }
  stream.MemsetBatch(fills);
  stream.CopyBatch(copies);
  stream.Submit(list.Compile());
  EXPECT_EQ(stream.SetAccessPolicy({buffer.data(), buffer.size()}).size, 0);
  EXPECT_ERROR(device.Reserve(1 << 21), Code::kUnimplemented, "virtual_memory");
  stream.Synchronize();
}

// Each table and struct ends at a guard page.
TEST(DiscoveryTest, OlderAndNewerPluginsWork) {
  RunInNewProcess([] {
    SetEnv("ACCEL_PLUGIN_PATH", MakePlugins({"older", "newer"}));
    for (const char* name : {"older", "newer"}) {
      const Device device = OpenDevice(name);
      const accel_device_info* info = nullptr;
      ASSERT_EQ(accel_device_get_info(device.handle(), &info), ACCEL_OK);
      EXPECT_EQ(info->struct_size, sizeof(*info));
      EXPECT_EQ(info->properties.max_block_threads, 1024);
      EXPECT_FALSE(info->properties.native_streams);
      UseBatchesAndGraphs(device);
    }
  });
}

TEST(DiscoveryTest, TraitsNeverCauseACallToANullEntry) {
  RunInNewProcess([] {
    SetEnv("ACCEL_PLUGIN_PATH", MakePlugins({"unbatched"}));
    UseBatchesAndGraphs(OpenDevice("unbatched"));
  });
}

TEST(DiscoveryTest, OpenDeviceLoadsOnlyTheNamedBackend) {
  RunInNewProcess([] {
    const fs::path plugin = MakePlugins({"null"}) / "libaccel_null.so";
    SetEnv("ACCEL_PLUGIN_PATH", plugin);
    EXPECT_EQ(dlopen("libaccel_cpu.so", RTLD_LAZY | RTLD_NOLOAD), nullptr);
    OpenDevice("cpu");
    EXPECT_NE(dlopen("libaccel_cpu.so", RTLD_LAZY | RTLD_NOLOAD), nullptr);
    EXPECT_EQ(dlopen(plugin.c_str(), RTLD_LAZY | RTLD_NOLOAD), nullptr);
  });
}

TEST(DiscoveryTest, OpenDeviceNormalizesNames) {
  RunInNewProcess([] {
    SetEnv("ACCEL_CPU_DEVICES", "2");
    for (const char* name :
         {"cpu:1", "CPU:1", " cpu : 1 ", "cpu:1\r\n", "\uFEFFcpu:01"}) {
      EXPECT_EQ(OpenDevice(name).info().id(), "cpu:1");
      SetEnv("ACCEL_DEVICE", name);
      EXPECT_EQ(OpenDevice().info().id(), "cpu:1");
    }
    EXPECT_EQ(OpenDevice("cpu").info().id(), "cpu:0");
    for (const char* name : {"cpu:", "cpu:-1", "cpu:x", "cpu:0:0"}) {
      EXPECT_ERROR(OpenDevice(name), Code::kInvalidArgument, name);
    }
    EXPECT_ERROR(OpenDevice("cpu:2"), Code::kNotFound, "the last is cpu:1");
    SetEnv("ACCEL_DEVICE", "tpu");
    EXPECT_ERROR(OpenDevice(), Code::kNotFound,
                 "ACCEL_DEVICE: no backend is named \"tpu\"");
  });
}

TEST(DiscoveryTest, AccelBackendsExcludesOtherBackends) {
  RunInNewProcess([] {
    SetEnv("ACCEL_PLUGIN_PATH", MakePlugins({"null", "null_copy"}));
    SetEnv("ACCEL_BACKENDS", " Null-Copy, ");
    EXPECT_EQ(ListBackends().size(), 1);
    EXPECT_EQ(OpenDevice().info().id(), "null_copy:0");
    EXPECT_ERROR(OpenDevice("cpu"), Code::kNotFound, "ACCEL_BACKENDS");
  });
}

TEST(DiscoveryTest, MisspeltBackendIsListedAndFailsTheDefaultChoice) {
  RunInNewProcess([] {
    SetEnv("ACCEL_BACKENDS", "cuad,cpu");
    for (const char* name : {"", "local-rank"}) {
      EXPECT_ERROR(OpenDevice(name), Code::kNotFound,
                   "ACCEL_BACKENDS: no backend is named \"cuad\"");
    }
    EXPECT_THAT(GetBackendsByName().at("cuad").reason,
                HasSubstr("no such plugin"));
    EXPECT_EQ(OpenDevice("cpu").info().id(), "cpu:0");
  });
}

TEST(DiscoveryTest, ForkedChildCannotOpenAGpuThatItsParentListed) {
  RunInNewProcess([] {
    SetEnv("ACCEL_PLUGIN_PATH", MakePlugins({"single"}));
    ListDevices();
    if (fork() != 0) {
      int status = -1;
      wait(&status);
      EXPECT_EQ(status, 0);
      return;
    }
    EXPECT_ERROR(OpenDevice("single"), Code::kFailedPrecondition, "fork");
    EXPECT_ERROR(OpenDevice(), Code::kFailedPrecondition, "fork");
    EXPECT_EQ(OpenDevice("cpu").info().id(), "cpu:0");
  });
}

// Returns the device that `name` opens for each local rank below `count`.
std::vector<std::string> OpenAsRanks(const char* name, int count) {
  std::vector<std::string> ids;
  for (int rank = 0; rank < count; ++rank) {
    SetEnv("SLURM_LOCALID", std::to_string(rank));
    ids.push_back(OpenDevice(name).info().id());
  }
  return ids;
}

TEST(LocalRankTest, InnermostLauncherTakesPrecedence) {
  RunInNewProcess([] {
    SetEnv("ACCEL_PLUGIN_PATH", MakePlugins({"four"}));
    EXPECT_EQ(OpenDevice("local-rank").info().id(), "four:0");
    int rank = 0;
    for (const char* variable :
         {"SLURM_LOCALID", "FLUX_TASK_LOCAL_ID", "PALS_LOCAL_RANKID",
          "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK",
          "MVP_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK",
          "LOCAL_RANK"}) {
      SetEnv(variable, "");
      EXPECT_EQ(OpenDevice("local-rank").info().index, rank) << variable;
      rank = (rank + 1) % 4;
      SetEnv(variable, std::to_string(rank));
      EXPECT_EQ(OpenDevice("local-rank").info().index, rank) << variable;
    }
  });
}

TEST(LocalRankTest, RanksUseThePreferredDeviceKindRoundRobin) {
  RunInNewProcess([] {
    SetEnv("ACCEL_PLUGIN_PATH", MakePlugins({"single", "unequal"}));
    EXPECT_THAT(OpenAsRanks("local-rank", 4),
                ElementsAre("single:0", "unequal:1", "unequal:2", "single:0"));
    EXPECT_THAT(OpenAsRanks("unequal:local-rank", 3),
                ElementsAre("unequal:1", "unequal:2", "unequal:1"));
    // As when the launcher makes one device visible to each rank.
    EXPECT_THAT(OpenAsRanks("single:local-rank", 3), Each("single:0"));
  });
}

TEST(LocalRankTest, RanksUseTheCpuWithoutAGpu) {
  RunInNewProcess([] {
    SetEnv("ACCEL_BACKENDS", "cpu");
    SetEnv("ACCEL_CPU_DEVICES", "2");
    EXPECT_THAT(OpenAsRanks("local-rank", 3),
                ElementsAre("cpu:0", "cpu:1", "cpu:0"));
  });
}

TEST(LocalRankTest, RankDoesNotFallBackToAnotherDevice) {
  RunInNewProcess([] {
    SetEnv("ACCEL_PLUGIN_PATH", MakePlugins({"busy"}));
    SetEnv("LOCAL_RANK", "1");
    EXPECT_ERROR(OpenDevice("local-rank"), Code::kUnavailable, "busy:1");
  });
}

TEST(LocalRankTest, OpenDeviceReportsWhyThereIsNoDevice) {
  RunInNewProcess([] {
    SetEnv("ACCEL_PLUGIN_PATH", MakePlugins({"failing"}));
    SetEnv("ACCEL_BACKENDS", "failing");
    for (const char* name : {"local-rank", "failing:local-rank"}) {
      EXPECT_ERROR(OpenDevice(name), Code::kNotFound, "null plugin error");
    }
  });
}

TEST(LocalRankTest, OpenDeviceNormalizesNamesAndRanks) {
  RunInNewProcess([] {
    SetEnv("ACCEL_PLUGIN_PATH", MakePlugins({"four"}));
    SetEnv("SLURM_LOCALID", "0");
    SetEnv("LOCAL_RANK", " 02\r\n");
    for (const char* name :
         {"LOCAL_RANK", " Local-Rank\n", "FOUR : local-rank"}) {
      EXPECT_EQ(OpenDevice(name).info().id(), "four:2");
      SetEnv("ACCEL_DEVICE", name);
      EXPECT_EQ(OpenDevice().info().id(), "four:2");
    }
    EXPECT_ERROR(OpenDevice("four:rank"), Code::kInvalidArgument, "local-rank");
    for (const std::string rank : {"-1", "1.0", "0,1", "$RANK", "4294967296"}) {
      SetEnv("LOCAL_RANK", rank);
      EXPECT_ERROR(OpenDevice("local-rank"), Code::kInvalidArgument,
                   "LOCAL_RANK is \"" + rank + "\", not a whole number");
    }
  });
}

}  // namespace
}  // namespace accel
