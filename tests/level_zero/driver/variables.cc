#include "tests/level_zero/driver/variables.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "accel/image/spirv/spirv.h"
#include "tests/level_zero/driver/executor.h"
#include "tests/level_zero/driver/state.h"

namespace accel::level_zero::fake_driver {
namespace {

using Words = std::vector<uint32_t>;

// Numbers from the SPIR-V specification.
constexpr size_t kIdBoundIndex = 3;
constexpr size_t kHeaderWords = 5;
constexpr uint32_t kExecutionModelKernel = 6;
constexpr uint32_t kStorageCrossWorkgroup = 5;

enum Opcode : uint16_t {
  kOpEntryPoint = 15,
  kOpTypeVoid = 19,
  kOpTypePointer = 32,
  kOpTypeFunction = 33,
  kOpFunction = 54,
  kOpFunctionParameter = 55,
  kOpFunctionEnd = 56,
  kOpStore = 62,
  kOpLabel = 248,
  kOpReturn = 253,
};

std::string GetAddressKernelName(const std::string& variable) {
  return "address_of_" + variable;
}

Words ToWords(const std::string& bytes, size_t count) {
  Words words(count);
  std::memcpy(words.data(), bytes.data(), bytes.size());
  return words;
}

// Returns the index in `module` of the first instruction with `opcode`.
size_t FindInstruction(const Words& module, Opcode opcode) {
  size_t index = kHeaderWords;
  while ((module.at(index) & 0xFFFF) != opcode) index += module[index] >> 16;
  return index;
}

void Append(Words& section, Opcode opcode, const Words& operands) {
  section.push_back((operands.size() + 1) << 16 | opcode);
  section.append_range(operands);
}

// Adds `void kernel(T** out) { *out = &variable; }` to `module`.
void AddAddressKernel(const std::string& kernel, const SpirvVariable& variable,
                      Words& module) {
  const auto create_id = [&] { return module[kIdBoundIndex]++; };
  const uint32_t void_type = module[FindInstruction(module, kOpTypeVoid) + 1];
  const uint32_t out_type = create_id();
  const uint32_t function_type = create_id();
  const uint32_t function = create_id();
  const uint32_t out = create_id();

  Words operands = ToWords(kernel, kernel.size() / 4 + 1);
  operands.insert(operands.begin(), {kExecutionModelKernel, function});
  Words entry_point;
  Append(entry_point, kOpEntryPoint, operands);
  module.insert_range(module.begin() + FindInstruction(module, kOpEntryPoint),
                      entry_point);

  Words types;
  Append(types, kOpTypePointer,
         {out_type, kStorageCrossWorkgroup, variable.type_id});
  Append(types, kOpTypeFunction, {function_type, void_type, out_type});
  module.insert_range(module.begin() + FindInstruction(module, kOpFunction),
                      types);

  Append(module, kOpFunction, {void_type, function, 0, function_type});
  Append(module, kOpFunctionParameter, {out_type, out});
  Append(module, kOpLabel, {create_id()});
  Append(module, kOpStore, {out, variable.id});
  Append(module, kOpReturn, {});
  Append(module, kOpFunctionEnd, {});
}

}  // namespace

void AddAddressKernels(const SpirvModule& module, Program& program) {
  if (module.variables.empty()) return;
  Words words = ToWords(program.spirv, program.spirv.size() / 4);
  for (const auto& [name, variable] : module.variables) {
    AddAddressKernel(GetAddressKernelName(name), variable, words);
  }
  // Makes each load a different program, with its own variables. PoCL shares
  // compiled kernels between identical programs, although each of their builds
  // may order the variables differently.
  static std::atomic<uint32_t> load_count = 0;
  words[kIdBoundIndex] += ++load_count;
  program.spirv.assign(reinterpret_cast<const char*>(words.data()),
                       words.size() * 4);
}

void* FindVariableAddress(std::shared_ptr<const Program> program,
                          const std::string& name) {
  void* address = nullptr;
  void** const out = &address;
  Execute({.program = std::move(program),
           .kernel = GetAddressKernelName(name),
           .arguments = {{SpirvParameter::Kind::kPointer, sizeof(out),
                          std::string(reinterpret_cast<const char*>(&out),
                                      sizeof(out))}},
           .group_size = {1, 1, 1},
           .global_size = {1, 1, 1}});
  Require(address != nullptr, "OpenCL gives a variable no address");
  return address;
}

}  // namespace accel::level_zero::fake_driver
