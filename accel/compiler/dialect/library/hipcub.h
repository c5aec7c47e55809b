// hipCUB, whose warps have the target's size.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_HIPCUB_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_HIPCUB_H_

#include "../hip.h"
#include "collectives.h"

#define HIPCUB_DEVICE_WARP_THREADS ACCEL_WARP_SIZE
#define HIPCUB_WARP_THREADS ACCEL_WARP_SIZE

namespace hipcub {
using namespace __accel::collectives;
}

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_HIPCUB_H_
