// Reports a thread's fault to the plugin.

#ifndef ACCEL_COMPILER_DIALECT_CPU_FAULTS_H_
#define ACCEL_COMPILER_DIALECT_CPU_FAULTS_H_

namespace __accel {

// Ends the launch with `fault`, whose thread index this fills in.
[[noreturn]] __ACCEL_INLINE void Fail(accel_cpu_fault fault) {
  fault.thread[0] = threadIdx.x;
  fault.thread[1] = threadIdx.y;
  fault.thread[2] = threadIdx.z;
  if (accel_cpu_module_callbacks.fail != nullptr) {
    accel_cpu_module_callbacks.fail(&fault);
  }
  __builtin_abort();
}

}  // namespace __accel

#endif  // ACCEL_COMPILER_DIALECT_CPU_FAULTS_H_
