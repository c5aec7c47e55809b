// Unpacks the release archive, moves the tree, and uses it as a user would.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "accel/version.h"

namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// Runs `command`, expects it to succeed, and returns the lines of its output.
std::vector<std::string> RunShell(const std::string& command) {
  std::string output;
  // NOLINTNEXTLINE(bugprone-command-processor)
  FILE* const pipe = popen(("exec 2>&1; " + command).c_str(), "r");
  for (int c = 0; (c = std::fgetc(pipe)) != EOF;) {
    output += static_cast<char>(c);
  }
  EXPECT_EQ(pclose(pipe), 0) << command << "\n" << output;
  return absl::StrSplit(output, '\n', absl::SkipEmpty());
}

bool IsInstalled(const std::string& program) {
  return !RunShell("command -v " + program + " || true").empty();
}

// Commands find the tree in $PREFIX, and a copy of the examples in $EXAMPLES.
class InstallTest : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    setenv("PREFIX", (testing::TempDir() + "moved tree").c_str(),
           /*overwrite=*/1);
    setenv("NAME", "accel-" ACCEL_VERSION "-linux-x86_64", /*overwrite=*/1);
    RunShell(R"(tools/install/archive "$TEST_TMPDIR/a new/directory" &&
        cd "$TEST_TMPDIR" && tar xf "a new/directory/$NAME.tar.gz" &&
        mv "$NAME" "$PREFIX")");
    setenv("ACCEL_DEVICE", "cpu", /*overwrite=*/1);
    unsetenv("LD_LIBRARY_PATH");
    setenv("EXAMPLES", (testing::TempDir() + "my examples").c_str(),
           /*overwrite=*/1);
    RunShell(R"(cp -RL examples "$EXAMPLES")");
    const std::string path =
        absl::StrCat(getenv("PACKAGING_TOOLS"), ":", getenv("PATH"));
    setenv("PATH", path.c_str(), /*overwrite=*/1);
  }

  // Builds a program with `compile_command` and runs it on the file `input`.
  // Uses `eval`, because pkg-config escapes the space in the prefix.
  static std::vector<std::string> BuildAndRun(
      const std::string& compile_command,
      const std::string& input = "/dev/null") {
    return RunShell(R"(export PKG_CONFIG_PATH="$PREFIX/lib/pkgconfig"
        flags=$(pkg-config --cflags --libs 'accel = )" ACCEL_VERSION R"(') &&
        eval )" + compile_command +
                    R"( -Wall -Wextra -Wpedantic -Werror "$flags" \
            '-o "$TEST_TMPDIR/client"' &&
        LD_LIBRARY_PATH="$PREFIX/lib" "$TEST_TMPDIR/client" <)" +
                    input);
  }
};

TEST_F(InstallTest, InstallRepairsDamagedTree) {
  EXPECT_THAT(RunShell(R"(other="$TEST_TMPDIR/a new/prefix"
      tools/install/install "$other" >/dev/null &&
      echo damaged >"$other/lib/libaccel.so" &&
      tools/install/install "$other" >/dev/null &&
      diff -r --no-dereference "$other" "$PREFIX")"),
              IsEmpty());
}

TEST_F(InstallTest, TreeWithCompilersNeedsNoEnvironment) {
  const std::vector<std::string> output =
      RunShell(R"sh(full="$TEST_TMPDIR/full tree" &&
      tools/install/install "$full.old" &&
      tools/install/copy_compilers $COMPILER_ENVIRONMENTS "$full.old" &&
      mv "$full.old" "$full" && cd "$TEST_TMPDIR" &&
      echo '#include <vector>
            __global__ void k(float* p) { *p = sinf(*p); }
            int main() { k<<<1, 1>>>(std::vector<float>(1).data()); }' >k.cu &&
      env -i TMPDIR="$TEST_TMPDIR" "$full/bin/accel" compile k.cu \
          --target sm_90,compute_75,gfx942,spirv,x86-64 &&
      "$full/bin/accel" inspect k.accel; status=$?; rm -r "$full"; exit $status)sh");
  for (const char* target :
       {"sm_90", "compute_75", "gfx942", "spirv", "x86_64"}) {
    EXPECT_THAT(output, Contains(HasSubstr(target)));
  }
}

TEST_F(InstallTest, ArchiveIsReproducible) {
  EXPECT_THAT(RunShell(R"sh(umask 077 && export TZ=EST5 &&
      cmp "$(tools/install/archive "$TEST_TMPDIR")" \
          "$TEST_TMPDIR/a new/directory/$NAME.tar.gz")sh"),
              IsEmpty());
}

TEST_F(InstallTest, TreeHasPluginsAndSymlinks) {
  EXPECT_THAT(
      RunShell(R"(find "$PREFIX" -type l -printf '%P %l\n' | LC_ALL=C sort)"),
      ElementsAre("lib/libaccel.so libaccel.so.0",
                  "lib/libaccel_gemm.so libaccel_gemm.so.0"));
  EXPECT_THAT(RunShell(R"(ls "$PREFIX/lib/accel")"),
              ElementsAre("libaccel_cpu.so", "libaccel_cuda.so",
                          "libaccel_hip.so", "libaccel_level_zero.so"));
}

TEST_F(InstallTest, CliListsDevices) {
  EXPECT_THAT(RunShell(R"("$PREFIX/bin/accel" devices)"),
              Contains(HasSubstr("cpu:0")));
}

TEST_F(InstallTest, CliPrintsVersion) {
  EXPECT_THAT(RunShell(R"("$PREFIX/bin/accel" --version)"),
              ElementsAre("accel " ACCEL_VERSION));
}

TEST_F(InstallTest, InstalledTourRuns) {
  EXPECT_THAT(RunShell(R"("$PREFIX/libexec/accel/tour")"), Not(IsEmpty()));
}

TEST_F(InstallTest, ConformanceSuiteRunsWithoutSources) {
  // Clears the environment variables that Bazel sets for this test.
  EXPECT_THAT(
      RunShell(
          R"(cd / && env -i TMPDIR="$TEST_TMPDIR" GTEST_FILTER='CopyTest.*' \
                       "$PREFIX/bin/accel" check --device cpu)"),
      Contains(ContainsRegex("PASSED.* [1-9][0-9]* tests")));
}

TEST_F(InstallTest, CheckFailsOnUnmatchedFilterOrWriteError) {
  const auto run_check = [](const std::string& arguments) {
    return RunShell(R"(env -i "$PREFIX/bin/accel" check -- 2>&1 )" + arguments +
                    "; echo status $?");
  };
  EXPECT_THAT(run_check("--gtest_filter=Absent"),
              AllOf(Contains(HasSubstr("Absent matches no test")),
                    Contains("status 1")));
  EXPECT_THAT(run_check("--gtest_list_tests"), Contains("status 0"));
  EXPECT_THAT(run_check("--gtest_list_tests >/dev/full"), Contains("status 1"));
}

TEST_F(InstallTest, CProgramBuildsAndRuns) {
  if (!IsInstalled("gcc")) GTEST_SKIP() << "needs Debian's gcc";
  EXPECT_THAT(BuildAndRun("gcc -std=c11 tools/install/c_client.c"),
              ElementsAre("123456"));
}

TEST_F(InstallTest, GemmProgramBuildsWithPkgConfigAndCMake) {
  if (!IsInstalled("gcc")) GTEST_SKIP() << "needs Debian's gcc";
  EXPECT_THAT(BuildAndRun("gcc -std=c11 tools/install/gemm_client.c "
                          "'$(pkg-config --libs-only-l accel-gemm)'"),
              ElementsAre("19 22 43 50"));
  EXPECT_THAT(RunShell(R"sh(project=$(mktemp -d -p "$TEST_TMPDIR") &&
      cp tools/install/gemm_client.c "$project" && cd "$project" &&
      echo 'cmake_minimum_required(VERSION 4.4)
            project(client C)
            find_package(accel REQUIRED)
            add_executable(client gemm_client.c)
            target_link_libraries(client PRIVATE accel::gemm)' >CMakeLists.txt &&
      cmake -G Ninja -B out -DCMAKE_PREFIX_PATH="$PREFIX" &&
      cmake --build out && out/client)sh"),
              Contains("19 22 43 50"));
}

TEST_F(InstallTest, TourBuildsAndRuns) {
  if (!IsInstalled("g++")) GTEST_SKIP() << "needs Debian's g++";
  RunShell(R"sh(cd "$TEST_TMPDIR" && mkdir examples &&
      "$PREFIX/bin/accel" compile "$EXAMPLES/tour.cu" --target x86-64 -o tour &&
      echo '#include <iterator>
            namespace tour {
            std::string_view Bundle() {
              static std::string image(std::istreambuf_iterator(std::cin), {});
              return image;
            }
            }' >examples/tour_bundle.h)sh");
  EXPECT_THAT(
      BuildAndRun(R"(g++ -std=c++20 '-I "$TEST_TMPDIR"' examples/tour.cc)",
                  R"("$TEST_TMPDIR/tour")"),
      Contains("PASSED"));
}

TEST_F(InstallTest, CMakeBuildsAndRebuildsKernels) {
  if (!IsInstalled("gcc")) GTEST_SKIP() << "needs Debian's gcc";
  RunShell(
      R"(cd "$EXAMPLES/cmake" && cmake -G Ninja -B out -DCMAKE_PREFIX_PATH="$PREFIX")");
  const std::string build_and_run = R"(cd "$EXAMPLES/cmake" &&
      cmake --build out && out/powers <out/kernels.accel)";
  EXPECT_THAT(RunShell(build_and_run), Contains("1 3 9 27"));
  EXPECT_THAT(
      RunShell(
          R"("$PREFIX/bin/accel" inspect "$EXAMPLES/cmake/out/kernels.accel")"),
      AllOf(Contains(HasSubstr("spirv")), Each(Not(HasSubstr("gfx")))));

  RunShell(R"(cd "$EXAMPLES/cmake" && echo '#define FIRST 2' >first.h &&
      sed -i 's/power = 1/power = FIRST/; 1i #include "first.h"' powers.cu)");
  EXPECT_THAT(RunShell(build_and_run), Contains("2 6 18 54"));
  RunShell(R"(echo '#define FIRST 3' >"$EXAMPLES/cmake/first.h")");
  EXPECT_THAT(RunShell(build_and_run), Contains("3 9 27 81"));
}

TEST_F(InstallTest, CMakeAcceptsOnlyCompatibleVersions) {
  const auto find_package = [](const std::string& version) {
    return RunShell(R"sh(cd "$(mktemp -d -p "$TEST_TMPDIR")" &&
        echo 'cmake_minimum_required(VERSION 4.4)
              project(probe NONE)
              find_package(accel ${REQUESTED} QUIET)
              message("found=${accel_FOUND}")' >CMakeLists.txt &&
        cmake -G Ninja -B out -DCMAKE_PREFIX_PATH="$PREFIX" -DREQUESTED=')sh" +
                    version + "'");
  };
  for (const char* version :
       {"", ACCEL_VERSION ";EXACT", "0.0...99", "0.0..." ACCEL_VERSION}) {
    EXPECT_THAT(find_package(version), Contains("found=1")) << version;
  }
  for (const char* version : {"0.0", "99", "0.0...<" ACCEL_VERSION}) {
    EXPECT_THAT(find_package(version), Contains("found=0")) << version;
  }
}

}  // namespace
