#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "accel/image/bundle.h"
#include "accel/image/compress_for_testing.h"
#include "accel/image/compressed_bundle.h"
#include "accel/image/elf.h"
#include "accel/image/format.h"
#include "accel/image/kernel_names.h"
#include "accel/image/metadata.h"
#include "accel/image/sample_bundle.h"
#include "accel/image/version_1_bundle.h"
#include "accel/image/version_2_bundle.h"

namespace accel {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;

std::string ReplaceFirst(std::string bytes, std::string_view from,
                         std::string_view to) {
  return bytes.replace(bytes.find(from), from.size(), to);
}

TEST(BundleTest, ParsesVersion1) {
  const Bundle bundle = ParseBundle(Version1Bundle()).value();
  EXPECT_EQ(bundle.version, 1);
  EXPECT_THAT(bundle.source, HasSubstr("store_seven"));
  EXPECT_THAT(
      bundle.entries,
      ElementsAre(FieldsAre("nvptx64-nvidia-cuda--compute_75",
                            HasSubstr(".version 8.0"), ""),
                  FieldsAre("spirv64-unknown-unknown--", testing::_, ""),
                  FieldsAre("x86_64-unknown-linux-gnu--", testing::_, "")));
}

TEST(BundleTest, ParsesVersion2) {
  const Bundle bundle = ParseBundle(Version2Bundle()).value();
  EXPECT_EQ(bundle.version, 2);
  ASSERT_EQ(bundle.entries.size(), 3);
  const ParameterMetadata out = {.name = "out",
                                 .type_name = "int*",
                                 .kind = ACCEL_VALUE_POINTER,
                                 .size = 8,
                                 .element_kind = ACCEL_VALUE_SIGNED,
                                 .element_size = 4,
                                 .may_read = false,
                                 .may_escape = false};
  for (const BundleEntry& entry : bundle.entries) {
    EXPECT_THAT(ParseMetadata(entry.metadata).value().kernels.at("store_seven"),
                FieldsAre("store_seven", 4, ElementsAre(out),
                          /*synchronizes_grid=*/false,
                          /*waits_for_previous_launch=*/false));
  }
}

TEST(BundleTest, RoundTripDropsOnlyEmptyEntries) {
  const BundleEntry entries[] = {{"a-b-c--d", "one"}, {"e", ""}, {"f", "two"}};
  const std::string bytes = WriteBundle(entries);
  EXPECT_THAT(
      ReadBundle(bytes).value(),
      ElementsAre(FieldsAre("a-b-c--d", "one", ""), FieldsAre("f", "two", "")));
}

TEST(BundleTest, EqualMetadataIsStoredOnce) {
  const BundleEntry entries[] = {{"a", "1", "shared"},
                                 {"b", "2", "other"},
                                 {"c", "3"},
                                 {"d", "4", "shared"}};
  const std::string bytes = WriteBundle(entries);
  EXPECT_THAT(
      ReadBundle(bytes).value(),
      ElementsAre(FieldsAre("a", "1", "shared"), FieldsAre("b", "2", "other"),
                  FieldsAre("c", "3", ""), FieldsAre("d", "4", "shared")));
  EXPECT_EQ(bytes.find("shared"), bytes.rfind("shared"));
}

TEST(BundleTest, MissingVersionIsReportedAsZero) {
  const BundleEntry entries[] = {{"amdgcn-amd-amdhsa--gfx942", "code"}};
  const std::string bytes =
      ReplaceFirst(WriteBundle(entries), "version", "unknown");
  const Bundle bundle = ParseBundle(bytes).value();
  EXPECT_EQ(bundle.version, 0);
  EXPECT_EQ(bundle.entries.size(), 1);
}

TEST(BundleTest, RejectsANewerVersion) {
  std::string newer = WriteBundle({});
  newer.back() = '9';
  EXPECT_THAT(ReadBundle(newer).status().ToString(),
              HasSubstr("UNIMPLEMENTED: the bundle has format version 9"));
}

// Each prefix is a heap block of its own, so that ASan sees a read past it.
template <typename Parse>
void ExpectPrefixesRejected(std::string_view bytes, Parse parse) {
  for (size_t size = 0; size < bytes.size(); size += 1 + size / 64) {
    const std::vector<char> prefix(bytes.begin(), bytes.begin() + size);
    ASSERT_TRUE(absl::IsInvalidArgument(parse({prefix.data(), size}))) << size;
  }
}

TEST(BundleTest, RejectsEveryTruncation) {
  ExpectPrefixesRejected(Version1Bundle(), [](std::string_view bytes) {
    return ReadBundle(bytes).status();
  });
}

TEST(BundleTest, OffsetsAndCountsCannotWrap) {
  // The count, and the first entry's offset, size and id size.
  for (const size_t field : {24, 32, 40, 48}) {
    std::string bytes = WriteBundle({});
    bytes.replace(field, 8, 8, '\xFF');
    EXPECT_TRUE(absl::IsInvalidArgument(ReadBundle(bytes).status())) << field;
  }
}

class DecompressBundleTest
    : public testing::TestWithParam<std::tuple<int, CompressionMethod>> {
 protected:
  const int version_ = std::get<0>(GetParam());
  std::string compressed_ =
      CompressBundle(Version1Bundle(), version_, std::get<1>(GetParam()));
};

TEST_P(DecompressBundleTest, RestoresTheBundleAndIgnoresPadding) {
  EXPECT_EQ(DetectFormat(compressed_), ACCEL_MODULE_BUNDLE);
  EXPECT_EQ(DecompressBundle(compressed_).value().bytes, Version1Bundle());
  compressed_.append(100, '\0');
  EXPECT_EQ(DecompressBundle(compressed_).value().bytes, Version1Bundle());
}

TEST_P(DecompressBundleTest, RejectsEveryTruncation) {
  ExpectPrefixesRejected(compressed_, [](std::string_view bytes) {
    const absl::StatusOr<DecompressedBundle> bundle = DecompressBundle(bytes);
    return bundle.ok() ? ReadBundle(bundle->bytes).status() : bundle.status();
  });
}

TEST_P(DecompressBundleTest, RejectsAWrongOrExcessiveSize) {
  const size_t size = Version1Bundle().size();
  const auto decompress_as = [&](uint32_t declared_size) {
    std::memcpy(&compressed_[4 + 4 * version_], &declared_size, 4);
    return DecompressBundle(compressed_).status();
  };
  EXPECT_EQ(decompress_as(size), absl::OkStatus());
  EXPECT_THAT(decompress_as(size - 1).message(),
              HasSubstr("do not decompress"));
  EXPECT_THAT(decompress_as(size + 1).message(), HasSubstr("header declares"));
  EXPECT_EQ(decompress_as(kMaxDecompressedBundleSize + 1),
            absl::InvalidArgumentError("the bundle decompresses to 2147483649 "
                                       "bytes; the limit is 2147483648"));
}

TEST_P(DecompressBundleTest, NamesAnUnknownMethodOrVersion) {
  compressed_[6] = 2;
  EXPECT_THAT(DecompressBundle(compressed_).status().ToString(),
              HasSubstr("UNIMPLEMENTED: the bundle has compression method 2"));
  compressed_[4] = 4;
  EXPECT_THAT(DecompressBundle(compressed_).status().ToString(),
              HasSubstr("UNIMPLEMENTED: the compressed bundle has version 4"));
}

INSTANTIATE_TEST_SUITE_P(
    , DecompressBundleTest,
    testing::Combine(testing::Values(1, 2, 3),
                     testing::Values(CompressionMethod::kZlib,
                                     CompressionMethod::kZstd)));

TEST(ElfTest, AcceptsOnlyCompleteImagesOfTheMachine) {
  const std::vector<BundleEntry> entries = ReadBundle(SampleBundle()).value();
  for (const auto& [target, image, metadata] : entries) {
    if (!IsElf(image)) continue;
    SCOPED_TRACE(target);
    const uint16_t machine = target.starts_with("nvptx")    ? EM_CUDA
                             : target.starts_with("amdgcn") ? EM_AMDGPU
                                                            : EM_X86_64;
    EXPECT_EQ(CheckElf(image, machine), absl::OkStatus());
    EXPECT_THAT(CheckElf(image, EM_ARM).message(), HasSubstr("not 40"));
    ExpectPrefixesRejected(image, [&](std::string_view bytes) {
      return CheckElf(bytes, machine);
    });
  }
}

TEST(ElfTest, RejectsASectionOrNameOutsideTheImage) {
  const std::string_view image = ReadBundle(Version1Bundle())->back().image;
  const size_t section =
      ParseElf(image, EM_X86_64)->header.e_shoff + sizeof(Elf64_Shdr);
  for (const size_t field :
       {offsetof(Elf64_Shdr, sh_name), offsetof(Elf64_Shdr, sh_offset),
        offsetof(Elf64_Shdr, sh_size)}) {
    std::string bytes(image);
    bytes.replace(section + field, 4, 4, '\xFF');
    EXPECT_TRUE(absl::IsInvalidArgument(CheckElf(bytes, EM_X86_64))) << field;
  }
}

TEST(KernelNamesTest, ListsEveryKindOfImage) {
  const std::vector<BundleEntry> entries = ReadBundle(SampleBundle()).value();
  ASSERT_EQ(entries.size(), 6);
  for (const auto& [target, image, metadata] : entries) {
    EXPECT_THAT(ListKernels(image).value(), ElementsAre("store_seven"))
        << target;
  }
  EXPECT_TRUE(absl::IsUnimplemented(ListKernels("junk").status()));
}

TEST(MetadataTest, RoundTripKeepsEveryField) {
  const ParameterMetadata parameter = {"p",
                                       "S",
                                       ACCEL_VALUE_STRUCT,
                                       8,
                                       ACCEL_VALUE_POINTER,
                                       8,
                                       true,
                                       false,
                                       false,
                                       false,
                                       {0}};
  const ModuleMetadata metadata = {{{"_Z1k1S", {"k", 64, {parameter}}}},
                                   {{"_ZL1v", {"v", 4}}},
                                   {{"E::kA", -1}}};
  EXPECT_EQ(ParseMetadata(SerializeMetadata(metadata)).value(), metadata);
}

TEST(MetadataTest, UnknownKeysAndKindsAreIgnored) {
  EXPECT_THAT(
      ParseMetadata(
          R"({"new": 1, "kernels": {"k": {"parameters": [{"kind": "new"}]}}})")
          .value()
          .kernels.at("k")
          .parameters,
      ElementsAre(ParameterMetadata()));
}

TEST(MetadataTest, MalformedTextIsRejected) {
  for (const char* text : {"{", "[]", R"({"kernels": {"k": {"name": 1}}})"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(ParseMetadata(text).status())) << text;
  }
}

TEST(FormatTest, DistinguishesSourceFromBinaries) {
  EXPECT_EQ(DetectFormat(SampleBundle()), ACCEL_MODULE_BUNDLE);
  EXPECT_EQ(DetectFormat("\x03\x02\x23\x07"), ACCEL_MODULE_SPIRV);
  EXPECT_EQ(DetectFormat("\xEF\xBB\xBF__global__ void k() {}"),
            ACCEL_MODULE_SOURCE);
  EXPECT_EQ(DetectFormat("// __global__\n/**/ .version 8.0"),
            ACCEL_MODULE_NATIVE);
  EXPECT_EQ(DetectFormat(std::string_view("\0#include", 9)),
            ACCEL_MODULE_NATIVE);
  EXPECT_EQ(DetectFormat("junk"), ACCEL_MODULE_NATIVE);
}

}  // namespace
}  // namespace accel
