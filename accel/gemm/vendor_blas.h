// A vendor's BLAS library, opened at run time.

#ifndef ACCEL_GEMM_VENDOR_BLAS_H_
#define ACCEL_GEMM_VENDOR_BLAS_H_

#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include "accel/accel.hpp"
#include "accel/gemm/problem.h"

namespace accel::gemm {

// Thread-safe.
class VendorBlas {
 public:
  explicit VendorBlas(std::string name) : name_(std::move(name)) {}
  virtual ~VendorBlas() = default;

  // The library's file name.
  const std::string& name() const { return name_; }

  // Returns whether Multiply() takes `problem`. A native call that fails would
  // fail its stream, so this excludes what some release may reject.
  bool Supports(const Problem& problem) const;

  // Submits `problem` to `native.stream`, or computes it if the library is host
  // code. The device must be current. `workspace` may be null.
  virtual void Multiply(const Problem& problem, const NativeHandles& native,
                        const Buffer* workspace) = 0;

  // Returns the size of a workspace with which Multiply() can be captured into
  // a graph, or 0 if it cannot.
  virtual size_t GetCaptureWorkspaceSize() const { return 0; }

 private:
  virtual bool SupportsOperands(const Problem& problem) const = 0;

  const std::string name_;
};

// Returns the library for `device`, or null if none is installed that supports
// it. Throws if the reason is a lack of memory, or a library that an
// environment variable names.
std::shared_ptr<VendorBlas> OpenVendorBlas(const Device& device);

}  // namespace accel::gemm

#endif  // ACCEL_GEMM_VENDOR_BLAS_H_
