// Matrix multiplication on any device: a header-only C++20 wrapper over
// accel/gemm.h, which has the full contract and describes the descriptors.
//
//   accel::Gemm gemm(gpu);
//   gemm.Enqueue(stream, {.m = m, .n = n, .k = k, .a = {a}, .b = {b}, .c =
//   {c}});

#ifndef ACCEL_GEMM_HPP_
#define ACCEL_GEMM_HPP_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <ostream>
#include <string>

#include "accel/accel.hpp"  // IWYU pragma: export
#include "accel/gemm.h"     // IWYU pragma: export

namespace accel {

using ElementType = accel_element_type;
using GemmDesc = accel_gemm_desc;
using GemmInput = accel_gemm_input;
using GemmOptions = accel_gemm_options;
using GemmOutput = accel_gemm_output;

// Returns the size of an element of `type` in bytes.
constexpr size_t GetElementSize(ElementType type) {
  if (type == ElementType::kInt8) return 1;
  return type == ElementType::kFloat16 || type == ElementType::kBfloat16 ? 2
                                                                         : 4;
}

// One dimension of a strided array. `stride` counts elements.
struct MatrixAxis {
  int64_t size = 1;
  int64_t stride = 0;
};

// Sets the layout of `operand`, a GemmInput or GemmOutput, to that of a strided
// array. Returns false, and changes nothing, if a stride is negative, if
// neither rows nor columns are contiguous, or if those overlap.
template <typename Operand>
[[nodiscard]] constexpr bool SetLayout(Operand& operand, MatrixAxis rows,
                                       MatrixAxis columns,
                                       MatrixAxis batch = {}) {
  const bool is_empty = rows.size == 0 || columns.size == 0 || batch.size == 0;
  const auto is_layout = [](MatrixAxis outer, MatrixAxis inner) {
    return (inner.size == 1 || inner.stride == 1) &&
           (outer.size == 1 || outer.stride >= inner.size);
  };
  const bool transposed = !is_empty && !is_layout(rows, columns);
  if (transposed && !is_layout(columns, rows)) return false;
  if (batch.size > 1 && batch.stride < 0) return false;
  const MatrixAxis outer = transposed ? columns : rows;
  operand.transposed = transposed;
  operand.leading_dimension =
      is_empty || outer.size == 1 ? 0 : static_cast<size_t>(outer.stride);
  operand.batch_stride = batch.size > 1 ? static_cast<size_t>(batch.stride) : 0;
  return true;
}

// Multiplies matrices on one device, with the vendor's BLAS library if one is
// installed and otherwise with accel's kernels. Copies refer to the same
// object, and any thread may use it.
class Gemm {
 public:
  Gemm() = default;

  // Loads the kernels and the library. This is slow, so create one for each
  // device and keep it. Throws kFailedPrecondition if an environment variable
  // names a library that cannot be used.
  explicit Gemm(const Device& device, const GemmOptions& options = {})
      : handle_(GetOutput<accel_gemm>(__func__, accel_gemm_create,
                                      device.handle(), &options),
                accel_gemm_destroy) {}

  // Returns the C handle without transferring ownership; null if empty.
  accel_gemm handle() const noexcept { return handle_.get(); }

  // Returns false if the object is empty.
  explicit operator bool() const noexcept { return handle_ != nullptr; }

  // Returns the file name of the vendor's library, or "" if none is used.
  std::string GetVendorLibrary() const {
    return GetOutput<const char*>(__func__, accel_gemm_get_vendor_library,
                                  handle());
  }

  // Enqueues the products that `desc` describes on `stream`.
  //
  // Throws kInvalidArgument for a stream of another device, unsupported types,
  // a leading dimension that is too small, or an output that overlaps an input.
  // Throws as Stream::Memset() does for an invalid operand.
  void Enqueue(const Stream& stream, const GemmDesc& desc) const {
    Check(accel_gemm_enqueue(handle(), stream.handle(), &desc), __func__);
  }

  // Appends the products that `desc` describes to `list`, and returns the index
  // of the last command that this appends. Validates `desc` as Enqueue() does.
  size_t Record(const CommandList& list, const GemmDesc& desc) const {
    return GetOutput<size_t>(__func__, accel_gemm_record, handle(),
                             list.handle(), &desc);
  }

 private:
  // Throws if `code` is an error, under the name `caller`.
  static void Check(Code code, const char* caller) {
    if (code == Code::kOk) return;
    std::string message = accel_gemm_last_error();
    throw Error(code, message.replace(0, message.find(':'), caller));
  }

  template <typename T, typename Function, typename... Args>
  static T GetOutput(const char* caller, Function function, Args... args) {
    T result{};
    Check(function(args..., &result), caller);
    return result;
  }

  std::shared_ptr<accel_gemm_s> handle_;
};

}  // namespace accel

ACCEL_DEFINE_ENUM_PRINTER(accel_element_type, ACCEL_ELEMENT_TYPES);

#endif  // ACCEL_GEMM_HPP_
