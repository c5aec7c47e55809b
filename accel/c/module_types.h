// Part of accel/types.h: modules and kernels.

#ifndef ACCEL_C_MODULE_TYPES_H_
#define ACCEL_C_MODULE_TYPES_H_

// NOLINTBEGIN(modernize-*): this header is also C.

#include "accel/c/code.h"

// Image formats: detected from the contents, kernel source code, a bundle of
// images for several targets, a vendor's own image, and SPIR-V.
#define ACCEL_MODULE_FORMATS(X, T)      \
  X(T, ACCEL_MODULE_AUTO, kAuto, 0)     \
  X(T, ACCEL_MODULE_SOURCE, kSource, 1) \
  X(T, ACCEL_MODULE_BUNDLE, kBundle, 2) \
  X(T, ACCEL_MODULE_NATIVE, kNative, 3) \
  X(T, ACCEL_MODULE_SPIRV, kSpirv, 4)
ACCEL_ENUM(accel_module_format, ACCEL_MODULE_FORMATS);

// Sets the specialization constant `id` to the bits in the low bytes of
// `value`.
typedef struct accel_constant {
  uint32_t id ACCEL_DEFAULT(0);
  uint64_t value ACCEL_DEFAULT(0);
} accel_constant;

// The parameters of accel_module_load.
typedef struct accel_module_desc {
  accel_module_format format ACCEL_DEFAULT(ACCEL_MODULE_AUTO);
  // The `image_size` bytes of source or binary code.
  const void* image ACCEL_DEFAULT(nullptr);
  size_t image_size ACCEL_DEFAULT(0);
  // Optional flags: for the compiler if the image is source code, and otherwise
  // for the driver.
  const char* build_flags ACCEL_DEFAULT(nullptr);
  // Specialization constants with distinct ids. A native image accepts none.
  const accel_constant* constants ACCEL_DEFAULT(nullptr);
  size_t constant_count ACCEL_DEFAULT(0);
} accel_module_desc;

// Categories of the types of kernel parameters and launch arguments. An enum
// counts as its underlying type. ACCEL_VALUE_FLOAT is `float` or `double`, and
// ACCEL_VALUE_STRUCT includes unions and vector types.
#define ACCEL_VALUE_KINDS(X, T)            \
  X(T, ACCEL_VALUE_UNKNOWN, kUnknown, 0)   \
  X(T, ACCEL_VALUE_BOOL, kBool, 1)         \
  X(T, ACCEL_VALUE_SIGNED, kSigned, 2)     \
  X(T, ACCEL_VALUE_UNSIGNED, kUnsigned, 3) \
  X(T, ACCEL_VALUE_FLOAT, kFloat, 4)       \
  X(T, ACCEL_VALUE_HALF, kHalf, 5)         \
  X(T, ACCEL_VALUE_BFLOAT16, kBfloat16, 6) \
  X(T, ACCEL_VALUE_POINTER, kPointer, 7)   \
  X(T, ACCEL_VALUE_STRUCT, kStruct, 8)
ACCEL_ENUM(accel_value_kind, ACCEL_VALUE_KINDS);

// One parameter of a kernel. Valid while its module is loaded. No string is
// null.
typedef struct accel_parameter_info {
  // The size of this struct in the code that filled it in.
  size_t struct_size ACCEL_DEFAULT(sizeof(accel_parameter_info));
  // The parameter's name, which may be empty, and its type, such as
  // "const float*".
  const char* name ACCEL_DEFAULT("");
  const char* type_name ACCEL_DEFAULT("");
  accel_value_kind kind ACCEL_DEFAULT(ACCEL_VALUE_UNKNOWN);
  // In bytes; 0 if it is unknown.
  size_t size ACCEL_DEFAULT(0);

  // The kind and size of a pointer's element, or of a struct's member if it has
  // only one. Unknown and 0 for `void*` and `char*`, which may point to
  // anything.
  accel_value_kind element_kind ACCEL_DEFAULT(ACCEL_VALUE_UNKNOWN);
  size_t element_size ACCEL_DEFAULT(0);
  // The parameter is a pointer to const.
  bool is_const ACCEL_DEFAULT(false);
  // For a pointer, each is false if the compiler has proved that the kernel
  // does not read through it, write through it, or store a copy of it.
  bool may_read ACCEL_DEFAULT(true);
  bool may_write ACCEL_DEFAULT(true);
  bool may_escape ACCEL_DEFAULT(true);
  // For a struct: the number of pointers in it, and the byte offset of each.
  size_t pointer_count ACCEL_DEFAULT(0);
  const size_t* pointer_offsets ACCEL_DEFAULT(nullptr);
} accel_parameter_info;

// A kernel's limits and parameters. Valid while its module is loaded. Fields
// are only ever appended.
typedef struct accel_kernel_info {
  // The maximum number of threads per block.
  uint32_t max_block_threads ACCEL_DEFAULT(0);
  // Bytes of shared memory per block: declared by the kernel, and the maximum
  // that a launch can add.
  size_t static_shared_memory ACCEL_DEFAULT(0);
  size_t max_dynamic_shared_memory ACCEL_DEFAULT(0);
  // False if the image has no parameter metadata.
  bool parameters_are_known ACCEL_DEFAULT(false);
  // The number of parameters, and the size of each in bytes.
  size_t parameter_count ACCEL_DEFAULT(0);
  const size_t* parameter_sizes ACCEL_DEFAULT(nullptr);
  // A default block size, which the runtime computes if the plugin reports 0.
  // accel_kernel_suggest_block_threads also considers occupancy.
  uint32_t suggested_block_threads ACCEL_DEFAULT(0);
  // The value of `warpSize` in this kernel. The runtime uses the device's if
  // the plugin reports 0.
  uint32_t warp_size ACCEL_DEFAULT(0);
  // Registers per thread; 0 if the driver does not report them.
  uint32_t register_count ACCEL_DEFAULT(0);
  // Bytes per thread that did not fit in registers: spills, and local arrays
  // and call frames in memory. 0 if the driver does not report them.
  size_t spill_memory ACCEL_DEFAULT(0);
  // The `parameter_count` parameters, or null if their types are unknown. The
  // runtime sets this field.
  const accel_parameter_info* const* parameters ACCEL_DEFAULT(nullptr);
  // The maximum number of blocks per cluster; 0 if the device has no clusters,
  // or the kernel was compiled for a target that has none.
  uint32_t max_cluster_blocks ACCEL_DEFAULT(0);
  // The kernel is known to call `grid.sync()`. The runtime sets this field.
  bool requires_cooperative_launch ACCEL_DEFAULT(false);
} accel_kernel_info;

// NOLINTEND(modernize-*)

#endif  // ACCEL_C_MODULE_TYPES_H_
