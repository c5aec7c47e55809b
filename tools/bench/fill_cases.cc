#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "accel/accel.hpp"
#include "tools/bench/cases.h"
#include "tools/bench/shapes.h"

namespace accel::bench {
namespace {

constexpr int kRandomShapeCount = 32;

// Width is in elements; the rest are in bytes.
struct Shape {
  size_t row_bytes() const { return width * element_size; }
  size_t end() const {
    return offset + (depth - 1) * slice_pitch + (height - 1) * pitch +
           row_bytes();
  }

  size_t element_size;
  size_t offset;
  size_t width;
  size_t height = 1;
  size_t pitch = row_bytes();
  size_t depth = 1;
  size_t slice_pitch = pitch * height;
};

std::string GetCaseName(const Shape& shape) {
  return FormatShape(absl::StrCat(shape.element_size, " B x ", shape.width),
                     shape, shape.offset);
}

// Whether each element in `bytes` has the bytes 1, 2, ..., and all else is 0.
bool IsFilled(const Shape& shape, const std::vector<uint8_t>& bytes) {
  std::vector<uint8_t> row(shape.row_bytes());
  for (size_t x = 0; x < row.size(); ++x) {
    row[x] = (x & (shape.element_size - 1)) + 1;
  }
  for (size_t z = 0; z < shape.depth; ++z) {
    for (size_t y = 0; y < shape.height; ++y) {
      const size_t at = shape.offset + z * shape.slice_pitch + y * shape.pitch;
      if (std::memcmp(&bytes[at], row.data(), row.size()) != 0) return false;
    }
  }
  const size_t zero_count = std::ranges::count(bytes, uint8_t{0});
  return bytes.size() - zero_count == row.size() * shape.height * shape.depth;
}

CaseResult TimeFill(const BenchmarkContext& context, const Shape& shape) {
  const size_t size = shape.end() + 64;
  if (!FitsOnDevice(context, size)) return SkipTooLarge();
  const Buffer buffer = context.device.Allocate(size);
  const uint64_t mask =
      ~uint64_t{0} >> (64 - std::min<size_t>(shape.element_size, 8) * 8);
  const MemsetDesc desc = {
      .dst = buffer.data() + shape.offset,
      .element_size = shape.element_size,
      .width = shape.width,
      .height = shape.height,
      .pitch = shape.pitch,
      .value = 0x0807060504030201 & mask,
      .value_high = shape.element_size == 16 ? uint64_t{0x100F0E0D0C0B0A09} : 0,
      .depth = shape.depth,
      .slice_pitch = shape.slice_pitch,
  };
  const Job fill = [&] { context.stream.Memset(desc); };

  std::vector<uint8_t> bytes(size);
  context.stream.Memset({.dst = buffer.data(), .width = size});
  fill();
  context.stream.Copy(bytes.data(), buffer.data(), size);
  return {CompareTimes(context, Metric::kThroughput, fill,
                       context.baseline->Fill(desc)),
          IsFilled(shape, bytes)};
}

// From 4 KiB to 128 MiB, log-uniformly distributed.
Shape MakeRandomShape(std::mt19937& random) {
  const auto get_log_uniform = [&](size_t max) {
    return GetLogUniform(max, random);
  };
  const size_t element_size = size_t{1} << (random() % 5);
  const size_t elements = get_log_uniform(32768) * 4096 / element_size;
  const size_t offset = random() % 2 * (random() % 64) * element_size;
  const uint32_t kind = random() % 8;
  if (kind == 0) return {element_size, offset, elements};

  const size_t depth = kind == 1 ? 1 + get_log_uniform(64) : 1;
  const size_t width =
      get_log_uniform(std::min<size_t>(elements / depth / 2, 65536));
  const size_t height = std::max<size_t>(elements / depth / width, 2);
  const size_t row = width * element_size;
  const size_t pitch = random() % 2 == 0 && row >= 128
                           ? (row / 256 + 1) * 256
                           : row + get_log_uniform(2 * width) * element_size;
  return {element_size,        offset, width, height, pitch, depth,
          pitch * height + 256};
}

}  // namespace

void AddFillCases(uint32_t seed, std::vector<Case>& cases) {
  const auto add = [&](const char* group, const Shape& shape) {
    cases.push_back(
        {group, GetCaseName(shape), [shape](const BenchmarkContext& context) {
           return TimeFill(context, shape);
         }});
  };
  for (const Shape& shape : std::vector<Shape>{
           {1, 0, 64, kMiB, 256},
           {2, 0, 128, kMiB, 512},
           {4, 0, 16, kMiB, 512},
           {4, 0, 1, 4 * kMiB, 64},
           {1, 0, 3, 4 * kMiB, 4},
       }) {
    add("narrow fill", shape);
  }
  for (const Shape& shape : std::vector<Shape>{
           {1, 0, 1024 * kMiB},
           {4, 0, 256 * kMiB},
           {16, 0, 64 * kMiB},
           {4, 0, 1024},
           {8, 0, 512},
           {1, 0, 16000, 16384, 16384},
           {1, 3, 4093, 65536, 4099},
           {4, 0, 3840, 2160, 15872},
           {4, 0, 250, 256, 1024, 256, 300 * size_t{1024}},
       }) {
    add("other fill", shape);
  }
  std::mt19937 random(seed);
  for (int i = 0; i < kRandomShapeCount; ++i) {
    add("random fill", MakeRandomShape(random));
  }
}

}  // namespace accel::bench
