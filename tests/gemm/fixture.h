#ifndef TESTS_GEMM_FIXTURE_H_
#define TESTS_GEMM_FIXTURE_H_

#include <vector>

#include "accel/gemm.hpp"
#include "tests/conformance/fixture.h"  // IWYU pragma: export

namespace accel::conformance {

// Creating a Gemm is slow, so the tests of a suite share two.
class GemmFixture : public DeviceTest {
 protected:
  static void SetUpTestSuite() {
    gemm_ = Gemm(device());
    builtin_ = gemm_.GetVendorLibrary().empty()
                   ? gemm_
                   : Gemm(device(), {.builtin_only = true});
  }
  static void TearDownTestSuite() { builtin_ = gemm_ = Gemm(); }

  Buffer UploadFloats(const std::vector<float>& values) const {
    Buffer buffer = device().Allocate(values.size() * sizeof(float));
    stream_.Copy(buffer.data(), values.data(), buffer.size());
    return buffer;
  }

  static inline Gemm builtin_;
  // Uses the vendor's library, if there is one.
  static inline Gemm gemm_;
};

}  // namespace accel::conformance

#endif  // TESTS_GEMM_FIXTURE_H_
