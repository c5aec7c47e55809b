// Converts between doubles and the elements of matrices.

#ifndef TESTS_GEMM_ELEMENTS_H_
#define TESTS_GEMM_ELEMENTS_H_

#include <bit>
#include <cstddef>
#include <cstdint>

#include "accel/gemm.h"

namespace accel::conformance {

inline double ReadElement(accel_element_type type, const void* data,
                          size_t index) {
  switch (type) {
    case ACCEL_ELEMENT_FLOAT32:
      return static_cast<const float*>(data)[index];
    case ACCEL_ELEMENT_FLOAT16:
      return static_cast<float>(static_cast<const _Float16*>(data)[index]);
    case ACCEL_ELEMENT_BFLOAT16:
      return std::bit_cast<float>(
          uint32_t{static_cast<const uint16_t*>(data)[index]} << 16);
    case ACCEL_ELEMENT_INT8:
      return static_cast<const int8_t*>(data)[index];
    case ACCEL_ELEMENT_INT32:
      break;
  }
  return static_cast<const int32_t*>(data)[index];
}

// Rounds `value` to the nearest float, or truncates it to an integer.
inline void WriteElement(accel_element_type type, void* data, size_t index,
                         double value) {
  const auto rounded = static_cast<float>(value);
  switch (type) {
    case ACCEL_ELEMENT_FLOAT32:
      static_cast<float*>(data)[index] = rounded;
      break;
    case ACCEL_ELEMENT_FLOAT16:
      static_cast<_Float16*>(data)[index] = static_cast<_Float16>(rounded);
      break;
    case ACCEL_ELEMENT_BFLOAT16:
      static_cast<uint16_t*>(data)[index] =
          (std::bit_cast<uint32_t>(rounded) + 0x8000) >> 16;
      break;
    case ACCEL_ELEMENT_INT8:
      static_cast<int8_t*>(data)[index] = static_cast<int8_t>(value);
      break;
    case ACCEL_ELEMENT_INT32:
      static_cast<int32_t*>(data)[index] = static_cast<int32_t>(value);
      break;
  }
}

}  // namespace accel::conformance

#endif  // TESTS_GEMM_ELEMENTS_H_
