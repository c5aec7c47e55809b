// A fake CBLAS, cuBLAS and hipBLAS 2, for the fake drivers, whose memory the
// host can access. It waits for its stream and then multiplies on the host. The
// enumerators are written as numbers, independently of blas_api.h.

#include <dlfcn.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "accel/gemm.h"
#include "tests/gemm/elements.h"

namespace accel::conformance {
namespace {

constexpr int kSuccess = 0;
constexpr int kFailure = 13;

std::atomic<int> call_count = 0;
std::atomic<int> handle_count = 0;
std::atomic<int> allocation_failure_count = 0;
std::atomic<bool> is_destroy_blocked = false;

// Returns ALLOC_FAILED if a test has requested another failure.
int Allocate(bool is_cuda) {
  if (allocation_failure_count == 0) return kSuccess;
  --allocation_failure_count;
  return is_cuda ? 3 : 2;
}

void Require(bool condition, const char* rule) {
  if (condition) return;
  std::fprintf(stderr, "fake BLAS: violated: %s\n", rule);
  std::abort();
}

struct Handle {
  bool is_cuda;
  void* stream = nullptr;
  bool has_workspace = false;
  bool has_exact_reductions = false;
};

int CreateHandle(bool is_cuda, void** handle) {
  if (const int status = Allocate(is_cuda); status != kSuccess) return status;
  *handle = new Handle{.is_cuda = is_cuda};
  ++handle_count;
  return kSuccess;
}

// Column-major unless `transposed`.
struct Matrices {
  size_t GetIndex(int batch, int row, int column) const {
    return batch * stride + (transposed ? row : column) * leading_dimension +
           (transposed ? column : row);
  }
  double Read(int batch, int row, int column) const {
    return ReadElement(type, data, GetIndex(batch, row, column));
  }
  void CheckShape(int row_count, int column_count) const {
    Require(leading_dimension >= (transposed ? column_count : row_count),
            "a leading dimension is at least the length of a line");
  }

  const void* data;
  accel_element_type type;
  bool transposed;
  int64_t leading_dimension;
  int64_t stride = 0;
};

void Multiply(int m, int n, int k, int batch_count, double alpha,
              const Matrices& a, const Matrices& b, double beta,
              const Matrices& c) {
  a.CheckShape(m, k);
  b.CheckShape(k, n);
  c.CheckShape(m, n);
  ++call_count;
  for (int i = 0; i < batch_count * m * n; ++i) {
    const int batch = i / n / m, row = i / n % m, column = i % n;
    double sum = 0;
    for (int j = 0; j < k; ++j) {
      sum += a.Read(batch, row, j) * b.Read(batch, j, column);
    }
    WriteElement(
        c.type, const_cast<void*>(c.data), c.GetIndex(batch, row, column),
        alpha * sum + (beta == 0 ? 0 : beta * c.Read(batch, row, column)));
  }
}

accel_element_type DecodeType(int type) {
  if (type == 2) return ACCEL_ELEMENT_FLOAT16;
  if (type == 14) return ACCEL_ELEMENT_BFLOAT16;
  if (type == 3) return ACCEL_ELEMENT_INT8;
  if (type == 10) return ACCEL_ELEMENT_INT32;
  Require(type == 0, "a data type is known");
  return ACCEL_ELEMENT_FLOAT32;
}

bool IsTransposed(int operation, int no_transpose) {
  Require(operation == no_transpose || operation == no_transpose + 1,
          "an operation is known");
  return operation != no_transpose;
}

// Returns false if the stream is being captured.
bool Synchronize(const Handle& handle) {
  void* const driver = dlopen(
      std::getenv(handle.is_cuda ? "ACCEL_CUDA_LIBRARY" : "ACCEL_HIP_LIBRARY"),
      RTLD_NOW);
  void* const function = dlsym(
      driver, handle.is_cuda ? "cuStreamSynchronize" : "hipStreamSynchronize");
  return reinterpret_cast<int (*)(void*)>(function)(handle.stream) == 0;
}

}  // namespace

// NOLINTBEGIN(*-identifier-naming,*-internal-linkage)
#define DEFINE_ALIAS(name, original) \
  decltype(original) name __attribute__((alias(#original)))

extern "C" {

int CountFakeCalls() { return call_count; }
int CountFakeHandles() { return handle_count; }
void FailFakeAllocations(int count) { allocation_failure_count = count; }
void SetFakeDestroyBlocked(bool is_blocked) { is_destroy_blocked = is_blocked; }

void cblas_sgemm(int layout, int a_operation, int b_operation, int m, int n,
                 int k, float alpha, const float* a, int lda, const float* b,
                 int ldb, float beta, float* c, int ldc) {
  Require(layout == 101, "the layout is row-major");
  constexpr accel_element_type kType = ACCEL_ELEMENT_FLOAT32;
  Multiply(m, n, k, 1, alpha, {a, kType, !IsTransposed(a_operation, 111), lda},
           {b, kType, !IsTransposed(b_operation, 111), ldb}, beta,
           {c, kType, true, ldc});
}

int cublasCreate_v2(void** handle) {
  return CreateHandle(/*is_cuda=*/true, handle);
}

int hipblasCreate(void** handle) {
  return CreateHandle(/*is_cuda=*/false, handle);
}

int cublasDestroy_v2(void* handle) {
  while (is_destroy_blocked) std::this_thread::yield();
  delete static_cast<Handle*>(handle);
  --handle_count;
  return kSuccess;
}
DEFINE_ALIAS(hipblasDestroy, cublasDestroy_v2);

const char* cublasGetStatusName(int) { return "FAKE_STATUS"; }
DEFINE_ALIAS(hipblasStatusToString, cublasGetStatusName);

int cublasSetStream_v2(void* opaque, void* stream) {
  auto& handle = *static_cast<Handle*>(opaque);
  Require(handle.is_cuda || handle.stream == nullptr || handle.stream == stream,
          "streams do not share the scratch memory of a hipBLAS handle");
  handle.stream = stream;
  handle.has_workspace = false;
  return kSuccess;
}
DEFINE_ALIAS(hipblasSetStream, cublasSetStream_v2);

int cublasSetWorkspace_v2(void* handle, void* workspace, size_t size) {
  static_cast<Handle*>(handle)->has_workspace =
      workspace != nullptr && size != 0;
  return kSuccess;
}

int cublasSetMathMode(void* handle, int mode) {
  static_cast<Handle*>(handle)->has_exact_reductions = mode == 16;
  return kSuccess;
}

int cublasGemmStridedBatchedEx(void* opaque, int a_operation, int b_operation,
                               int m, int n, int k, const void* alpha,
                               const void* a, int a_type, int lda,
                               int64_t a_stride, const void* b, int b_type,
                               int ldb, int64_t b_stride, const void* beta,
                               void* c, int c_type, int ldc, int64_t c_stride,
                               int batch_count, int compute_type,
                               int algorithm) {
  const auto& handle = *static_cast<Handle*>(opaque);
  const bool is_cuda = handle.is_cuda;
  const bool is_integer = DecodeType(a_type) == ACCEL_ELEMENT_INT8;
  const int no_transpose = is_cuda ? 0 : 111;
  Require(
      compute_type == (is_cuda ? (is_integer ? 72 : 68) : (is_integer ? 9 : 2)),
      "the compute type is that of the sums");
  Require(algorithm == (is_cuda ? -1 : 160), "the algorithm is the default");
  Require(!is_cuda || handle.has_exact_reductions, "sums are not rounded");
  Require(!is_integer || (IsTransposed(a_operation, no_transpose) &&
                          !IsTransposed(b_operation, no_transpose) &&
                          lda % 4 == 0 && ldb % 4 == 0),
          "integer inputs are aligned, and contiguous along k");
  if (const int status = Allocate(is_cuda); status != kSuccess) return status;
  if (!Synchronize(handle)) {
    Require(handle.has_workspace, "a captured call has a workspace");
    return kFailure;
  }
  const accel_element_type scalar =
      is_integer ? ACCEL_ELEMENT_INT32 : ACCEL_ELEMENT_FLOAT32;
  Multiply(m, n, k, batch_count, ReadElement(scalar, alpha, 0),
           {a, DecodeType(a_type), IsTransposed(a_operation, no_transpose), lda,
            a_stride},
           {b, DecodeType(b_type), IsTransposed(b_operation, no_transpose), ldb,
            b_stride},
           ReadElement(scalar, beta, 0),
           {c, DecodeType(c_type), false, ldc, c_stride});
  return kSuccess;
}
DEFINE_ALIAS(hipblasGemmStridedBatchedEx_v2, cublasGemmStridedBatchedEx);

int cublasGemmEx(void* handle, int a_operation, int b_operation, int m, int n,
                 int k, const void* alpha, const void* a, int a_type, int lda,
                 const void* b, int b_type, int ldb, const void* beta, void* c,
                 int c_type, int ldc, int compute_type, int algorithm) {
  return cublasGemmStridedBatchedEx(
      handle, a_operation, b_operation, m, n, k, alpha, a, a_type, lda, 0, b,
      b_type, ldb, 0, beta, c, c_type, ldc, 0, 1, compute_type, algorithm);
}
DEFINE_ALIAS(hipblasGemmEx_v2, cublasGemmEx);

}  // extern "C"
// NOLINTEND(*-identifier-naming,*-internal-linkage)

}  // namespace accel::conformance
