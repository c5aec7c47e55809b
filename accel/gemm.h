// Matrix multiplication on any device: all that libaccel_gemm.so exports. The
// rules at the top of accel/accel.h apply, except that the message of an error
// is in accel_gemm_last_error().

#ifndef ACCEL_GEMM_H_
#define ACCEL_GEMM_H_

// NOLINTBEGIN(modernize-*): this header is also C.

#include "accel/accel.h"

#ifdef __cplusplus
extern "C" {
#endif

// The kernels and the vendor's BLAS library of one device.
typedef struct accel_gemm_s* accel_gemm;

// The types of a matrix's elements.
#define ACCEL_ELEMENT_TYPES(X, T)            \
  X(T, ACCEL_ELEMENT_FLOAT32, kFloat32, 0)   \
  X(T, ACCEL_ELEMENT_FLOAT16, kFloat16, 1)   \
  X(T, ACCEL_ELEMENT_BFLOAT16, kBfloat16, 2) \
  X(T, ACCEL_ELEMENT_INT8, kInt8, 3)         \
  X(T, ACCEL_ELEMENT_INT32, kInt32, 4)
ACCEL_ENUM(accel_element_type, ACCEL_ELEMENT_TYPES);

// A batch of matrices that a product reads. Distances are in elements.
typedef struct accel_gemm_input {
  // The first element, aligned to its size: in memory of the device, or pinned
  // by its driver. On a CPU it may also be pageable.
  const void* data ACCEL_DEFAULT(nullptr);
  accel_element_type type ACCEL_DEFAULT(ACCEL_ELEMENT_FLOAT32);
  // False if each row is contiguous, and true if each column is.
  bool transposed ACCEL_DEFAULT(false);
  // From the start of one such row or column to the next; 0 means tightly
  // packed.
  size_t leading_dimension ACCEL_DEFAULT(0);
  // From the start of one matrix to the next; 0 uses one matrix for the whole
  // batch.
  size_t batch_stride ACCEL_DEFAULT(0);
} accel_gemm_input;

// A batch of matrices that a product writes. The fields are those of
// accel_gemm_input, but the matrices must not overlap.
typedef struct accel_gemm_output {
  void* data ACCEL_DEFAULT(nullptr);
  accel_element_type type ACCEL_DEFAULT(ACCEL_ELEMENT_FLOAT32);
  bool transposed ACCEL_DEFAULT(false);
  size_t leading_dimension ACCEL_DEFAULT(0);
  size_t batch_stride ACCEL_DEFAULT(0);
} accel_gemm_output;

// Describes `batch_count` products c = alpha * a * b + beta * c, where `a` has
// `m` rows and `k` columns, and `b` has `k` rows and `n` columns.
//
//   a and b    c                     Sums, alpha and beta
//   float32    float32               float32
//   float16    float16 or float32    float32
//   bfloat16   bfloat16 or float32   float32
//   int8       int32                 int32, which wraps
//
// In C, start from ACCEL_GEMM_DESC_INIT: an initializer that omits `alpha` or
// `batch_count` sets it to 0.
typedef struct accel_gemm_desc {
  // sizeof(accel_gemm_desc), as the caller was built.
  size_t struct_size ACCEL_DEFAULT(sizeof(accel_gemm_desc));
  // Any of these may be 0. An operand without elements may be null.
  size_t m ACCEL_DEFAULT(0);
  size_t n ACCEL_DEFAULT(0);
  size_t k ACCEL_DEFAULT(0);
  size_t batch_count ACCEL_DEFAULT(1);
  accel_gemm_input a ACCEL_DEFAULT({});
  accel_gemm_input b ACCEL_DEFAULT({});
  accel_gemm_output c ACCEL_DEFAULT({});
  // If `alpha` is 0, `a` and `b` are not read. If `beta` is 0, `c` is not read.
  double alpha ACCEL_DEFAULT(1);
  double beta ACCEL_DEFAULT(0);
} accel_gemm_desc;
#define ACCEL_GEMM_OPERAND_INIT {NULL, ACCEL_ELEMENT_FLOAT32, false, 0, 0}
// clang-format off
#define ACCEL_GEMM_DESC_INIT                                              \
  {sizeof(accel_gemm_desc), 0, 0, 0, 1, ACCEL_GEMM_OPERAND_INIT,          \
   ACCEL_GEMM_OPERAND_INIT, ACCEL_GEMM_OPERAND_INIT, 1, 0}
// clang-format on

// The options of accel_gemm_create.
typedef struct accel_gemm_options {
  // sizeof(accel_gemm_options), as the caller was built.
  size_t struct_size ACCEL_DEFAULT(sizeof(accel_gemm_options));
  // Uses accel's own kernels even if the vendor's library is installed, as
  // ACCEL_GEMM_BUILTIN_ONLY=1 does.
  bool builtin_only ACCEL_DEFAULT(false);
} accel_gemm_options;

// Returns the message of the calling thread's last failed call of this library,
// or "" if there is none. It is valid until the thread's next failed call.
const char* accel_gemm_last_error(void);

// Loads the kernels on `device`, opens the vendor's BLAS library if one is
// installed and supports `device`, and returns the result in `*gemm`. `options`
// may be null. This is slow, so create one for each device and keep it.
//
// Returns the errors of accel_module_load, ACCEL_RESOURCE_EXHAUSTED if the BLAS
// library is out of memory, and ACCEL_FAILED_PRECONDITION if an environment
// variable names one that cannot be used.
accel_code accel_gemm_create(accel_device device,
                             const accel_gemm_options* options,
                             accel_gemm* gemm);

// Destroys `gemm`. Enqueued and recorded products are not affected. The
// vendor's handles are destroyed in the background, after the last such product
// is released; accel_device_synchronize waits for that.
accel_code accel_gemm_destroy(accel_gemm gemm);

// Sets `*name` to the file name of the vendor's library that `gemm` calls, or
// to "" if it uses only accel's kernels. It is valid until `gemm` is destroyed.
accel_code accel_gemm_get_vendor_library(accel_gemm gemm, const char** name);

// Enqueues the products that `desc` describes on `stream`, as a stream command.
//
// Returns:
//  * ACCEL_INVALID_ARGUMENT if `stream` belongs to another device, the types
//    are not a row of the table above, `alpha` or `beta` is outside its type, a
//    leading dimension is too small, an operand is null, misaligned, freed or
//    not accessible to the device, or an element of `c` is also an element of
//    `a`, of `b` or of another matrix of `c`, or excluding that takes more than
//    2^24 comparisons. Only addresses are compared, not physical memory.
//  * ACCEL_OUT_OF_RANGE if an operand leaves its allocation or includes a hole.
//  * ACCEL_PERMISSION_DENIED if a mapping's access does not permit the product.
//  * ACCEL_FAILED_PRECONDITION if an operand is paused.
accel_code accel_gemm_enqueue(accel_gemm gemm, accel_stream stream,
                              const accel_gemm_desc* desc);

// Appends the products that `desc` describes to `list`, with their reads and
// writes declared. `command` is optional, and receives the index of the last
// command that this appends, which must not be updated. Validates `desc` as
// accel_gemm_enqueue does.
accel_code accel_gemm_record(accel_gemm gemm, accel_command_list list,
                             const accel_gemm_desc* desc, size_t* command);

#ifdef __cplusplus
}  // extern "C"
#endif

// NOLINTEND(modernize-*)

#endif  // ACCEL_GEMM_H_
