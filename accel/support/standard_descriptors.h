// Keeps accel, its plugins and vendors' drivers off descriptors 0, 1 and 2.
//
// The kernel assigns the lowest free number to a new descriptor. In a process
// that has closed its standard output, that would make printf write to a
// driver's device file or to shared memory.

#ifndef ACCEL_SUPPORT_STANDARD_DESCRIPTORS_H_
#define ACCEL_SUPPORT_STANDARD_DESCRIPTORS_H_

namespace accel::core {

// Occupies each of descriptors 0, 1 and 2 that is closed with a placeholder
// that behaves as a closed descriptor does: read() and write() fail with EBADF,
// dup2() replaces it, and exec() does not pass it on.
//
// Call it before code that may open a descriptor. It costs one system call if
// all three are open. Thread-safe.
void ReserveStandardDescriptors();

}  // namespace accel::core

#endif  // ACCEL_SUPPORT_STANDARD_DESCRIPTORS_H_
