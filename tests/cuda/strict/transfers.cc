// Fills and copies.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "tests/cuda/strict/driver.h"
#include "tests/fake_gpu/memory.h"

namespace accel::fake_gpu {
namespace {

// The driver copies up to this much pageable memory into the command itself.
constexpr size_t kMaxInlineUpload = size_t{64} << 10;

// `width` counts elements of type T.
template <typename T>
Result Fill(CUstream stream, CUdeviceptr dst, T value, size_t width,
            size_t height = 1, size_t pitch = 0) {
  return Submit(stream, MakeFill({.dst = ToPointer(dst),
                                  .element_size = sizeof(T),
                                  .width = width,
                                  .height = height,
                                  .pitch = pitch,
                                  .value = value}));
}

Result UploadPageable(CUdeviceptr dst, CUdeviceptr src, size_t size,
                      Stream& stream) {
  const auto region = Memory::Get().Find(ToPointer(dst));
  Require(size <= kMaxInlineUpload && region.has_value() &&
              region->kind == ACCEL_MEMORY_DEVICE,
          "only a small upload reads pageable memory: any other copy blocks");
  Require(GetCaptureStatus(stream) == CaptureStatus::kNone,
          "no copy of pageable memory is captured: it is read at each launch");
  return RunPageableUpload(ToPointer(dst), ToPointer(src), size, stream);
}

CUresult CopyBatch(CUdeviceptr* dsts, CUdeviceptr* srcs, size_t* sizes,
                   size_t count, CUmemcpyAttributes* attributes,
                   size_t* attribute_indices, size_t attribute_count,
                   CUstream stream) {
  RETURN_IF_FAILED(BeginCall("cuMemcpyBatchAsync_v2"));
  RETURN_IF_FAILED(CheckCurrentContext());
  RETURN_IF_FAILED(Validate(stream != nullptr && count > 0 &&
                            attribute_count == 1 && attribute_indices[0] == 0 &&
                            attributes[0].srcAccessOrder ==
                                CU_MEMCPY_SRC_ACCESS_ORDER_STREAM));
  if (InvalidateCapture(*GetStream(stream))) return kCaptureUnsupported;
  // The copies of a batch have no order.
  for (size_t i = count; i-- > 0;) {
    RETURN_IF_FAILED(Submit(stream, MakeCopy({ToPointer(dsts[i]), sizes[i]},
                                             {ToPointer(srcs[i]), sizes[i]})));
  }
  return kSuccess;
}

}  // namespace

Command MakeFill(const accel_memset_desc& desc) {
  const size_t pitch = desc.height == 1 ? 0 : desc.pitch;
  if ((std::bit_cast<uintptr_t>(desc.dst) | pitch) % desc.element_size != 0 ||
      pitch > kMaxPitch) {
    return nullptr;
  }
  return std::bind_front(RunFill, desc);
}

Command MakeCopy(const Rows& dst, const Rows& src) {
  return std::bind_front(RunCopy, dst, src);
}

// NOLINTBEGIN(*-identifier-naming,*-internal-linkage,*-parameter-name)
extern "C" {

CUresult cuMemsetD8Async(CUdeviceptr dst, uint8_t value, size_t count,
                         CUstream stream) {
  BEGIN_STREAM_CALL(stream);
  return Fill(stream, dst, value, count);
}

CUresult cuMemsetD16Async(CUdeviceptr dst, uint16_t value, size_t count,
                          CUstream stream) {
  BEGIN_STREAM_CALL(stream);
  return Fill(stream, dst, value, count);
}

CUresult cuMemsetD32Async(CUdeviceptr dst, uint32_t value, size_t count,
                          CUstream stream) {
  BEGIN_STREAM_CALL(stream);
  return Fill(stream, dst, value, count);
}

CUresult cuMemsetD2D8Async(CUdeviceptr dst, size_t pitch, uint8_t value,
                           size_t width, size_t height, CUstream stream) {
  BEGIN_STREAM_CALL(stream);
  return Fill(stream, dst, value, width, height, pitch);
}

CUresult cuMemsetD2D16Async(CUdeviceptr dst, size_t pitch, uint16_t value,
                            size_t width, size_t height, CUstream stream) {
  BEGIN_STREAM_CALL(stream);
  return Fill(stream, dst, value, width, height, pitch);
}

CUresult cuMemsetD2D32Async(CUdeviceptr dst, size_t pitch, uint32_t value,
                            size_t width, size_t height, CUstream stream) {
  BEGIN_STREAM_CALL(stream);
  return Fill(stream, dst, value, width, height, pitch);
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t size,
                       CUstream stream) {
  BEGIN_STREAM_CALL(stream);
  if (!Memory::Get().Find(ToPointer(src)).has_value()) {
    return UploadPageable(dst, src, size, *GetStream(stream));
  }
  return Submit(stream,
                MakeCopy({ToPointer(dst), size}, {ToPointer(src), size}));
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream stream) {
  BEGIN_STREAM_CALL(stream);
  return Submit(stream, MakePitchedCopy(*copy));
}

EXPORT_IF(GetDriverVersion() >= 13000, cuMemcpyBatchAsync_v2, CopyBatch);

}  // extern "C"
// NOLINTEND(*-identifier-naming,*-internal-linkage,*-parameter-name)

}  // namespace accel::fake_gpu
