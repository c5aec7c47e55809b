// cuBLAS and hipBLAS.

#ifndef ACCEL_GEMM_GPU_BLAS_H_
#define ACCEL_GEMM_GPU_BLAS_H_

#include <memory>
#include <string>
#include <vector>

#include "accel/accel.hpp"
#include "accel/gemm/vendor_blas.h"
#include "backends/common/vendor_library.h"

namespace accel::gemm {

// Return the sonames and paths to try, in order.
std::vector<std::string> ListCublasCandidates();
std::vector<std::string> ListHipblasCandidates();

// Both throw if `library` lacks a function or does not support `device`.
std::shared_ptr<VendorBlas> OpenCublas(const Device& device,
                                       backend::VendorLibrary library);
std::shared_ptr<VendorBlas> OpenHipblas(const Device& device,
                                        backend::VendorLibrary library);

}  // namespace accel::gemm

#endif  // ACCEL_GEMM_GPU_BLAS_H_
