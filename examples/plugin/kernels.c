// Runs the x86-64 entries of bundles, as accel/cpu_abi.h describes. A plugin
// for real hardware leaves all of this to its driver.

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
#define _GNU_SOURCE

#include <dlfcn.h>
#include <elf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "accel/cpu_abi.h"
#include "ram.h"

// NOLINTBEGIN(misc-unused-parameters): C needs a name for each.

//===--- Modules ----------------------------------------------------------===//

static const char kExports[] = "accel_cpu_module";

// dlopen accepts only files, and identifies a library by its path. So the file
// stays open, which reserves its descriptor number, while the library is
// loaded.
struct accel_native_module_s {
  int file;
  char path[32];
  void* library;
  const accel_cpu_exports* exports;
};

uint32_t RankTarget(accel_native_device device, const char* target) {
  return strcmp(target, "x86_64-unknown-linux-gnu--") == 0;
}

// dlopen would crash on a truncated file, and would run the code of
// any other library. The table of sections comes last in an image.
static bool IsCompleteImage(const void* image, size_t size) {
  const Elf64_Ehdr* header = image;
  return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
         header->e_shoff <= size &&
         header->e_shnum * sizeof(Elf64_Shdr) <= size - header->e_shoff &&
         memmem(image, size, kExports, sizeof(kExports)) != NULL;
}

static accel_code OpenImage(const void* image, size_t size,
                            accel_native_module module) {
  module->file = memfd_create("image", MFD_CLOEXEC);
  if (module->file < 0 || write(module->file, image, size) != (ssize_t)size) {
    return Fail(ACCEL_RESOURCE_EXHAUSTED, "cannot copy the image to a file");
  }
  snprintf(module->path, sizeof(module->path), "/proc/self/fd/%d",
           module->file);
  if (!dlopen("libm.so.6", RTLD_NOW | RTLD_GLOBAL)) {
    return Fail(ACCEL_INTERNAL, dlerror());
  }
  module->library = dlopen(module->path, RTLD_NOW);
  if (module->library) module->exports = dlsym(module->library, kExports);
  if (!module->exports) return Fail(ACCEL_INVALID_ARGUMENT, dlerror());
  return module->exports->version == ACCEL_CPU_ABI_VERSION
             ? ACCEL_OK
             : Fail(ACCEL_UNIMPLEMENTED, "the image has another ABI version");
}

accel_code LoadModule(accel_native_device device, const accel_module_desc* desc,
                      accel_native_module* module) {
  if (!IsCompleteImage(desc->image, desc->image_size)) {
    return Fail(ACCEL_INVALID_ARGUMENT, "image is not a complete CPU image");
  }
  *module = calloc(1, sizeof(**module));
  if (!*module) return Fail(ACCEL_RESOURCE_EXHAUSTED, "calloc failed");
  const accel_code code = OpenImage(desc->image, desc->image_size, *module);
  if (code != ACCEL_OK) UnloadModule(device, *module);
  return code;
}

void UnloadModule(accel_native_device device, accel_native_module module) {
  if (module->library) dlclose(module->library);
  // A library with GCC's "unique" symbols is never unloaded.
  if (module->file >= 0 && !dlopen(module->path, RTLD_NOW | RTLD_NOLOAD)) {
    close(module->file);
  }
  free(module);
}

accel_code GetKernel(accel_native_device device, accel_native_module module,
                     const char* name, accel_native_kernel* kernel,
                     accel_kernel_info* info) {
  const void* function = dlsym(module->library, name);
  for (const accel_cpu_kernel* const* entry = module->exports->kernels_begin;
       entry != module->exports->kernels_end; ++entry) {
    if (!*entry || (*entry)->function != function) continue;
    const unsigned launch_bound = (*entry)->max_block_threads;
    *kernel = (accel_native_kernel)*entry;
    *info = (accel_kernel_info){
        .max_block_threads =
            launch_bound != 0 ? launch_bound : ACCEL_CPU_MAX_BLOCK_THREADS,
        .max_dynamic_shared_memory = kMaxSharedMemory,
        .parameters_are_known = true,
        .parameter_count = (*entry)->parameter_count,
        .parameter_sizes = (*entry)->parameter_sizes};
    return ACCEL_OK;
  }
  return Fail(ACCEL_NOT_FOUND, "the module has no such kernel");
}

//===--- Launches ---------------------------------------------------------===//

enum {
  kLanes = ACCEL_CPU_WARP_SIZE,
  kThreads = ACCEL_CPU_MAX_BLOCK_THREADS,
  kWarps = kThreads / kLanes,
  kStackSize = 2 << 20,
};

// Runs blocks one at a time. A thread that waits keeps the stack that it is on,
// and the threads after it start on a new one.
typedef struct Runner {
  accel_cpu_block block;
  const accel_cpu_kernel* kernel;
  const void* const* arguments;
  unsigned next_thread;
  // The waiting lanes of each warp, and what each thread waits with.
  unsigned at_barrier[kWarps];
  unsigned at_exchange[kWarps];
  accel_cpu_group groups[kThreads];
  unsigned values[kThreads];
  void* unused_slot;
  ucontext_t scheduler;
  ucontext_t contexts[kThreads];
  _Alignas(256) char shared_memory[kMaxSharedMemory];
  char stacks[][kStackSize];
} Runner;

static _Thread_local Runner* runner;

static accel_cpu_resumed Wait(accel_cpu_block* block, unsigned thread,
                              accel_cpu_group group, unsigned value) {
  unsigned* waiting =
      group == ACCEL_CPU_BARRIER ? runner->at_barrier : runner->at_exchange;
  waiting[thread / kLanes] |= 1U << thread % kLanes;
  runner->groups[thread] = group;
  runner->values[thread] = value;
  runner->next_thread = thread + 1;
  swapcontext(&runner->contexts[thread], &runner->scheduler);
  return (accel_cpu_resumed){.slot = &runner->unused_slot};
}

static void RunUntilOneWaits(void) {
  const unsigned first = runner->next_thread;
  runner->next_thread = UINT_MAX;
  runner->kernel->run(&runner->block, runner->arguments, first);
}

static void StartNextThreads(void) {
  ucontext_t start;
  getcontext(&start);
  start.uc_stack.ss_sp = runner->stacks[runner->next_thread];
  start.uc_stack.ss_size = kStackSize;
  start.uc_link = &runner->scheduler;
  makecontext(&start, RunUntilOneWaits, 0);
  swapcontext(&runner->scheduler, &start);
}

// Runs each of these lanes until it ends or waits again.
static void Resume(unsigned warp, unsigned* waiting, unsigned lanes) {
  waiting[warp] &= ~lanes;
  for (; lanes != 0; lanes &= lanes - 1) {
    const unsigned thread = warp * kLanes + __builtin_ctz(lanes);
    swapcontext(&runner->scheduler, &runner->contexts[thread]);
  }
}

// Runs a warp until each lane has ended or reached the barrier.
static void RunExchanges(unsigned warp) {
  accel_cpu_block* block = &runner->block;
  while (runner->at_exchange[warp] != 0) {
    block->lanes = accel_cpu_choose_lanes(&runner->groups[warp * kLanes],
                                          runner->at_exchange[warp]);
    memcpy(block->values, &runner->values[warp * kLanes],
           sizeof(block->values));
    Resume(warp, runner->at_exchange, block->lanes);
  }
}

static void RunBlock(unsigned threads) {
  runner->next_thread = 0;
  while (runner->next_thread < threads) StartNextThreads();
  for (unsigned passed = 1; passed != 0;) {
    passed = 0;
    for (unsigned warp = 0; warp < kWarps; ++warp) RunExchanges(warp);
    for (unsigned warp = 0; warp < kWarps; ++warp) {
      passed |= runner->at_barrier[warp];
      Resume(warp, runner->at_barrier, runner->at_barrier[warp]);
    }
  }
}

accel_code Launch(accel_native_device device, accel_native_stream stream,
                  accel_native_kernel kernel, const accel_launch_config* config,
                  const accel_launch_args* args) {
  const accel_dim3 grid = config->grid;
  const accel_dim3 block = config->block;
  const unsigned threads = block.x * block.y * block.z;
  // Only the pages that are touched take memory.
  const size_t size = sizeof(Runner) + (size_t)threads * kStackSize;
  runner = mmap(NULL, size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (runner == MAP_FAILED) {
    return Fail(ACCEL_RESOURCE_EXHAUSTED, "mmap of the stacks failed");
  }
  madvise(runner, size, MADV_NOHUGEPAGE);

  runner->kernel = (const accel_cpu_kernel*)kernel;
  runner->arguments = args->values;
  runner->block = (accel_cpu_block){.grid = {grid.x, grid.y, grid.z},
                                    .size = {block.x, block.y, block.z},
                                    .dynamic_shared = runner->shared_memory,
                                    .wait = Wait};
  unsigned* index = runner->block.index;
  for (index[2] = 0; index[2] < grid.z; ++index[2]) {
    for (index[1] = 0; index[1] < grid.y; ++index[1]) {
      for (index[0] = 0; index[0] < grid.x; ++index[0]) RunBlock(threads);
    }
  }
  munmap(runner, size);
  return ACCEL_OK;
}

// NOLINTEND(misc-unused-parameters)
