// Orders a dependent launch after the previous one. Launches overlap only in
// code for sm_90 and later, so elsewhere there is nothing to wait for.

#ifndef ACCEL_COMPILER_DIALECT_DEPENDENT_LAUNCH_H_
#define ACCEL_COMPILER_DIALECT_DEPENDENT_LAUNCH_H_

// NVRTC's own functions emit the instructions for targets that lack them.
#ifdef __CUDACC_RTC__
#define cudaGridDependencySynchronize __accel_synchronize_grid_dependency
#define cudaTriggerProgrammaticLaunchCompletion __accel_trigger_dependents
#endif

__ACCEL_INLINE void cudaGridDependencySynchronize() {
#if defined(ACCEL_TARGET_NVIDIA) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" : : : "memory");
#endif
}

__ACCEL_INLINE void cudaTriggerProgrammaticLaunchCompletion() {
#if defined(ACCEL_TARGET_NVIDIA) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

#endif  // ACCEL_COMPILER_DIALECT_DEPENDENT_LAUNCH_H_
