// accel's C++20 interface: header-only RAII wrappers over accel/accel.h, which
// has the full contract of the C function behind each method.
//
//   accel::Device gpu = accel::OpenDevice();
//   accel::Stream stream = gpu.CreateStream();
//   accel::Buffer buffer = gpu.Allocate(4096);
//   stream.Memset({.dst = buffer.data(), .width = buffer.size()});
//   stream.Synchronize();
//
// Errors. A failed call throws accel::Error; "throws kNotFound" in a comment
// gives its code(). A rejected call changes nothing. Any call may throw:
//  * kInvalidArgument for an empty object: one that is default-constructed or
//    moved from, and converts to false.
//  * kResourceExhausted if the host or the device is out of memory.
//  * kInternal or kUnavailable for a driver error, a kernel fault or a lost
//    device.
//  * kFailedPrecondition in a forked child of a process that uses accel.
// A call that requires a capability, which is a field of DeviceInfo, throws
// kUnimplemented if the device lacks it.
//
// Ownership. Device, Semaphore, Module and Kernel are copyable, and copies
// refer to the same object. The other handle classes are move-only. Destructors
// never block, and are safe while queued work uses the object. A file
// descriptor, whether passed in or returned, is the caller's to close.
//
// Thread safety. Any thread may call any const method, concurrently.

#ifndef ACCEL_ACCEL_HPP_
#define ACCEL_ACCEL_HPP_

// IWYU pragma: begin_exports
#include "accel/accel.h"
#include "accel/cpp/descriptors.hpp"
#include "accel/cpp/device.hpp"
#include "accel/cpp/error.hpp"
#include "accel/cpp/graph.hpp"
#include "accel/cpp/launch.hpp"
#include "accel/cpp/memory.hpp"
#include "accel/cpp/module.hpp"
#include "accel/cpp/stream.hpp"
#include "accel/cpp/sync.hpp"
#include "accel/cpp/timeout.hpp"
// IWYU pragma: end_exports

#endif  // ACCEL_ACCEL_HPP_
