// Compares every declaration in ze_types.h and ze_functions.h with the vendor's
// ze_api.h, by generating static assertions and compiling them. ZE_API_HEADER
// names a header other than Debian's.

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"
#include "backends/level_zero/ze_functions.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace accel::level_zero {
namespace {

// The names that Debian 12's header, of Level Zero 1.4, is too old to have.
constexpr const char* kNewerNames[] = {
    "ZE_RESULT_ERROR_INVALID_KERNEL_HANDLE",
    "ZE_RESULT_ERROR_SURVIVABILITY_MODE_DETECTED",
    "ZE_RESULT_ERROR_ADDRESS_NOT_FOUND",
    "ZE_STRUCTURE_TYPE_INIT_DRIVER_TYPE_DESC",
    "ZE_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_EXT_DESC",
    "ZE_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_FD_EXT_DESC",
    "ZE_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_EXT",
    "ZE_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_WAIT_PARAMS_EXT",
    "ZE_STRUCTURE_TYPE_EXTERNAL_MEMMAP_SYSMEM_EXT_DESC",
    "ZE_STRUCTURE_TYPE_EVENT_COUNTER_BASED_DESC",
    "ZE_STRUCTURE_TYPE_PHYSICAL_MEM_PROPERTIES",
    "ZE_STRUCTURE_TYPE_DEVICE_USABLEMEM_SIZE_EXT_PROPERTIES",
    "ZE_API_VERSION_1_6",
    "ZE_API_VERSION_1_15",
    "ze_init_driver_type_flag_t",
    "ze_init_driver_type_desc_t",
    "ze_device_usablemem_size_ext_properties_t",
    "ZE_COMMAND_QUEUE_FLAG_IN_ORDER",
    "ze_event_counter_based_flag_t",
    "ze_event_counter_based_desc_t",
    "ze_physical_mem_properties_t",
    "ze_external_memmap_sysmem_ext_desc_t",
    "ze_external_semaphore_ext_flag_t",
    "ze_external_semaphore_ext_desc_t",
    "ze_external_semaphore_fd_ext_desc_t",
    "ze_external_semaphore_signal_params_ext_t",
    "ze_external_semaphore_wait_params_ext_t",
    "zeInitDrivers",
    "zeCommandListImmediateAppendCommandListsExp",
    "zeCommandListHostSynchronize",
    "zeCommandListIsImmediate",
    "zeCommandListGetContextHandle",
    "zeCommandListGetDeviceHandle",
    "zeCommandListGetOrdinal",
    "zeEventCounterBasedCreate",
    "zePhysicalMemGetProperties",
    "zeDeviceImportExternalSemaphoreExt",
    "zeDeviceReleaseExternalSemaphoreExt",
    "zeCommandListAppendWaitExternalSemaphoreExt",
    "zeCommandListAppendSignalExternalSemaphoreExt",
};

std::string ReadFile(const std::string& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::vector<std::string> Split(std::string_view text, const char* separators) {
  return absl::StrSplit(text, absl::ByAnyChar(separators),
                        absl::SkipWhitespace());
}

// Returns whether the compiler succeeded, and stores its output in `output`.
bool RunCompiler(const std::string& arguments, std::string& output) {
  const std::string log = testing::TempDir() + "compiler.log";
  const std::string command =
      absl::StrCat(std::getenv("CXX"), " -x c++ -std=c++20 -I. ", arguments,
                   " >", log, " 2>&1");
  // NOLINTNEXTLINE(bugprone-command-processor): the test makes each word.
  const bool ok = std::system(command.c_str()) == 0;
  output = ReadFile(log);
  return ok;
}

// In an assertion, a bare name is the vendor's and `ours::` is ours.
class Assertions {
 public:
  explicit Assertions(std::string_view vendor_header) {
    for (std::string& word : Split(vendor_header, " \t\r\n(),;*")) {
      vendor_names_.insert(std::move(word));
    }
  }

  // `types` is ze_types.h after preprocessing.
  void AddTypes(std::string_view types) {
    types.remove_prefix(types.find("namespace accel::level_zero {"));
    const std::vector<std::string_view> blocks = absl::StrSplit(types, "\n};");
    for (std::string_view block : blocks) AddBlocks(block);
  }

  void AddFunction(const std::string& name, std::string_view parameters) {
    if (!IsInVendorHeader(name)) return;
    Add("std::is_same_v<decltype($0), ze_result_t($1)>", name, parameters);
  }

  const std::string& source() const { return source_; }
  const std::vector<std::string>& uncovered() const { return uncovered_; }
  int declarations() const { return declarations_; }

 private:
  // Adds the declarations in `text`: several, if any before the last fits on
  // one line.
  void AddBlocks(std::string_view text) {
    for (size_t start = 0; (start = text.find('\n', start)) != text.npos;) {
      const std::string_view rest = text.substr(++start);
      const bool is_enum = rest.starts_with("enum ");
      if (!is_enum && !rest.starts_with("struct ")) continue;
      const std::string name = Split(rest.substr(0, rest.find('{')), " ")[1];
      if (!IsInVendorHeader(name)) continue;
      Add("sizeof($0) == sizeof(ours::$0)", name);
      Add("alignof($0) == alignof(ours::$0)", name);
      const std::string_view body = rest.substr(rest.find('{') + 1);
      if (is_enum) {
        for (const auto& line : Split(body.substr(0, body.find('}')), ",")) {
          AddEnumerator(Split(line, " \n")[0]);
        }
      } else {
        for (const auto& line : Split(body, ";")) AddField(name, line);
      }
    }
  }

  void AddEnumerator(const std::string& name) {
    if (IsInVendorHeader(name)) Add("uint32_t{$0} == uint32_t{ours::$0}", name);
  }

  // `line` is such as "char name[256] = {}".
  void AddField(const std::string& owner, std::string_view line) {
    const std::vector<std::string> sides = Split(line, "=");
    std::vector<std::string> words = Split(sides[0], " \n");
    const std::string declarator = words.back();
    const std::string field = Split(declarator, "[")[0];
    words.back() = declarator.substr(field.size());
    Add("offsetof($0, $1) == offsetof(ours::$0, $1)", owner, field);
    Add("std::is_same_v<decltype($0::$1), $2>", owner, field,
        absl::StrJoin(words, " "));
    if (field == "stype") {
      const std::string stem = owner.substr(3, owner.size() - 5);
      Add("std::string_view(\"$0\").starts_with(\"ZE_STRUCTURE_TYPE_$1\")",
          absl::StripAsciiWhitespace(sides[1]), absl::AsciiStrToUpper(stem));
    }
  }

  bool IsInVendorHeader(const std::string& name) {
    ++declarations_;
    if (vendor_names_.contains(name)) return true;
    uncovered_.push_back(name);
    return false;
  }

  template <typename... Args>
  void Add(std::string_view format, const Args&... args) {
    absl::StrAppend(&source_, "static_assert(",
                    absl::Substitute(format, args...), ");\n");
  }

  std::set<std::string> vendor_names_;
  std::string source_;
  std::vector<std::string> uncovered_;
  int declarations_ = 0;
};

class LayoutTest : public testing::Test {
 protected:
  void SetUp() override {
    if (header_.empty()) {
      GTEST_SKIP() << "no " << path_ << "; install Debian's libze-dev";
    }
    std::string types;
    ASSERT_TRUE(RunCompiler("-E -P backends/level_zero/ze_types.h", types))
        << types;
    assertions_.AddTypes(types);
#define ACCEL_ZE_ADD(name, ...) assertions_.AddFunction(#name, #__VA_ARGS__);
    ACCEL_ZE_REQUIRED_FUNCTIONS(ACCEL_ZE_ADD)
    ACCEL_ZE_OPTIONAL_FUNCTIONS(ACCEL_ZE_ADD)
#undef ACCEL_ZE_ADD
  }

  const char* const path_override_ = std::getenv("ZE_API_HEADER");
  const std::string path_ = path_override_ != nullptr
                                ? path_override_
                                : "/usr/include/level_zero/ze_api.h";
  const std::string header_ = ReadFile(path_);
  Assertions assertions_{header_};
};

TEST_F(LayoutTest, DeclarationsMatchVendorHeader) {
  const std::string path = testing::TempDir() + "assertions.cc";
  std::ofstream(path) << "#include <string_view>\n"
                         "#include <type_traits>\n"
                         "#include \"backends/level_zero/ze_types.h\"\n"
                      << "#include \"" << path_ << "\"\n"
                      << "namespace ours = accel::level_zero;\n"
                      << assertions_.source();
  std::string errors;
  EXPECT_TRUE(RunCompiler("-fsyntax-only " + path, errors)) << errors;
  std::printf("%d names declared, %zu not in %s\n", assertions_.declarations(),
              assertions_.uncovered().size(), path_.c_str());
  EXPECT_NE(assertions_.source().find("offsetof(ze_module_desc_t, pConstants)"),
            std::string::npos);
}

TEST_F(LayoutTest, VendorHeaderHasEveryDeclaration) {
  if (absl::StrContains(header_, "ZE_API_VERSION_1_17")) {
    EXPECT_THAT(assertions_.uncovered(), testing::IsEmpty());
  } else {
    EXPECT_THAT(assertions_.uncovered(), testing::IsSubsetOf(kNewerNames));
  }
}

}  // namespace
}  // namespace accel::level_zero
