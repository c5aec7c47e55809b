// The primitives that CUB and hipCUB share.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_COLLECTIVES_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_COLLECTIVES_H_

#include "cub_exchange.h"
#include "cub_reduce.h"
#include "cub_scan.h"
#include "cub_sort.h"

#ifdef __ACCEL_HOSTED
#include <algorithm>
#include <iterator>
#include <limits>

#include "../api/cub_device.h"
#endif

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_COLLECTIVES_H_
