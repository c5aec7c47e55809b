#include "accel/compiler/signature_probe.h"

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/strip.h"
#include "absl/strings/substitute.h"
#include "accel/image/cpp_name.h"
#include "accel/image/kernel_names.h"
#include "accel/image/metadata.h"

namespace accel::compiler {
namespace {

constexpr std::string_view kProbePrefix = "__accel_probe_";

std::vector<std::string> ListKernelsOrNone(std::string_view image) {
  return ListKernels(image).value_or(std::vector<std::string>());
}

}  // namespace

std::string FormatSignatureProbes(std::string_view image) {
  std::string text;
  for (const std::string& symbol : ListKernelsOrNone(image)) {
    if (symbol.starts_with("_Z")) continue;
    absl::SubstituteAndAppend(
        &text,
        "template <class> __global__ void $0$1() {}\n"
        "template __global__ void $0$1<decltype($1)>();\n",
        kProbePrefix, symbol);
  }
  return text;
}

std::string ReadSignatureProbes(std::string_view probed_image) {
  ModuleMetadata metadata;
  for (const std::string& probe : ListKernelsOrNone(probed_image)) {
    // Such as "__accel_probe_scale<void (float*, int)>".
    const std::string probe_name = GetSourceName(probe);
    std::string_view text = probe_name;
    if (!absl::ConsumePrefix(&text, kProbePrefix)) continue;
    const std::string symbol(text.substr(0, text.find('<')));
    if (auto parameters =
            ParseCppName(text.substr(symbol.size() + 1)).parameters) {
      metadata.kernels[symbol] = {.name = symbol,
                                  .parameters = *std::move(parameters)};
    }
  }
  return SerializeMetadata(metadata);
}

}  // namespace accel::compiler
