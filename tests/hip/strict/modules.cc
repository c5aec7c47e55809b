// Modules and launches.

#include <elf.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "accel/image/elf.h"
#include "backends/hip/target.h"
#include "tests/fake_gpu/driver/handles.h"
#include "tests/hip/program.h"
#include "tests/hip/strict/runtime.h"

namespace accel::fake_gpu {
namespace {

// Returns `image` with the size that its header implies, as HIP computes it.
std::string_view GetImageFromHeader(const void* image) {
  const auto* bytes = static_cast<const char*>(image);
  Require(IsElf({bytes, SELFMAG}),
          "only code objects are loaded: HIP can abort on PTX");
  Elf64_Ehdr header;
  std::memcpy(&header, bytes, sizeof(header));
  return {bytes, header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr)};
}

struct Module;

struct Kernel {
  Module* module;
  const CodeObject::Kernel* metadata;
};

struct Module {
  explicit Module(std::string_view image)
      : caller_image(image), program(image) {
    for (const CodeObject::Kernel& kernel : program.metadata().kernels) {
      kernels.push_back({this, &kernel});
    }
  }

  void CheckImage() const {
    Require(caller_image == program.image(),
            "an image stays until it is unloaded: HIP keeps the pointer");
  }

  const int device = GetCurrentDevice();
  const std::string_view caller_image;
  Program program;
  std::vector<Kernel> kernels;
};

const Kernel& GetKernel(hipFunction_t function) {
  const Kernel& kernel = *reinterpret_cast<Kernel*>(function);
  Handles<Module>::Get(kernel.module);
  return kernel;
}

const HostKernel& GetHostKernel(hipFunction_t function) {
  const auto [module, metadata] = GetKernel(function);
  Require(module->device == GetCurrentDevice(),
          "occupancy is computed on the kernel's device: else HIP crashes");
  return module->program.GetHostKernel(*metadata);
}

// Whether the current GPU runs code for `target`.
bool CanRun(std::string_view target) {
  const bool loads_generic = GetRuntimeVersion() >= Version{6, 4};
  return hip::RankTarget(target, GetGpus()[GetCurrentDevice()].target,
                         loads_generic) != 0;
}

}  // namespace

Command MakeKernelLaunch(hipFunction_t function,
                         const accel_launch_config& config, void** arguments,
                         bool cooperative) {
  const auto [module, metadata] = GetKernel(function);
  const auto [grid, block, shared_memory] = config;
  for (const uint64_t threads :
       {uint64_t{grid.x} * block.x, uint64_t{grid.y} * block.y,
        uint64_t{grid.z} * block.z}) {
    Require(threads <= UINT32_MAX,
            "grid times block is below 2^32: HIP may run part of the grid");
  }
  Require(shared_memory + metadata->static_shared_memory <= kSharedMemorySize,
          "shared memory fits: HIP does not count the static part");
  GetProbe().launch_shared_memory = shared_memory;
  return [device = module->device,
          fits = block.x * block.y * block.z <= metadata->max_block_threads,
          launch = MakeLaunch(Handles<Module>::Get(module),
                              module->program.GetHostKernel(*metadata), config,
                              arguments, cooperative)](Stream& stream) {
    if (stream.context().device != device ||
        (GetRuntimeVersion() >= Version{7, 0} &&
         device != GetCurrentDevice())) {
      return kInvalidHandle;
    }
    return fits ? launch(stream) : kLaunchFailure;
  };
}

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage)
extern "C" {

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  BEGIN_CONTEXT_CALL();
  const std::string_view bytes = GetImageFromHeader(image);
  const auto object = ParseCodeObject(bytes);
  Require(object.ok(), "an image is whole: HIP follows its offsets unchecked");
  if (!CanRun(object->target)) return kNoBinaryForGpu;
  return Handles<Module>::Create(module, bytes);
}

hipError_t hipModuleUnload(hipModule_t module) {
  BEGIN_CONTEXT_CALL();
  Handles<Module>::Get(module)->CheckImage();
  RETURN_IF_FAILED(SynchronizeDevice(Handles<Module>::Get(module)->device));
  return Handles<Module>::Destroy(module);
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t handle,
                                const char* name) {
  BEGIN_CONTEXT_CALL();
  const auto module = Handles<Module>::Get(handle);
  module->CheckImage();
  Require(module->device == GetCurrentDevice(),
          "a kernel is looked up on its module's device: else HIP aborts");
  for (Kernel& kernel : module->kernels) {
    if (kernel.metadata->name != name) continue;
    *function = reinterpret_cast<hipFunction_t>(&kernel);
    return hipSuccess;
  }
  return kNotFound;
}

hipError_t hipModuleGetGlobal(void** data, size_t* size, hipModule_t handle,
                              const char* name) {
  BEGIN_CONTEXT_CALL();
  const auto module = Handles<Module>::Get(handle);
  Require(module->device == GetCurrentDevice(),
          "a variable is looked up on its module's device: else HIP aborts");
  const std::span<std::byte> bytes =
      module->program.FindVariable(name, module->device);
  if (bytes.empty()) return kNotFound;
  *data = bytes.data();
  *size = bytes.size();
  return hipSuccess;
}

hipError_t hipFuncGetAttribute(int* value, hipFunction_attribute attribute,
                               hipFunction_t function) {
  BEGIN_CONTEXT_CALL();
  const auto [module, metadata] = GetKernel(function);
  Require(module->device == GetCurrentDevice(),
          "a kernel is inspected on its module's device: else HIP crashes");
  *value = attribute == HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK
               ? metadata->max_block_threads
               : metadata->static_shared_memory;
  return hipSuccess;
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x,
                                 unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y,
                                 unsigned block_z, unsigned shared_memory,
                                 hipStream_t handle, void** parameters,
                                 void** extra) {
  BEGIN_CONTEXT_CALL();
  Require(extra == nullptr, "`extra` is not used: HIP mishandles its size");
  return GetStream(handle)->Submit(MakeKernelLaunch(
      function,
      {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_memory},
      parameters));
}

hipError_t hipModuleLaunchCooperativeKernel(
    hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
    unsigned block_x, unsigned block_y, unsigned block_z,
    unsigned shared_memory, hipStream_t handle, void** parameters) {
  BEGIN_CONTEXT_CALL();
  const accel_launch_config config = {
      {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_memory};
  if (!GetHostKernel(function).IsResident(config)) {
    return kCooperativeLaunchTooLarge;
  }
  return GetStream(handle)->Submit(
      MakeKernelLaunch(function, config, parameters, /*cooperative=*/true));
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
    int* count, hipFunction_t function, int block_threads,
    size_t shared_memory) {
  BEGIN_CONTEXT_CALL();
  RETURN_IF_FAILED(Validate(block_threads > 0));
  *count =
      GetHostKernel(function).CountResidentBlocks(block_threads, shared_memory);
  return hipSuccess;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)

}  // namespace accel::fake_gpu
