#include "tests/hip/hsa/executables.h"

#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "accel/image/kernel_names.h"
#include "backends/hip/code_object.h"
#include "tests/fake_gpu/machine.h"
#include "tests/hip/hsa/agents.h"
#include "tests/hip/hsa/blit_kernels.h"
#include "tests/hip/hsa/handle.h"
#include "tests/hip/program.h"

namespace accel::fake_gpu {
namespace {

// A variable, or a kernel, for which it also serves as the kernel object.
struct Symbol {
  // Requires a variable.
  std::span<std::byte> GetBytes() const {
    const std::span<std::byte> bytes = program->FindVariable(name, device);
    Require(!bytes.empty(), "a variable has a host variable of the same name");
    return bytes;
  }

  Program* program;
  std::string name;
  int device;
  // Null for a variable.
  const hip::CodeObject::Kernel* metadata = nullptr;
};

struct Executable {
  std::optional<Program> program;
  // A kernel has the name of its descriptor.
  std::map<std::string, Symbol> symbols;
};

uint32_t GetBlockCount(uint32_t threads, uint32_t block) {
  Require(threads % block == 0, "a dispatch is of whole blocks");
  return threads / block;
}

}  // namespace

void RunKernel(const hsa_kernel_dispatch_packet_t& dispatch,
               accel_native_stream stream) {
  const auto& [program, name, device, metadata] =
      *std::bit_cast<const Symbol*>(dispatch.kernel_object);
  std::vector<const void*> arguments;
  arguments.reserve(metadata->parameters.size());
  for (const hip::CodeObject::Parameter& parameter : metadata->parameters) {
    arguments.push_back(static_cast<std::byte*>(dispatch.kernarg_address) +
                        parameter.offset);
  }
  if (IsBlitKernel(metadata->name)) {
    RunBlitKernel(metadata->name, arguments);
    return;
  }
  Require(dispatch.group_segment_size >= metadata->static_shared_memory &&
              dispatch.group_segment_size <= kSharedMemorySize,
          "a block's shared memory fits the compute unit");
  program->GetHostKernel(*metadata).Launch(
      stream,
      {.grid = {GetBlockCount(dispatch.grid_size_x, dispatch.workgroup_size_x),
                GetBlockCount(dispatch.grid_size_y, dispatch.workgroup_size_y),
                GetBlockCount(dispatch.grid_size_z, dispatch.workgroup_size_z)},
       .block = {dispatch.workgroup_size_x, dispatch.workgroup_size_y,
                 dispatch.workgroup_size_z},
       .shared_memory =
           dispatch.group_segment_size - metadata->static_shared_memory},
      arguments.data());
  CheckOk(GetHostDevice().SynchronizeStream(stream));
}

extern "C" {

hsa_status_t hsa_code_object_reader_create_from_memory(
    const void* code_object, size_t size,
    hsa_code_object_reader_t* code_object_reader) {
  *code_object_reader = {ToHandle(
      new std::string_view(static_cast<const char*>(code_object), size))};
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_code_object_reader_destroy(
    hsa_code_object_reader_t code_object_reader) {
  delete &FromHandle<std::string_view>(code_object_reader);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_create_alt(hsa_profile_t,
                                       hsa_default_float_rounding_mode_t,
                                       const char*,
                                       hsa_executable_t* executable) {
  *executable = {ToHandle(new Executable)};
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_destroy(hsa_executable_t executable) {
  delete &FromHandle<Executable>(executable);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_load_agent_code_object(
    hsa_executable_t executable, hsa_agent_t agent,
    hsa_code_object_reader_t code_object_reader, const char*,
    hsa_loaded_code_object_t*) {
  auto& [program, symbols] = FromHandle<Executable>(executable);
  program.emplace(FromHandle<std::string_view>(code_object_reader));
  const int device = GetDeviceIndex(agent);
  for (const hip::CodeObject::Kernel& kernel : program->metadata().kernels) {
    const std::string name = kernel.name + ".kd";
    symbols[name] = {&*program, name, device, &kernel};
  }
  for (const std::string& name : ListVariables(program->image())) {
    symbols[name] = {&*program, name, device};
  }
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_freeze(hsa_executable_t, const char*) {
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_get_symbol_by_name(
    hsa_executable_t executable, const char* symbol_name, const hsa_agent_t*,
    hsa_executable_symbol_t* symbol) {
  const auto& symbols = FromHandle<Executable>(executable).symbols;
  const auto found = symbols.find(symbol_name);
  if (found == symbols.end()) return HSA_STATUS_ERROR_INVALID_SYMBOL_NAME;
  *symbol = {ToHandle(&found->second)};
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_iterate_symbols(
    hsa_executable_t executable,
    hsa_status_t (*callback)(hsa_executable_t, hsa_executable_symbol_t, void*),
    void* data) {
  for (const auto& [name, symbol] :
       FromHandle<Executable>(executable).symbols) {
    const hsa_status_t status = callback(executable, {ToHandle(&symbol)}, data);
    if (status != HSA_STATUS_SUCCESS) return status;
  }
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_symbol_get_info(
    hsa_executable_symbol_t executable_symbol,
    hsa_executable_symbol_info_t attribute, void* value) {
  const Symbol& symbol = FromHandle<Symbol>(executable_symbol);
  switch (attribute) {
    case HSA_EXECUTABLE_SYMBOL_INFO_TYPE:
      return WriteOutput<hsa_symbol_kind_t>(
          value, symbol.metadata == nullptr ? HSA_SYMBOL_KIND_VARIABLE
                                            : HSA_SYMBOL_KIND_KERNEL);
    case HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH:
      return WriteOutput<uint32_t>(value, symbol.name.size());
    case HSA_EXECUTABLE_SYMBOL_INFO_NAME:
      symbol.name.copy(static_cast<char*>(value), symbol.name.size());
      return HSA_STATUS_SUCCESS;
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_IS_CONST:
      return WriteOutput<bool>(value, false);
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS:
      return WriteOutput<uint64_t>(value, ToHandle(symbol.GetBytes().data()));
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE:
      return WriteOutput<uint32_t>(value, symbol.GetBytes().size());
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT:
      return WriteOutput<uint64_t>(value, executable_symbol.handle);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK:
      return WriteOutput<bool>(value, false);
    default:
      ReportViolation("the fake knows each symbol attribute");
  }
}

}  // extern "C"

}  // namespace accel::fake_gpu
