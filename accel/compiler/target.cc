#include "accel/compiler/target.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace accel::compiler {
namespace {

std::string_view Prefix(Family family) {
  switch (family) {
    case Family::kNvidia:
      return "nvptx64-nvidia-cuda--";
    case Family::kAmd:
      return "amdgcn-amd-amdhsa--";
    case Family::kSpirv:
      return "spirv64-unknown-unknown--";
    case Family::kCpu:
      return "x86_64-unknown-linux-gnu--";
  }
  return "";
}

// `prefix`, a digit, and then letters, digits and `others`.
bool IsNumbered(std::string_view name, std::string_view prefix,
                std::string_view others = "") {
  return absl::ConsumePrefix(&name, prefix) && !name.empty() &&
         absl::ascii_isdigit(name[0]) && std::ranges::all_of(name, [&](char c) {
           return absl::ascii_isalnum(c) || others.contains(c);
         });
}

bool IsProcessor(Family family, std::string_view name) {
  switch (family) {
    case Family::kNvidia:
      return IsNumbered(name, "sm_") || IsNumbered(name, "compute_");
    case Family::kAmd:
      return IsNumbered(name, "gfx", ":+-");
    case Family::kSpirv:
      return name.empty() || name == GetXmxTarget().processor;
    case Family::kCpu:
      return name.empty() || name == "x86-64-v2" || name == "x86-64-v3" ||
             name == "x86-64-v4";
  }
  return false;
}

}  // namespace

std::string Target::Name() const {
  return absl::StrCat(Prefix(family), processor);
}

std::string_view Target::GetFamilyName() const {
  switch (family) {
    case Family::kNvidia:
      return "nvidia";
    case Family::kAmd:
      return "amd";
    case Family::kSpirv:
      return "spirv";
    case Family::kCpu:
      break;
  }
  return "cpu";
}

std::string Target::GetCodeObjectFlag() const {
  return absl::StrCat("-mcode-object-version=", GetCodeObjectVersion());
}

std::string Target::GetNvidiaProcessor() const {
  return "sm" + processor.substr(processor.find('_'));
}

std::string Target::GetPtxVersion() const {
  const int64_t number =
      std::strtol(&processor[processor.find('_') + 1], nullptr, 10);
  if (number <= 90) return "80";
  return number == 110 ? "90" : "88";
}

absl::StatusOr<Target> ParseTarget(std::string_view name) {
  if (name == "spirv") return Target{Family::kSpirv, ""};
  if (name == "x86-64") return Target{Family::kCpu, ""};
  for (const Family family :
       {Family::kNvidia, Family::kAmd, Family::kSpirv, Family::kCpu}) {
    const std::string_view processor = absl::StripPrefix(name, Prefix(family));
    if (!name.empty() && IsProcessor(family, processor)) {
      return Target{family, std::string(processor)};
    }
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "unknown target \"", name,
      "\"; targets look like sm_90, compute_75, gfx942, spirv, x86-64 and "
      "x86-64-v3"));
}

std::vector<Target> DefaultTargets() {
  std::vector<Target> targets;
  for (const char* name :
       {"sm_80", "sm_90", "sm_100", "sm_120", "compute_75"}) {
    targets.push_back({Family::kNvidia, name});
  }
  // HIP loads generic targets only from 6.4 on, so they do not replace the
  // targets of the most common GPUs.
  for (const char* name :
       {"gfx90a", "gfx942", "gfx950", "gfx1030", "gfx10-3-generic", "gfx1100",
        "gfx1101", "gfx1151", "gfx11-generic", "gfx1200", "gfx1201"}) {
    targets.push_back({Family::kAmd, name});
  }
  targets.push_back({Family::kSpirv, ""});
  targets.push_back({Family::kCpu, ""});
  targets.push_back({Family::kCpu, "x86-64-v3"});
  return targets;
}

std::vector<Target> ListFallbackTargets() {
  return {{Family::kNvidia, "compute_80"}, {Family::kNvidia, "compute_90"}};
}

}  // namespace accel::compiler
