// The parts that work on text and files, without a compiler.

#include "accel/compiler/source.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <filesystem>
#include <string>
#include <thread>
#include <vector>

#include "accel/compiler/disk_cache.h"
#include "accel/compiler/files.h"
#include "accel/compiler/flags.h"
#include "accel/compiler/includes.h"
#include "accel/compiler/target.h"
#include "accel/compiler/tokens.h"

namespace accel::compiler {
namespace {

namespace fs = ::std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

TEST(TargetTest, TakesShortAndFullNames) {
  for (const Target& target : DefaultTargets()) {
    EXPECT_EQ(ParseTarget(target.Name()).value(), target);
  }
  EXPECT_EQ(ParseTarget("gfx90a:xnack-")->Name(),
            "amdgcn-amd-amdhsa--gfx90a:xnack-");
  for (const char* name : {"", "sm_", "gfx942 -o x", "nvptx64-nvidia-cuda--"}) {
    EXPECT_FALSE(ParseTarget(name).ok()) << name;
  }
}

TEST(FlagsTest, SplitAtSpacesOutsideQuotes) {
  EXPECT_THAT(SplitFlags(" -I \"a b\"\t'-DX=\"$y\"' c\\ d\r\n").value(),
              ElementsAre("-I", "a b", "-DX=\"$y\"", "c d"));
  EXPECT_THAT(SplitFlags("\xEF\xBB\xBF-DA \\\n  -DB \\\r\n-DC\n").value(),
              ElementsAre("-DA", "-DB", "-DC"));
  EXPECT_FALSE(SplitFlags("-I'a").ok());
}

TEST(FlagsTest, GoToTheCompilerOrTheDriver) {
  Source source;
  const std::vector<std::string> flags = {"-D", "A", "--path=k.cu", "-ze-x"};
  EXPECT_EQ(AddFlags(flags, source), "-ze-x");
  EXPECT_THAT(source.flags, ElementsAre("-DA"));
  EXPECT_EQ(source.path, "k.cu");
}

BuildOptions ParseFlags(std::string_view flags) {
  return ParseBuildOptions(SplitFlags(flags).value()).value();
}

TEST(BuildOptionsTest, AcceptsNvccSpellings) {
  const BuildOptions options = ParseFlags(
      "-O2 -std c++17 --fmad=false -use_fast_math -lineinfo -DA=1 -Ia "
      "-gencode arch=compute_70,code=sm_70 -maxrregcount 32 -Xptxas -v,-O1 "
      "-ftz=true");
  EXPECT_EQ(options.optimization_level, 2);
  EXPECT_EQ(options.standard, "c++17");
  EXPECT_FALSE(options.contract);
  EXPECT_TRUE(options.fast_math);
  EXPECT_TRUE(options.debug_info);
  EXPECT_EQ(options.cuda_architecture, 700);
  EXPECT_THAT(options.macro_flags, ElementsAre("-DA=1"));
  EXPECT_THAT(options.compiler_flags, ElementsAre("-Ia"));
  EXPECT_THAT(options.ptxas_flags,
              ElementsAre("--maxrregcount=32", "-v", "-O1"));
  EXPECT_THAT(options.nvrtc_flags, testing::Contains("--ftz=true"));
}

TEST(BuildOptionsTest, IgnoresHostFlagsAndKeepsUnknownOnes) {
  EXPECT_THAT(ParseFlags("-c -Xcompiler -Wall --expt-relaxed-constexpr -lm "
                         "-rdc=true -arch=native -fno-unroll-loops")
                  .compiler_flags,
              ElementsAre("-fno-unroll-loops"));
}

TEST(BuildOptionsTest, RejectsMissingAndInvalidValues) {
  for (const std::string flag : {"-arch", "--fmad=2", "-arch=sm_x"}) {
    EXPECT_THAT(ParseBuildOptions({&flag, 1}).status().message(),
                HasSubstr(flag.substr(0, flag.find('=')) + " has the value"));
  }
}

TEST(TokensTest, KeepLiteralsAndDirectivesWhole) {
  EXPECT_THAT(
      Tokenize("a/*{*/1'0 '}' R\"x()\")x\"// {\n#if \\\n b\n\"\\\"\""),
      ElementsAre("a", "1'0", "'}'", "R\"x()\")x\"", "#if \\\n b", "\"\\\"\""));
}

TEST(ConstantsTest, AnIdMustBeInTheSourceUnlessItIsComputed) {
  const accel_constant two[] = {{.id = 2}};
  EXPECT_TRUE(CheckConstantsExist("ACCEL_CONSTANT(2, 0)", two).ok());
  EXPECT_TRUE(CheckConstantsExist("ACCEL_CONSTANT(1 + 1, 0)", two).ok());
  EXPECT_THAT(CheckConstantsExist("ACCEL_CONSTANT(1, 0)", two).message(),
              HasSubstr("no constant 2; it has [1]"));
}

class FilesTest : public testing::Test {
 protected:
  std::vector<fs::path> Entries() const {
    return {fs::directory_iterator(cache_), {}};
  }

  const std::unique_ptr<ScratchDirectory> scratch_ =
      ScratchDirectory::Create().value();
  const std::string cache_ = scratch_->Path("a b/cache");
};

TEST_F(FilesTest, IncludesAreFoundAsACompilerFindsThem) {
  ASSERT_TRUE(
      scratch_->Write("lib/a.h", "#include \"b.h\"\n#include <a.h>").ok());
  ASSERT_TRUE(scratch_->Write("lib/b.h", "int near;").ok());
  ASSERT_TRUE(scratch_->Write("b.h", "int far;").ok());
  const Expansion expansion =
      ExpandIncludes({.text = "# include <a.h>\n// #include \"b.h\"\n",
                      .path = scratch_->Path("k.cu"),
                      .flags = {"-I" + scratch_->Path("lib")}});
  EXPECT_TRUE(expansion.is_complete);
  EXPECT_THAT(expansion.text, HasSubstr("int near;"));
  EXPECT_THAT(expansion.text, Not(HasSubstr("int far;")));
}

TEST_F(FilesTest, IncludesAreFoundWhateverEndsTheLines) {
  ASSERT_TRUE(scratch_->Write("a.h", "// A.\r#include \"b.h\"\r").ok());
  ASSERT_TRUE(scratch_->Write("b.h", "int found;").ok());
  EXPECT_THAT(ExpandIncludes({.text = "// K.\r#include \"a.h\"\r\n",
                              .path = scratch_->Path("k.cu")})
                  .text,
              HasSubstr("int found;"));
}

TEST_F(FilesTest, ExpansionRecordsWhichTestedHeadersExist) {
  const Source source = {
      .text = "#if defined(__has_include) && __has_include( \"a.h\" ) || 0\n",
      .path = scratch_->Path("k.cu")};
  const Expansion absent = ExpandIncludes(source);
  EXPECT_TRUE(absent.is_complete);
  EXPECT_THAT(absent.text, HasSubstr(source.text));
  ASSERT_TRUE(scratch_->Write("a.h", "").ok());
  EXPECT_THAT(ExpandIncludes(source).text,
              HasSubstr("#if defined(__has_include) &&  1  || 0\n"));
}

TEST_F(FilesTest, ExpansionContainsHeadersFromFlags) {
  ASSERT_TRUE(scratch_->Write("first.h", "#include <second.h>").ok());
  ASSERT_TRUE(scratch_->Write("system/second.h", "int second;").ok());
  Source source = {.text = "int third;"};
  AddFlags(std::vector<std::string>{"-include", scratch_->Path("first.h"),
                                    "-isystem", scratch_->Path("system")},
           source);
  const Expansion expansion = ExpandIncludes(source);
  EXPECT_TRUE(expansion.is_complete);
  EXPECT_THAT(expansion.text, testing::ContainsRegex("second;.*third;"));
}

TEST(IncludesTest, WhatOnlyACompilerKnowsIsIncomplete) {
  EXPECT_FALSE(ExpandIncludes({.text = "#include NAME"}).is_complete);
  EXPECT_FALSE(ExpandIncludes({.text = "#if __has_include(A)"}).is_complete);
  EXPECT_FALSE(ExpandIncludes({.text = "#define A __has_include"}).is_complete);
  EXPECT_FALSE(ExpandIncludes({.text = "", .flags = {"@file"}}).is_complete);
}

TEST(IncludesTest, AlternativeSpellingsAreIncomplete) {
  for (const char* text :
       {"%:include \"a.h\"", "?\?=include \"a.h\"", "#inc\\\nlude \"a.h\"",
        "#include \"a\\\n.h\"", "%\\ \n:include \"a.h\"",
        "/* *\\\n/\n#include \"a.h\"", "#if __has_\\\ninclude(<a>)"}) {
    EXPECT_FALSE(ExpandIncludes({.text = text}).is_complete) << text;
  }
  EXPECT_TRUE(ExpandIncludes({.text = "#include <cmath> // a \n"
                                      "#define INCLUDE(a) \\\n include(a)\n"})
                  .is_complete);
}

TEST_F(FilesTest, TheCacheKeepsValuesForOneUser) {
  DiskCache(cache_, 1000).Store("key", "value");
  const DiskCache cache(cache_, 1000);
  EXPECT_EQ(cache.Find("key"), "value");
  EXPECT_EQ(cache.Find("other"), std::nullopt);
  EXPECT_EQ(fs::status(cache_).permissions(), fs::perms::owner_all);

  fs::permissions(Entries()[0], fs::perms::others_write, fs::perm_options::add);
  EXPECT_EQ(cache.Find("key"), std::nullopt);
  cache.Store("key", "value");
  fs::permissions(cache_, fs::perms::group_write, fs::perm_options::add);
  const DiskCache shared(cache_, 1000);
  EXPECT_EQ(shared.Find("key"), std::nullopt);
  shared.Store("other", "value");
  EXPECT_EQ(Entries().size(), 1);
}

TEST_F(FilesTest, ADamagedEntryIsAMiss) {
  const DiskCache cache(cache_, 1000);
  cache.Store("key", "value");
  const std::string path = Entries()[0];
  const std::string whole = ReadFile(path).value();
  for (size_t i = 0; i < whole.size(); ++i) {
    std::string flipped = whole;
    flipped[i] ^= 1;
    for (const std::string& damaged : {flipped, whole.substr(0, i)}) {
      ASSERT_TRUE(WriteFile(path, damaged).ok());
      EXPECT_EQ(cache.Find("key"), std::nullopt);
    }
  }
  cache.Store("key", "value");
  EXPECT_EQ(cache.Find("key"), "value");
}

TEST_F(FilesTest, TheEntryUnusedForLongestGoes) {
  const DiskCache cache(cache_, 2500);
  const std::string value(1000, 'x');
  cache.Store("used", value);
  cache.Store("unused", value);
  for (const fs::path& entry : Entries()) {
    fs::last_write_time(entry,
                        fs::last_write_time(entry) - std::chrono::hours(1));
  }
  ASSERT_TRUE(WriteFile(cache_ + "/foreign", value).ok());
  EXPECT_TRUE(cache.Find("used"));
  cache.Store("new", value);
  cache.Store("too large", std::string(2500, 'x'));
  EXPECT_TRUE(cache.Find("used") && cache.Find("new"));
  EXPECT_EQ(Entries().size(), 3);
}

// Stores a value that exceeds `ulimit -f`, and exits.
void StoreBeyondLimit(const std::string& directory) {
  const rlimit limit = {100, 100};
  setrlimit(RLIMIT_FSIZE, &limit);
  DiskCache(directory, 5000).Store("key", std::string(1000, 'x'));
  _exit(0);
}

TEST_F(FilesTest, AnUnfinishedWriteLeavesTheOldValue) {
  const DiskCache cache(cache_, 100);
  cache.Store("key", "old");
  EXPECT_EXIT(StoreBeyondLimit(cache_), testing::ExitedWithCode(0), "");
  EXPECT_EQ(Entries().size(), 1);
  EXPECT_EQ(cache.Find("key"), "old");
  // What a killed writer leaves counts towards the limit.
  ASSERT_TRUE(
      WriteFile(cache_ + "/draft-1-0.entry", std::string(100, 'x')).ok());
  cache.Store("key", "new");
  EXPECT_LE(Entries().size(), 1);
}

TEST_F(FilesTest, ACacheThatCannotBeCreatedIsEmpty) {
  ASSERT_TRUE(scratch_->Write("a b", "a file in the way").ok());
  const DiskCache cache(cache_, 1000);
  cache.Store("key", "value");
  EXPECT_EQ(cache.Find("key"), std::nullopt);
}

TEST_F(FilesTest, ReadersSeeWholeValuesAmongWriters) {
  std::vector<std::jthread> users;
  for (const char letter : {'a', 'b', 'c', 'd'}) {
    users.emplace_back([&, letter] {
      const DiskCache cache(cache_, 1 << 20);
      for (int i = 0; i < 30; ++i) {
        cache.Store("key", std::string(20000, letter));
        const std::string value = cache.Find("key").value_or("missing");
        ASSERT_EQ(value, std::string(20000, value[0]));
      }
    });
  }
}

}  // namespace
}  // namespace accel::compiler
