// Runs until the host sets `*flag`, and then writes to `target` if not null.
extern "C" __global__ void wait_for_flag(const volatile int* flag,
                                         int* target) {
  while (*flag == 0) {
  }
  if (target != nullptr) *target = 1;
}
