#include "accel/compiler/flags.h"

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "accel/support/status.h"

namespace accel::compiler {
namespace {

// The spellings of a flag, without their one or two leading dashes.
using Names = std::initializer_list<std::string_view>;

class Parser {
 public:
  explicit Parser(std::span<const std::string> flags) : rest_(flags) {}

  absl::StatusOr<BuildOptions> Parse() && {
    while (!rest_.empty() && status_.ok()) {
      flag_ = TakeNext();
      if (!ParseCommonFlag() && !ParseNvidiaFlag() && !SkipHostFlag()) {
        options_.compiler_flags.emplace_back(flag_);
      }
    }
    ACCEL_RETURN_IF_ERROR(status_);
    return std::move(options_);
  }

 private:
  bool ParseCommonFlag() {
    if (flag_.starts_with("-D") || flag_.starts_with("-U")) {
      options_.macro_flags.emplace_back(flag_);
    } else if (Matches({"O0", "O1", "O2", "O3"})) {
      options_.optimization_level = flag_.back() - '0';
    } else if (Matches({"use_fast_math", "ffast-math"})) {
      options_.fast_math = true;
    } else if (Matches({"g", "G", "device-debug", "lineinfo",
                        "generate-line-info"})) {
      options_.debug_info = true;
    } else if (Matches({"checked"})) {
      options_.checked = true;
    } else if (const auto standard = TakeValue({"std"})) {
      options_.standard = *standard;
    } else if (const auto mode = TakeValue({"ffp-contract"})) {
      options_.contract = mode != "off";
    } else if (const auto is_on = TakeValue({"fmad"})) {
      if (!absl::SimpleAtob(*is_on, &options_.contract)) {
        Reject(*is_on, "true or false");
      }
    } else {
      return false;
    }
    return true;
  }

  bool ParseNvidiaFlag() {
    if (const auto name = TakeValue(
            {"arch", "gpu-architecture", "gencode", "generate-code"})) {
      SetCudaArchitecture(*name);
    } else if (const auto count = TakeValue({"maxrregcount"})) {
      options_.nvrtc_flags.push_back(absl::StrCat("--maxrregcount=", *count));
      options_.ptxas_flags.push_back(options_.nvrtc_flags.back());
    } else if (const auto list = TakeValue({"Xptxas", "ptxas-options"})) {
      for (const std::string_view flag : absl::StrSplit(*list, ',')) {
        options_.nvrtc_flags.push_back(absl::StrCat("--ptxas-options=", flag));
        options_.ptxas_flags.emplace_back(flag);
      }
    } else if (Matches({"extra-device-vectorization", "restrict"})) {
      options_.nvrtc_flags.emplace_back(flag_);
    } else {
      return std::ranges::any_of(
          Names{"ftz", "prec-div", "prec-sqrt", "diag-suppress"},
          [&](std::string_view name) {
            const auto value = TakeValue({name});
            if (!value.has_value()) return false;
            options_.nvrtc_flags.push_back(
                absl::StrCat("--", name, "=", *value));
            return true;
          });
    }
    return true;
  }

  // Skips a flag that concerns only host code, linking or nvcc's own limits.
  bool SkipHostFlag() {
    return Matches({"c", "dc", "m64", "fPIC", "pthread", "expt-extended-lambda",
                    "extended-lambda", "expt-relaxed-constexpr",
                    "forward-unknown-to-host-compiler",
                    "Wno-deprecated-gpu-targets"}) ||
           TakeValue({"Xcompiler", "compiler-options", "Xlinker", "Xcudafe",
                      "Xfatbin", "ccbin", "compiler-bindir", "code", "cudart",
                      "default-stream", "offload-arch", "rdc",
                      "relocatable-device-code", "threads", "x"})
               .has_value() ||
           flag_.starts_with("-l") || flag_.starts_with("-L");
  }

  // Takes the number in "sm_90", "sm_90a" or "arch=compute_90,code=sm_90".
  // "native" and "all" leave the default.
  void SetCudaArchitecture(std::string_view name) {
    const size_t underscore = name.find('_');
    if (underscore == name.npos) return;
    const std::string_view rest = name.substr(underscore + 1);
    int number = 0;
    if (absl::SimpleAtoi(rest.substr(0, rest.find_first_not_of("0123456789")),
                         &number) &&
        number < 1000) {
      options_.cuda_architecture = 10 * number;
    } else {
      Reject(name, "a name such as sm_90");
    }
  }

  // Returns the current flag without its dashes; empty if it has none.
  std::string_view GetName() const {
    std::string_view name = flag_;
    return absl::ConsumePrefix(&name, "-") ? absl::StripPrefix(name, "-") : "";
  }

  bool Matches(Names names) const {
    return std::ranges::contains(names, GetName());
  }

  // Returns the value of the current flag if it has one of `names`. The value
  // follows "=", or is the next argument.
  std::optional<std::string_view> TakeValue(Names names) {
    const std::string_view name = GetName();
    const size_t equals = name.find('=');
    if (!std::ranges::contains(names, name.substr(0, equals))) {
      return std::nullopt;
    }
    if (equals != name.npos) return name.substr(equals + 1);
    if (!rest_.empty()) return TakeNext();
    Reject("", "a value");
    return "";
  }

  std::string_view TakeNext() {
    const std::string_view next = rest_.front();
    rest_ = rest_.subspan(1);
    return next;
  }

  void Reject(std::string_view value, std::string_view expected) {
    status_.Update(MakeError(ACCEL_INVALID_ARGUMENT,
                             "the build flag %s has the value \"%s\"; expected "
                             "%s",
                             flag_.substr(0, flag_.find('=')), value,
                             expected));
  }

  std::span<const std::string> rest_;
  std::string_view flag_;
  BuildOptions options_;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<BuildOptions> ParseBuildOptions(
    std::span<const std::string> flags) {
  return Parser(flags).Parse();
}

}  // namespace accel::compiler
