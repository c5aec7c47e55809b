// Cooperative groups for CUDA source, which assumes warps of 32.

#ifndef ACCEL_COMPILER_DIALECT_LIBRARY_COOPERATIVE_GROUPS_H_
#define ACCEL_COMPILER_DIALECT_LIBRARY_COOPERATIVE_GROUPS_H_

#include "cluster_group.h"
#include "group_algorithms.h"

ACCEL_REQUIRE_WARP_SIZE(32);

#endif  // ACCEL_COMPILER_DIALECT_LIBRARY_COOPERATIVE_GROUPS_H_
