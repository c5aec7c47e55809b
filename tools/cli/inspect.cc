#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "accel/compiler/files.h"
#include "accel/image/bundle.h"
#include "accel/image/compressed_bundle.h"
#include "accel/image/cpp_name.h"
#include "accel/image/cubin.h"
#include "accel/image/kernel_names.h"
#include "accel/image/metadata.h"
#include "backends/hip/code_object.h"
#include "backends/hip/warp_size.h"
#include "tools/cli/commands.h"
#include "tools/cli/json_output.h"
#include "tools/or_throw.h"

namespace accel::cli {
namespace {

// Of every target but AMD's gfx9.
constexpr int kDefaultWarpSize = 32;

Json ToJson(const ParameterMetadata& parameter) {
  Json json = {{"name", parameter.name},
               {"type_name", parameter.type_name},
               {"kind", GetValueKindName(parameter.kind)}};
  if (parameter.size != 0) json["size"] = parameter.size;
  if (parameter.kind == ACCEL_VALUE_POINTER) {
    json["may_read"] = parameter.may_read;
    json["may_write"] = parameter.may_write;
    json["may_escape"] = parameter.may_escape;
  }
  return json;
}

// Omits the fields that are unknown.
Json DescribeKernel(const std::string& symbol, const ModuleMetadata& metadata) {
  Json kernel = {{"name", GetSourceName(symbol, metadata)}};
  if (const auto parameters = FindParameters(symbol, metadata)) {
    Json& list = kernel["parameters"] = Json::array();
    for (const ParameterMetadata& parameter : *parameters) {
      list.push_back(ToJson(parameter));
    }
  }
  kernel["warp_size"] = kDefaultWarpSize;
  const auto recorded = metadata.kernels.find(symbol);
  if (recorded != metadata.kernels.end() &&
      recorded->second.static_shared_memory >= 0) {
    kernel["static_shared_memory"] = recorded->second.static_shared_memory;
  }
  return kernel;
}

// Adds what the machine code in `image` records to `kernels`, whose keys are
// symbols. A portable image gets its registers only from a driver.
void AddResourceUsage(std::string_view image, Json& kernels) {
  if (const auto functions = ReadCubinFunctions(image); functions.ok()) {
    for (const auto& [symbol, function] : *functions) {
      if (!kernels.contains(symbol)) continue;
      kernels[symbol].update({{"register_count", function.register_count},
                              {"spill_memory", function.stack_size}});
    }
  } else if (const auto object = hip::ParseCodeObject(image); object.ok()) {
    auto warp_sizes = OrThrow(hip::ReadWarpSizes(image));
    for (const hip::CodeObject::Kernel& kernel : object->kernels) {
      if (!kernels.contains(kernel.name)) continue;
      kernels[kernel.name].update(
          {{"warp_size", warp_sizes[kernel.name]},
           {"static_shared_memory", kernel.static_shared_memory},
           {"register_count", kernel.register_count},
           {"spill_memory", kernel.spill_memory}});
    }
  }
}

Json ToJson(const BundleEntry& entry) {
  Json image = {{"target", entry.target}, {"size", entry.image.size()}};
  const auto symbols = ListKernels(entry.image);
  const auto metadata = ParseMetadata(entry.metadata);
  if (!symbols.ok() || !metadata.ok()) {
    image["error"] =
        (symbols.ok() ? metadata.status() : symbols.status()).message();
    return image;
  }
  Json kernels = Json::object();
  for (const std::string& symbol : *symbols) {
    kernels[symbol] = DescribeKernel(symbol, *metadata);
  }
  AddResourceUsage(entry.image, kernels);
  Json variables = Json::object();
  for (const auto& [symbol, variable] : metadata->variables) {
    variables[symbol] = {{"name", GetSourceName(symbol, *metadata)},
                         {"size", variable.size}};
  }
  image.update({{"kernels", *symbols},
                {"kernel_info", kernels},
                {"variable_info", variables}});
  return image;
}

std::string GetEscapedText(const Json& value) {
  return absl::Utf8SafeCHexEscape(value.get<std::string>());
}

std::string FormatKernel(const Json& kernel) {
  std::string text = GetEscapedText(kernel["name"]);
  if (kernel.contains("parameters")) {
    std::vector<std::string> declarations;
    for (const Json& parameter : kernel["parameters"]) {
      const std::string name = GetEscapedText(parameter["name"]);
      declarations.push_back(
          absl::StrCat(GetEscapedText(parameter["type_name"]),
                       name.empty() ? "" : " ", name));
    }
    absl::StrAppend(&text, "(", absl::StrJoin(declarations, ", "), ")");
  }
  std::vector<std::string> resources;
  const auto add = [&](const char* key, std::string_view unit) {
    if (!kernel.contains(key)) return;
    resources.push_back(absl::StrCat(kernel[key].get<size_t>(), " ", unit));
  };
  add("register_count", "registers");
  add("spill_memory", "bytes spilled");
  add("static_shared_memory", "bytes of shared memory");
  add("warp_size", "threads per warp");
  return absl::StrCat(text, ": ", absl::StrJoin(resources, ", "));
}

void PrintImage(const Json& image) {
  absl::PrintF("%-36s %9d bytes\n", image["target"].get<std::string>(),
               image["size"].get<size_t>());
  if (image.contains("error")) {
    absl::PrintF("  %s\n", GetEscapedText(image["error"]));
    return;
  }
  for (const Json& kernel : image["kernel_info"]) {
    absl::PrintF("  %s\n", FormatKernel(kernel));
  }
  for (const Json& variable : image["variable_info"]) {
    absl::PrintF("  %s: a variable of %d bytes\n",
                 GetEscapedText(variable["name"]),
                 variable["size"].get<size_t>());
  }
}

}  // namespace

int RunInspect(const InspectOptions& options) {
  const std::string bytes = OrThrow(compiler::ReadFile(options.bundle));
  const DecompressedBundle decompressed = OrThrow(DecompressBundle(bytes));
  const Bundle bundle = OrThrow(ParseBundle(decompressed.bytes));
  Json images = Json::array();
  for (const BundleEntry& entry : bundle.entries) {
    images.push_back(ToJson(entry));
  }
  if (options.json) {
    PrintJson({{"version", bundle.version},
               {"has_source", !bundle.source.empty()},
               {"images", images}});
    return 0;
  }
  if (bundle.version == 0) {
    absl::PrintF("An offload bundle of another tool\n");
  } else {
    absl::PrintF("An accel bundle of format version %d%s\n", bundle.version,
                 bundle.source.empty() ? "" : ", with its source");
  }
  for (const Json& image : images) PrintImage(image);
  return 0;
}

}  // namespace accel::cli
