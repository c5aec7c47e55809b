// Modules and launches.

#include <elf.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <list>
#include <span>
#include <string_view>

#include "accel/image/elf.h"
#include "tests/cuda/strict/driver.h"
#include "tests/fake_gpu/host_module.h"

namespace accel::fake_gpu {
namespace {

// Of every kernel.
constexpr int kRegisterCount = 32;

constexpr int kMaxClusterBlocks = 8;
// The compute units among which a cluster is scheduled.
constexpr int kComputeUnitsPerGroup = 3;

// Returns the architecture that `image`, a cubin or PTX, was compiled for.
int GetTargetCapability(const char* image) {
  if (!IsElf({image, SELFMAG})) {
    constexpr std::string_view kDirective = ".target sm_";
    const char* const directive = std::strstr(image, kDirective.data());
    if (directive == nullptr) return 0;
    return std::strtol(directive + kDirective.size(), nullptr, 10);
  }
  Elf64_Ehdr header;
  std::memcpy(&header, image, sizeof(header));
  // Version 8 of the ABI has moved the architecture to the second byte.
  const int shift = header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0;
  return header.e_flags >> shift & 0xFF;
}

struct Module;

struct Function {
  Module* module;
  const HostKernel* kernel;
  std::atomic<size_t> max_dynamic_shared_memory =
      kDefaultSharedMemory - kernel->info.static_shared_memory;
};

struct Module {
  explicit Module(std::string_view image)
      : target_capability(GetTargetCapability(image.data())),
        host_module(image) {}

  const Context* const context = GetCurrentContext();
  const int target_capability;
  HostModule host_module;
  std::list<Function> functions;
};

Function& GetFunction(CUfunction handle) {
  Function& function = *reinterpret_cast<Function*>(handle);
  Handles<Module>::Get(function.module);
  return function;
}

// Returns the start of `image`, a cubin or PTX, or nothing if it cannot run on
// the current device.
std::string_view ReadImage(const char* image) {
  if (!IsElf({image, SELFMAG})) return image;
  Elf64_Ehdr header;
  std::memcpy(&header, image, sizeof(header));
  if (std::getenv("FAKE_GPU_REJECTS_CUBINS") != nullptr) return {};
  const int target_capability = GetTargetCapability(image);
  const int capability = GetComputeCapability(GetCurrentDevice());
  if (target_capability > capability ||
      target_capability / 10 != capability / 10) {
    return {};
  }
  return {image, header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr)};
}

CUresult LoadFunction(CUfunction function) {
  RETURN_IF_FAILED(BeginCall("cuFuncLoad"));
  GetFunction(function);
  return CheckCurrentContext();
}

CUresult GetParameter(CUfunction function, size_t index, size_t* offset,
                      size_t* size) {
  RETURN_IF_FAILED(BeginCall("cuFuncGetParamInfo"));
  const auto sizes = GetFunction(function).kernel->parameter_sizes();
  RETURN_IF_FAILED(Validate(index < sizes.size()));
  *offset = 0;  // Host kernels have no parameter buffer.
  *size = sizes[index];
  return kSuccess;
}

int CountResidentBlocks(const Function& function, size_t block_threads,
                        size_t shared_memory) {
  if (shared_memory > function.max_dynamic_shared_memory) return 0;
  return function.kernel->CountResidentBlocks(block_threads, shared_memory);
}

int CountResidentClusters(const Function& function,
                          const accel_launch_config& config,
                          accel_dim3 cluster) {
  const auto [x, y, z] = config.block;
  return kComputeUnitsPerGroup *
         CountResidentBlocks(function, x * y * z, config.shared_memory) /
         (cluster.x * cluster.y * cluster.z);
}

accel_launch_config ReadConfig(const CUlaunchConfig& config) {
  return {{config.gridDimX, config.gridDimY, config.gridDimZ},
          {config.blockDimX, config.blockDimY, config.blockDimZ},
          config.sharedMemBytes};
}

accel_launch_attributes ReadAttributes(const CUlaunchConfig& config) {
  accel_launch_attributes attributes;
  for (const CUlaunchAttribute& attribute :
       std::span(config.attrs, config.numAttrs)) {
    const CUlaunchAttributeValue& value = attribute.value;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
      attributes.cluster = std::bit_cast<accel_dim3>(value.clusterDim);
    } else if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
      attributes.cooperative = value.cooperative != 0;
    } else {
      Require(
          attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
          "the fake driver knows each launch attribute");
      attributes.dependent = value.programmaticStreamSerializationAllowed != 0;
    }
  }
  return attributes;
}

}  // namespace

Result CheckLaunchAttributes(CUfunction handle,
                             const accel_launch_config& config,
                             const accel_launch_attributes& attributes) {
  const Function& function = GetFunction(handle);
  const accel_dim3 grid = config.grid;
  const auto [x, y, z] = attributes.cluster;
  const int cluster_blocks = x * y * z;
  if (cluster_blocks == 0 || cluster_blocks > kMaxClusterBlocks ||
      grid.x % x != 0 || grid.y % y != 0 || grid.z % z != 0) {
    return kInvalidClusterSize;
  }
  Require(function.module->target_capability >= 90 ||
              (cluster_blocks == 1 && !attributes.dependent),
          "only code for sm_90 has a cluster or starts early: older code sees "
          "one block, and never waits");
  if (attributes.dependent) {
    // Lets a test observe the attribute.
    RETURN_IF_FAILED(BeginCall("programmatic dependency"));
  }
  if (!attributes.cooperative) return kSuccess;
  const bool is_resident =
      cluster_blocks == 1
          ? function.kernel->IsResident(config)
          : static_cast<int>(grid.x * grid.y * grid.z) / cluster_blocks <=
                CountResidentClusters(function, config, attributes.cluster);
  return is_resident ? kSuccess : kCooperativeLaunchTooLarge;
}

Command MakeKernelLaunch(CUfunction handle, const accel_launch_config& config,
                         void** arguments, bool cooperative) {
  const Function& function = GetFunction(handle);
  const auto [grid, block, shared_memory] = config;
  if (function.module->context != GetCurrentContext() ||
      std::min({grid.x, grid.y, grid.z, block.x, block.y, block.z}) == 0 ||
      block.x * block.y * block.z > function.kernel->info.max_block_threads ||
      shared_memory > function.max_dynamic_shared_memory) {
    return nullptr;
  }
  return MakeLaunch(Handles<Module>::Get(function.module), *function.kernel,
                    config, arguments, cooperative);
}

// NOLINTBEGIN(*-identifier-naming,*-internal-linkage,*-parameter-name)
extern "C" {

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned,
                            CUjit_option*, void**) {
  BEGIN_UNSAFE_CALL();
  const std::string_view bytes = ReadImage(static_cast<const char*>(image));
  if (bytes.empty()) return kNoBinaryForGpu;
  return Handles<Module>::Create(module, bytes);
}

CUresult cuModuleUnload(CUmodule module) {
  BEGIN_UNSAFE_CALL();
  if (Handles<Module>::Get(module)->context != GetCurrentContext()) {
    return kInvalidContext;
  }
  RETURN_IF_FAILED(SynchronizeDevice(GetCurrentDevice()));
  return Handles<Module>::Destroy(module);
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule handle,
                             const char* name) {
  BEGIN_CONTEXT_CALL();
  const auto module = Handles<Module>::Get(handle);
  if (module->context != GetCurrentContext()) return kInvalidContext;
  const HostKernel* const kernel = module->host_module.FindKernel(name);
  if (kernel == nullptr) return kNotFound;
  *function = reinterpret_cast<CUfunction>(
      &module->functions.emplace_back(module.get(), kernel));
  return kSuccess;
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr* data, size_t* size, CUmodule handle,
                              const char* name) {
  BEGIN_CONTEXT_CALL();
  const auto module = Handles<Module>::Get(handle);
  if (module->context != GetCurrentContext()) return kInvalidContext;
  const std::span<std::byte> bytes =
      module->host_module.FindVariable(name, GetCurrentDevice());
  if (bytes.empty()) return kNotFound;
  *data = std::bit_cast<CUdeviceptr>(bytes.data());
  *size = bytes.size();
  return kSuccess;
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute,
                            CUfunction handle) {
  BEGIN_CONTEXT_CALL();
  const Function& function = GetFunction(handle);
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      *value = function.kernel->info.max_block_threads;
      return kSuccess;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
      *value = function.kernel->info.static_shared_memory;
      return kSuccess;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      *value = function.max_dynamic_shared_memory;
      return kSuccess;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
      *value = function.module->target_capability;
      return kSuccess;
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
      *value = kRegisterCount;
      return kSuccess;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
      *value = 0;
      return kSuccess;
    default:
      ReportViolation("the fake driver knows each function attribute");
  }
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute,
                            int value) {
  BEGIN_CONTEXT_CALL();
  Function& function = GetFunction(handle);
  RETURN_IF_FAILED(Validate(
      attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES &&
      value >= 0 &&
      value + function.kernel->info.static_shared_memory <= kSharedMemorySize));
  function.max_dynamic_shared_memory = value;
  return kSuccess;
}

EXPORT_IF(GetDriverVersion() >= 12040, cuFuncLoad, LoadFunction);
EXPORT_IF(GetDriverVersion() >= 12040, cuFuncGetParamInfo, GetParameter);

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* count,
                                                     CUfunction function,
                                                     int block_threads,
                                                     size_t shared_memory) {
  BEGIN_CONTEXT_CALL();
  RETURN_IF_FAILED(Validate(block_threads > 0));
  *count =
      CountResidentBlocks(GetFunction(function), block_threads, shared_memory);
  return kSuccess;
}

CUresult cuOccupancyMaxActiveClusters(int* count, CUfunction function,
                                      const CUlaunchConfig* native) {
  BEGIN_CONTEXT_CALL();
  RETURN_IF_FAILED(Validate(native->numAttrs != 0));
  const accel_launch_config config = ReadConfig(*native);
  const accel_dim3 cluster = ReadAttributes(*native).cluster;
  RETURN_IF_FAILED(
      CheckLaunchAttributes(function, config, {.cluster = cluster}));
  *count = CountResidentClusters(GetFunction(function), config, cluster);
  return kSuccess;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* native, CUfunction function,
                          void** arguments, void** extra) {
  BEGIN_STREAM_CALL(native->hStream);
  Require(extra == nullptr, "the fake driver takes no `extra`");
  const accel_launch_config config = ReadConfig(*native);
  const accel_launch_attributes attributes = ReadAttributes(*native);
  RETURN_IF_FAILED(CheckLaunchAttributes(function, config, attributes));
  return Submit(native->hStream, MakeKernelLaunch(function, config, arguments,
                                                  attributes.cooperative));
}

}  // extern "C"
// NOLINTEND(*-identifier-naming,*-internal-linkage,*-parameter-name)

}  // namespace accel::fake_gpu
