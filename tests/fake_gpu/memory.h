// Simulated GPU memory, with the rules that CUDA and ROCr share.

#ifndef TESTS_FAKE_GPU_MEMORY_H_
#define TESTS_FAKE_GPU_MEMORY_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "accel/plugin.h"
#include "tests/fake_gpu/machine.h"

namespace accel::fake_gpu {

// Methods return false, null or 0 on failure. Thread-safe.
class Memory {
 public:
  using BlockId = uint64_t;

  // An allocation, a mapping or registered host memory.
  struct Region {
    std::byte* base = nullptr;
    size_t size = 0;
    accel_memory_kind kind = ACCEL_MEMORY_DEVICE;
    int device = 0;
    bool is_mapping = false;
    bool is_registered = false;
    // For a mapping, each device's access.
    std::map<int, accel_access> access = {};
    // When `access` was last set.
    std::chrono::steady_clock::time_point access_time = {};
  };

  static Memory& Get();

  size_t GetFreeBytes(int device);
  // Returns the number of regions and unreleased blocks. Excludes reservations,
  // which the HIP plugin keeps after use.
  size_t CountObjects() const;
  std::optional<Region> Find(const void* address) const;

  void* Allocate(accel_memory_kind kind, int device, size_t size);
  bool Free(void* base);

  // Adds memory that the caller owns: a host range, or a module's variable.
  bool Register(void* base, size_t size, int device,
                accel_memory_kind kind = ACCEL_MEMORY_PINNED);
  bool Unregister(void* base);

  // Reserves at `hint` if it is free, and else at a multiple of `alignment`.
  void* Reserve(size_t size, void* hint, size_t alignment = kGranularity);
  bool Unreserve(void* base);
  // A shareable block holds a file descriptor.
  BlockId CreateBlock(int device, size_t size, bool shareable);
  // Returns a file descriptor, or -1 on failure.
  int ExportBlock(BlockId id);
  BlockId ImportBlock(int device, int fd);
  // Releases `id`. The block stays alive while it is mapped.
  bool ReleaseBlock(BlockId id);
  bool Map(void* address, size_t size, BlockId id);
  // Unmaps exactly one mapping. If `leave_host_mapping` is true, the block
  // stays mapped without access, and allocated, until another mapping replaces
  // it.
  bool Unmap(void* address, size_t size, bool leave_host_mapping = false);
  // Sets the access of `device` to each mapping that the range overlaps, in
  // full. `address` must be the start of a mapping.
  bool SetAccess(void* address, size_t size, int device, accel_access access);
  // Returns the sizes of the mappings in the reservation that contains
  // `address`.
  std::vector<size_t> GetMappingSizes(const void* address) const;

 private:
  struct Block;
  struct Entry {
    Region region;
    std::shared_ptr<Block> block = nullptr;
  };
  struct Reservation {
    std::byte* base;
    size_t size;
    std::vector<std::byte*> mappings = {};
  };

  Memory();

  bool TryDeductFreeBytes(int device, size_t size);
  // Returns whether no region overlaps the range.
  bool IsUnused(const std::byte* base, size_t size) const;
  BlockId AddBlock(std::shared_ptr<Block> block);
  void EraseReplacedHostMappings();

  mutable std::mutex mutex_;
  std::vector<size_t> free_bytes_;
  std::map<const void*, Entry> entries_;
  std::map<const void*, Reservation> reservations_;
  std::map<BlockId, std::shared_ptr<Block>> blocks_;
  std::map<void*, std::shared_ptr<Block>> host_mappings_;
  // HIP interprets a block's id as the start of an address range.
  BlockId next_block_ = BlockId{1} << 47;
};

}  // namespace accel::fake_gpu

#endif  // TESTS_FAKE_GPU_MEMORY_H_
