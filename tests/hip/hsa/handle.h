// HSA's handles and attribute queries.

#ifndef TESTS_HIP_HSA_HANDLE_H_
#define TESTS_HIP_HSA_HANDLE_H_

#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "hsa/hsa.h"

namespace accel::fake_gpu {

template <typename T>
T& FromHandle(auto wrapper) {
  return *std::bit_cast<T*>(wrapper.handle);
}

inline uint64_t ToHandle(const void* object) {
  return std::bit_cast<uint64_t>(object);
}

// Stores the result of a query in `out`. T is the type that HSA documents for
// the attribute.
template <typename T>
hsa_status_t WriteOutput(void* out, const std::type_identity_t<T>& value) {
  std::memcpy(out, &value, sizeof(value));
  return HSA_STATUS_SUCCESS;
}

}  // namespace accel::fake_gpu

#endif  // TESTS_HIP_HSA_HANDLE_H_
