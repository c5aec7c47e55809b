#include "accel/gemm/vendor_blas.h"

#include <algorithm>
#include <bit>
#include <climits>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/gemm.hpp"
#include "accel/gemm/blas_api.h"
#include "accel/gemm/errors.h"
#include "accel/gemm/gpu_blas.h"
#include "accel/gemm/problem.h"
#include "accel/support/environment.h"
#include "backends/common/vendor_library.h"

namespace accel::gemm {
namespace {

using ::accel::backend::VendorLibrary;

class Cblas final : public VendorBlas {
 public:
  explicit Cblas(VendorLibrary library) : VendorBlas(library.name()) {
    library.LoadRequired("cblas_sgemm", sgemm_);
    CheckStatus(library.CheckRequired());
  }

  void Multiply(const Problem& problem, const NativeHandles&,
                const Buffer*) override {
    const auto get_operation = [](const Operand& operand) {
      return operand.transposed ? cblas::kTranspose : cblas::kNoTranspose;
    };
    for (int64_t batch = 0; batch < problem.batch_count; ++batch) {
      const auto get_matrix = [batch](const Operand& operand) {
        return static_cast<float*>(operand.data) + batch * operand.batch_stride;
      };
      sgemm_(cblas::kRowMajor, get_operation(problem.a),
             get_operation(problem.b), problem.m, problem.n, problem.k,
             std::bit_cast<float>(problem.alpha), get_matrix(problem.a),
             problem.a.leading_dimension, get_matrix(problem.b),
             problem.b.leading_dimension, std::bit_cast<float>(problem.beta),
             get_matrix(problem.c), problem.c.leading_dimension);
    }
  }

 private:
  bool SupportsOperands(const Problem& problem) const override {
    return problem.a.type == ElementType::kFloat32;
  }

  cblas::Sgemm* sgemm_ = nullptr;
};

std::shared_ptr<VendorBlas> OpenCblas(const Device&, VendorLibrary library) {
  return std::make_shared<Cblas>(std::move(library));
}

// Returns the result of `open` for the library that `variable` names, or else
// for the first of `candidates` for which it does not throw. Running out of
// memory ends the search.
std::shared_ptr<VendorBlas> OpenFirst(const Device& device,
                                      const char* variable,
                                      std::vector<std::string> candidates,
                                      decltype(OpenCblas) open) {
  const std::string chosen = GetEnvironmentVariable(variable);
  if (!chosen.empty()) candidates = {chosen};
  for (const std::string& candidate : candidates) {
    try {
      const absl::StatusOr<VendorLibrary> library =
          VendorLibrary::Open(variable, {&candidate, 1});
      CheckStatus(library.status());
      return open(device, *library);
    } catch (const Error& error) {
      if (error.code() == Code::kResourceExhausted) throw;
      if (chosen.empty()) continue;
      ThrowError(Code::kFailedPrecondition, "%s cannot be used: %s", variable,
                 error.what());
    }
  }
  return nullptr;
}

}  // namespace

bool VendorBlas::Supports(const Problem& problem) const {
  return problem.k != 0 &&
         std::max({problem.m, problem.n, problem.k, problem.a.leading_dimension,
                   problem.b.leading_dimension, problem.c.leading_dimension}) <=
             INT_MAX &&
         SupportsOperands(problem);
}

std::shared_ptr<VendorBlas> OpenVendorBlas(const Device& device) {
  const std::string& backend = device.info().backend;
  if (backend == "cuda") {
    return OpenFirst(device, "ACCEL_CUBLAS_LIBRARY", ListCublasCandidates(),
                     OpenCublas);
  }
  if (backend == "hip") {
    return OpenFirst(device, "ACCEL_HIPBLAS_LIBRARY", ListHipblasCandidates(),
                     OpenHipblas);
  }
  if (backend == "cpu") {
    // libblas.so.3 may be the reference implementation, which is far slower
    // than accel's kernels.
    return OpenFirst(device, "ACCEL_CBLAS_LIBRARY",
                     {"libopenblas.so.0", "libmkl_rt.so.2", "libblis.so.4"},
                     OpenCblas);
  }
  return nullptr;
}

}  // namespace accel::gemm
