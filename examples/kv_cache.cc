// A paged key-value cache, as an inference server keeps one. It grows with the
// load, shrinks after it, and releases its memory when paused, while the
// pointers that kernels and graphs hold to its pages never change.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iostream>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "accel/accel.hpp"

namespace {

constexpr size_t kLayerCount = 4;
constexpr size_t kPageBytes = size_t{64} << 10;
constexpr size_t kMaxPages = 1 << 14;

// A page number stands for one page in each layer.
class PagedCache {
 public:
  explicit PagedCache(const accel::Device& device) {
    for (size_t i = 0; i < kLayerCount; ++i) {
      layers_.push_back(device.CreateGrowableBuffer(kMaxPages * kPageBytes));
    }
  }

  std::byte* GetPageAddress(size_t layer, size_t page) const {
    return layers_[layer].data() + page * kPageBytes;
  }

  // Returns the lowest free page, which keeps the cache compact.
  size_t AllocatePage() {
    if (!free_.empty()) return free_.extract(free_.begin()).value();
    Resize(page_count_ + 1);
    return page_count_ - 1;
  }
  void FreePage(size_t page) { free_.insert(page); }

  // Releases the free pages at the end.
  void Shrink() {
    size_t page_count = page_count_;
    while (page_count > 0 && free_.erase(page_count - 1) != 0) --page_count;
    Resize(page_count);
  }

  void Pause() const {
    for (const accel::GrowableBuffer& layer : layers_) layer.Pause();
  }
  void Resume() const {
    for (const accel::GrowableBuffer& layer : layers_) layer.Resume();
  }

  size_t committed() const {
    size_t bytes = 0;
    for (const accel::GrowableBuffer& layer : layers_) {
      bytes += layer.committed();
    }
    return bytes;
  }

 private:
  void Resize(size_t page_count) {
    for (const accel::GrowableBuffer& layer : layers_) {
      layer.Resize(page_count * kPageBytes);
    }
    page_count_ = page_count;
  }

  std::vector<accel::GrowableBuffer> layers_;
  size_t page_count_ = 0;
  std::set<size_t> free_;
};

// Keeps raw pointers to its pages, each of which is filled with its token.
class Sequence {
 public:
  void Extend(PagedCache& cache, const accel::Stream& stream, uint32_t token) {
    pages_.push_back(cache.AllocatePage());
    for (size_t layer = 0; layer < kLayerCount; ++layer) {
      entries_.push_back({cache.GetPageAddress(layer, pages_.back()), token});
      stream.Memset({.dst = entries_.back().address,
                     .element_size = sizeof(token),
                     .width = kPageBytes / sizeof(token),
                     .value = token});
    }
  }

  void FreePages(PagedCache& cache) {
    for (const size_t page : pages_) cache.FreePage(page);
    *this = {};
  }

  void Check(const accel::Stream& stream) const {
    std::vector<uint32_t> page(kPageBytes / sizeof(uint32_t));
    for (const Entry& entry : entries_) {
      stream.Copy(page.data(), entry.address, kPageBytes);
      if (std::ranges::count(page, entry.token) != std::ssize(page)) {
        throw std::runtime_error("lost token " + std::to_string(entry.token));
      }
    }
  }

 private:
  struct Entry {
    std::byte* address;
    uint32_t token;
  };

  std::vector<size_t> pages_;
  std::vector<Entry> entries_;
};

void Run() {
  const accel::Device device = accel::OpenDevice();
  const accel::Stream stream = device.CreateStream();
  PagedCache cache(device);
  const auto report = [&](const char* step) {
    std::cout << step << ": " << (cache.committed() >> 10) << " KiB of "
              << device.info().id() << '\n';
    return cache.committed();
  };

  Sequence chat;
  for (uint32_t token = 1; token <= 8; ++token) {
    chat.Extend(cache, stream, token);
  }
  const size_t small_load_bytes = report("one chat");

  Sequence document;
  for (uint32_t token = 100; token < 200; ++token) {
    document.Extend(cache, stream, token);
  }
  const size_t large_load_bytes = report("and a long document");
  document.Check(stream);

  document.FreePages(cache);
  cache.Shrink();
  const size_t shrunk_bytes = report("the document ends");

  cache.Pause();
  const size_t paused_bytes = report("paused");
  cache.Resume();
  chat.Extend(cache, stream, 9);
  report("resumed");

  chat.Check(stream);
  if (large_load_bytes <= small_load_bytes ||
      shrunk_bytes != small_load_bytes || paused_bytes != 0) {
    throw std::runtime_error("the memory did not follow the load");
  }
  std::cout << "Every page kept its address and contents.\n";
}

}  // namespace

int main() try { Run(); } catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
