#ifndef BACKENDS_CPU_KERNELS_THREAD_STORAGE_H_
#define BACKENDS_CPU_KERNELS_THREAD_STORAGE_H_

#include <cstddef>
#include <cstdint>
#include <span>

namespace accel::cpu {

// The thread-local variables of an image that dlopen() did not
// load. A thread's copy is created on first use, and freed when the thread ends
// or uses a later image with the same slot.
class ThreadStorage {
 public:
  // The x86-64 ABI's argument of __tls_get_addr(), with this object as the
  // module's id.
  struct Index {
    const ThreadStorage* storage;
    size_t offset;
  };

  // A copy has `size` bytes: `initial_bytes`, which must outlive this object,
  // and then zeros.
  ThreadStorage(std::span<const std::byte> initial_bytes, size_t size,
                size_t alignment);
  ThreadStorage(const ThreadStorage&) = delete;
  ThreadStorage& operator=(const ThreadStorage&) = delete;
  ~ThreadStorage();

  // The image's __tls_get_addr(). Thread-safe.
  static void* GetAddress(const Index* index) noexcept;

 private:
  // Returns the calling thread's copy, which it creates if necessary, and
  // caches it for GetAddress().
  std::byte* CacheTlsBlock() const;

  const std::span<const std::byte> initial_bytes_;
  const size_t size_;
  const size_t alignment_;
  // Indexes each thread's table of copies, and is reused.
  size_t slot_ = 0;
  // Never 0, and never reused.
  uint64_t generation_ = 0;
};

}  // namespace accel::cpu

#endif  // BACKENDS_CPU_KERNELS_THREAD_STORAGE_H_
