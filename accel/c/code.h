// Part of accel/types.h: result codes, and the macros that declare a type for
// both languages.

#ifndef ACCEL_C_CODE_H_
#define ACCEL_C_CODE_H_

// NOLINTBEGIN(modernize-*): this header is also C.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// ACCEL_DEFAULT gives a field a default member initializer in C++. ACCEL_ENUM
// declares `type` from a list of X(type, C name, C++ name, value) entries.
#ifdef __cplusplus
#define ACCEL_DEFAULT(...) = __VA_ARGS__
#define ACCEL_ENUMERATOR(type, c_name, name, value) name = (value),
#define ACCEL_C_CONSTANT(type, c_name, name, value) \
  inline constexpr type c_name = type::name;
#define ACCEL_ENUM(type, VALUES)                                \
  enum class type : int32_t { VALUES(ACCEL_ENUMERATOR, type) }; \
  VALUES(ACCEL_C_CONSTANT, type) static_assert(true)
#else
#define ACCEL_DEFAULT(...)
#define ACCEL_ENUMERATOR(type, c_name, name, value) c_name = (value),
#define ACCEL_ENUM(type, VALUES) \
  typedef enum type { VALUES(ACCEL_ENUMERATOR, type) } type
#endif

// Status codes, with the names and values of Abseil's canonical codes.
#define ACCEL_CODES(X, T)                                 \
  X(T, ACCEL_OK, kOk, 0)                                  \
  X(T, ACCEL_CANCELLED, kCancelled, 1)                    \
  X(T, ACCEL_UNKNOWN, kUnknown, 2)                        \
  X(T, ACCEL_INVALID_ARGUMENT, kInvalidArgument, 3)       \
  X(T, ACCEL_DEADLINE_EXCEEDED, kDeadlineExceeded, 4)     \
  X(T, ACCEL_NOT_FOUND, kNotFound, 5)                     \
  X(T, ACCEL_ALREADY_EXISTS, kAlreadyExists, 6)           \
  X(T, ACCEL_PERMISSION_DENIED, kPermissionDenied, 7)     \
  X(T, ACCEL_RESOURCE_EXHAUSTED, kResourceExhausted, 8)   \
  X(T, ACCEL_FAILED_PRECONDITION, kFailedPrecondition, 9) \
  X(T, ACCEL_ABORTED, kAborted, 10)                       \
  X(T, ACCEL_OUT_OF_RANGE, kOutOfRange, 11)               \
  X(T, ACCEL_UNIMPLEMENTED, kUnimplemented, 12)           \
  X(T, ACCEL_INTERNAL, kInternal, 13)                     \
  X(T, ACCEL_UNAVAILABLE, kUnavailable, 14)               \
  X(T, ACCEL_DATA_LOSS, kDataLoss, 15)                    \
  X(T, ACCEL_UNAUTHENTICATED, kUnauthenticated, 16)
ACCEL_ENUM(accel_code, ACCEL_CODES);

// NOLINTEND(modernize-*)

#endif  // ACCEL_C_CODE_H_
