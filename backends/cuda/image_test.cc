#include "backends/cuda/image.h"

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "gtest/gtest.h"

namespace accel::cuda {
namespace {

const std::string& GetPtx() {
  static const auto* const ptx =
      new std::string(".version 7.0\n.target sm_75\n.address_size 64\n");
  return *ptx;
}

template <typename T>
std::string ToBytes(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

std::string MakeFatbin(const std::string& payload,
                       uint32_t entry_header_size = 16) {
  const std::string entry = ToBytes<uint32_t>(0x0101'0001) +
                            ToBytes(entry_header_size) +
                            ToBytes<uint64_t>(payload.size()) + payload;
  return ToBytes<uint32_t>(0xBA55ED50) + ToBytes<uint16_t>(1) +
         ToBytes<uint16_t>(16) + ToBytes<uint64_t>(entry.size()) + entry;
}

bool IsRejected(const std::string& image) {
  return absl::IsInvalidArgument(CheckImage(image));
}

TEST(CheckImage, AcceptsPtxWithOrWithoutTerminator) {
  EXPECT_TRUE(CheckImage(GetPtx()).ok());
  EXPECT_TRUE(CheckImage(GetPtx() + '\0').ok());
  EXPECT_TRUE(IsRejected(GetPtx() + '\0' + GetPtx()));
  EXPECT_TRUE(IsRejected("__global__ void kernel() {}"));
}

TEST(CheckImage, RejectsTruncatedFatbin) {
  const std::string fatbin = MakeFatbin(GetPtx());
  EXPECT_TRUE(CheckImage(fatbin).ok());
  for (size_t size = 0; size < fatbin.size(); ++size) {
    EXPECT_TRUE(IsRejected(fatbin.substr(0, size))) << size;
  }
}

TEST(CheckImage, ValidatesFatbinEntries) {
  EXPECT_TRUE(IsRejected(MakeFatbin("\177ELF, cut short")));
  EXPECT_TRUE(IsRejected(MakeFatbin("", /*entry_header_size=*/0)));
  EXPECT_TRUE(IsRejected(MakeFatbin(GetPtx(), /*entry_header_size=*/17)));
}

uint32_t GetRank(const std::string& name, uint32_t capability) {
  return RankTarget("nvptx64-nvidia-cuda--" + name, capability);
}

TEST(RankTarget, CubinMatchesOnlyLaterMinorVersions) {
  EXPECT_GT(GetRank("sm_86", 89), GetRank("sm_80", 89));
  EXPECT_EQ(GetRank("sm_89", 86), 0);
  EXPECT_EQ(GetRank("sm_80", 90), 0);
}

TEST(RankTarget, PtxMatchesLaterArchitecturesAndRanksLast) {
  EXPECT_GT(GetRank("compute_75", 120), 0);
  EXPECT_EQ(GetRank("compute_90", 89), 0);
  EXPECT_GT(GetRank("sm_80", 89), GetRank("compute_89", 89));
}

TEST(RankTarget, SuffixRestrictsTarget) {
  EXPECT_GT(GetRank("sm_90a", 90), GetRank("sm_90", 90));
  EXPECT_EQ(GetRank("sm_100a", 103), 0);
  EXPECT_GT(GetRank("sm_100f", 103), 0);
  EXPECT_EQ(GetRank("compute_100f", 120), 0);
  EXPECT_EQ(RankTarget("amdgcn-amd-amdhsa--gfx942", 90), 0);
}

}  // namespace
}  // namespace accel::cuda
