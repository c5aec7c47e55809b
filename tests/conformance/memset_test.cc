#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "accel/accel.hpp"
#include "gtest/gtest.h"
#include "tests/conformance/fixture.h"

namespace accel::conformance {
namespace {

constexpr size_t kGiB = size_t{1} << 30;

class MemsetTest : public DeviceTest {
 protected:
  // Runs `desc` at `offset` in a buffer of `size` test bytes, and compares the
  // whole buffer with the model.
  testing::AssertionResult FillMatchesModel(size_t size, size_t offset,
                                            MemsetDesc desc) const {
    Bytes expected = MakeTestBytes(size, 1);
    const Buffer buffer = Upload(expected);
    desc.dst = buffer.data() + offset;
    stream_.Memset(desc);
    ApplyFill(desc, buffer.data(), expected);
    return AreBytesEqual(Download(buffer), expected) << " after " << desc;
  }
};

TEST_F(MemsetTest, PitchedFillRepeatsTheWholeElement) {
  const std::vector<Bytes> elements = {{0x78, 0x56, 0x34, 0x12}, {0xEF, 0xBE}};
  for (const Bytes& element : elements) {
    const size_t size = element.size();
    const Buffer buffer = Upload(Bytes(512, 0xEE));
    stream_.Memset({.dst = buffer.data(),
                    .element_size = size,
                    .width = 3,
                    .height = 5,
                    .pitch = 64,
                    .value = size == 4 ? 0x12345678U : 0xBEEFU});
    const Bytes result = Download(buffer);
    for (size_t row = 0; row < 5; ++row) {
      for (size_t i = 0; i < 3 * size; ++i) {
        EXPECT_EQ(result[row * 64 + i], element[i % size]);
      }
    }
    EXPECT_EQ(512 - std::ranges::count(result, 0xEE), size == 4 ? 60 : 30);
  }
}

TEST_F(MemsetTest, ByteFillMayBeMisalignedButWordFillIsRejected) {
  const Buffer buffer = Upload(Bytes(16, 0));
  stream_.Memset({.dst = buffer.data() + 1, .width = 7, .value = 1});
  EXPECT_ERROR(stream_.Memset({.dst = buffer.data() + 2,
                               .element_size = 4,
                               .width = 1,
                               .value = 9}),
               Code::kInvalidArgument, "not aligned to a 4-byte element");
  EXPECT_EQ(Download(buffer),
            Bytes({0, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0}));
}

TEST_F(MemsetTest, FillsEveryElementSizeInEveryRank) {
  for (size_t size = 1; size <= 16; size *= 2) {
    MemsetDesc desc = {
        .element_size = size,
        .width = 37,
        .value = 0x8877665544332211 &
                 (~uint64_t{0} >> (64 - std::min<size_t>(size, 8) * 8)),
        .value_high = size == 16 ? 0xFFEEDDCCBBAA9900 : 0};
    EXPECT_TRUE(FillMatchesModel(32768, size, desc));
    desc.height = 7;
    desc.pitch = 41 * size;
    EXPECT_TRUE(FillMatchesModel(32768, size, desc));
    desc.depth = 3;
    desc.slice_pitch = 300 * size;
    EXPECT_TRUE(FillMatchesModel(32768, size, desc));
  }
}

TEST_F(MemsetTest, FillsManyNarrowRows) {
  for (const size_t width : {1, 3, 6, 16, 31, 64, 100}) {
    for (const size_t gap : {1, 4, 16}) {
      EXPECT_TRUE(FillMatchesModel((width + gap) * 4099 + 32, gap,
                                   {.width = width,
                                    .height = 4099,
                                    .pitch = width + gap,
                                    .value = 0xA5}));
    }
  }
}

TEST_F(MemsetTest, FillsRowsWithALargePitch) {
  EXPECT_TRUE(FillMatchesModel(7 << 20, 4,
                               {.element_size = 2,
                                .width = 5,
                                .height = 3,
                                .pitch = 3 << 20,
                                .value = 0x1234}));
}

TEST_F(MemsetTest, FillsPinnedMemory) {
  const Buffer pinned = device().AllocateHost(4096);
  Bytes expected = MakeTestBytes(pinned.size(), 2);
  std::memcpy(pinned.data(), expected.data(), expected.size());
  const MemsetDesc desc = {.dst = pinned.data() + 8,
                           .element_size = 4,
                           .width = 5,
                           .height = 9,
                           .pitch = 100,
                           .value = 0xCAFEF00D};
  stream_.Memset(desc);
  stream_.Synchronize();
  ApplyFill(desc, pinned.data(), expected);
  EXPECT_EQ(std::memcmp(pinned.data(), expected.data(), expected.size()), 0);
}

TEST_F(MemsetTest, FillsAnotherDevicesMemoryInStreamOrder) {
  if (!other_device()) GTEST_SKIP() << "there is only one device";
  const Buffer remote = other_device().Allocate(4);
  const Buffer local = Upload({1, 2, 3, 4});
  stream_.Copy(remote.data(), local.data(), 4);
  stream_.Memset({.dst = remote.data(), .width = 1, .value = 5});
  stream_.MemsetBatch(
      {{.dst = local.data(), .width = 1, .value = 6},
       {.dst = remote.data() + 2, .element_size = 2, .width = 1, .value = 7}});
  EXPECT_EQ(Download(remote), Bytes({5, 2, 7, 0}));
  EXPECT_EQ(Download(local), Bytes({6, 2, 3, 4}));
}

TEST_F(MemsetTest, LastRowNeedsNoPadding) {
  EXPECT_TRUE(FillMatchesModel(
      2 * 256 + 12, 0, {.width = 12, .height = 3, .pitch = 256, .value = 7}));
}

TEST_F(MemsetTest, EmptyFillSucceeds) {
  EXPECT_NO_THROW(stream_.Memset({}));
  EXPECT_TRUE(FillMatchesModel(64, 0, {.width = 8, .height = 0, .value = 1}));
  EXPECT_TRUE(FillMatchesModel(64, 64, {.width = 8, .value = 1, .depth = 0}));
}

TEST_F(MemsetTest, CApiDefaultsOmittedFieldsToOne) {
  const Buffer buffer = Upload(Bytes(16, 0));
  const auto make_desc = [&](size_t offset, size_t height, size_t depth) {
    return MemsetDesc{.dst = buffer.data() + offset,
                      .element_size = 0,
                      .width = 1,
                      .height = height,
                      .value = 9,
                      .depth = depth};
  };
  // The last descriptor has an explicit height of 0, so it is empty.
  const std::vector<MemsetDesc> descs = {make_desc(0, 0, 0), make_desc(2, 2, 1),
                                         make_desc(5, 1, 1),
                                         make_desc(7, 0, 1)};
  const auto expect_filled = [&] {
    EXPECT_EQ(Download(buffer.data(), 8), Bytes({9, 0, 9, 9, 0, 9, 0, 0}));
    stream_.Memset({.dst = buffer.data(), .width = 16});
  };
  const CommandList list = device().CreateCommandList();
  for (const MemsetDesc& desc : descs) {
    EXPECT_EQ(accel_stream_memset(stream_.handle(), &desc), Code::kOk);
    EXPECT_EQ(accel_command_list_memset(list.handle(), &desc, nullptr),
              Code::kOk);
  }
  expect_filled();
  EXPECT_EQ(
      accel_stream_memset_batch(stream_.handle(), descs.data(), descs.size()),
      Code::kOk);
  expect_filled();
  stream_.Submit(list.Compile());
  expect_filled();

  // With a nonzero height, a depth of 0 is ambiguous: it may mean no slices.
  MemsetDesc rows = make_desc(0, 2, 0);
  EXPECT_EQ(accel_stream_memset(stream_.handle(), &rows),
            Code::kInvalidArgument);
  EXPECT_EQ(accel_stream_memset_batch(stream_.handle(), &rows, 1),
            Code::kInvalidArgument);
  stream_.Memset(rows);
  stream_.MemsetBatch({rows});
  rows.slice_pitch = 2;
  EXPECT_EQ(accel_stream_memset(stream_.handle(), &rows), Code::kOk);
  EXPECT_EQ(Download(buffer), Bytes(16, 0));
}

TEST_F(MemsetTest, NegativeValueThatFitsIsTruncated) {
  const Buffer buffer = Upload(Bytes(8, 0));
  std::byte* const p = buffer.data();
  stream_.Memset({.dst = p, .width = 2, .value = static_cast<uint64_t>(-1)});
  stream_.MemsetBatch({{.dst = p + 4,
                        .element_size = 4,
                        .width = 1,
                        .value = static_cast<uint64_t>(-2)}});
  EXPECT_ERROR(
      stream_.Memset(
          {.dst = p, .width = 1, .value = static_cast<uint64_t>(-129)}),
      Code::kInvalidArgument, "does not fit");
  EXPECT_EQ(Download(buffer), Bytes({255, 255, 0, 0, 254, 255, 255, 255}));
}

TEST_F(MemsetTest, InvalidFillIsRejectedAndHasNoEffect) {
  const Bytes original = MakeTestBytes(768, 3);
  const Buffer buffer = Upload(original);
  std::byte* const p = buffer.data();
  const auto expect_rejected = [&](const MemsetDesc& desc, Code code,
                                   const char* text) {
    EXPECT_ERROR(stream_.Memset(desc), code, text) << desc;
  };

  expect_rejected(
      {.dst = p, .width = 12, .height = 4, .pitch = 256}, Code::kOutOfRange,
      "Memset: row 3 ends at byte 780 of a 768-byte buffer (width 12, "
      "pitch 256)");
  expect_rejected({.dst = p + 1, .width = 768}, Code::kOutOfRange, "byte 769");
  expect_rejected({.dst = p + 768, .width = 1}, Code::kOutOfRange,
                  "768-byte buffer");
  expect_rejected({.dst = p, .width = 16, .height = 4, .depth = 13},
                  Code::kOutOfRange, "row 0 of slice 12");
  expect_rejected({.dst = p, .width = SIZE_MAX}, Code::kOutOfRange, "");
  expect_rejected({.dst = p, .element_size = 16, .width = (SIZE_MAX >> 4) + 2},
                  Code::kOutOfRange, "");
  expect_rejected({.dst = p, .width = 1, .height = 3, .pitch = size_t{1} << 63},
                  Code::kOutOfRange, "");
  expect_rejected({.dst = p,
                   .width = 1,
                   .height = size_t{1} << 32,
                   .depth = size_t{1} << 32},
                  Code::kOutOfRange, "");

  const Code invalid = Code::kInvalidArgument;
  expect_rejected({.dst = nullptr, .width = 1}, invalid, "null");
  for (const size_t size : {3, 32}) {
    expect_rejected({.dst = p, .element_size = size, .width = 1}, invalid,
                    "element_size");
  }
  expect_rejected({.dst = p, .width = 1, .value = 0x100}, invalid, "0x100");
  expect_rejected({.dst = p, .element_size = 8, .width = 1, .value_high = 1},
                  invalid, "value_high");
  expect_rejected({.dst = p + 8, .element_size = 16, .width = 1}, invalid,
                  "aligned");
  expect_rejected(
      {.dst = p, .element_size = 4, .width = 1, .height = 2, .pitch = 6},
      invalid, "pitch 6");
  expect_rejected(
      {.dst = p, .element_size = 2, .width = 1, .depth = 2, .slice_pitch = 5},
      invalid, "slice_pitch 5");
  expect_rejected({.dst = p, .width = 8, .height = 2, .pitch = 7}, invalid,
                  "pitch 7");
  expect_rejected(
      {.dst = p, .width = 8, .height = 2, .depth = 2, .slice_pitch = 15},
      invalid, "slice_pitch 15");
  EXPECT_EQ(Download(buffer), original);

  Bytes pageable(64, 5);
  expect_rejected({.dst = pageable.data(), .width = 64}, invalid, "pageable");
  EXPECT_EQ(pageable, Bytes(64, 5));
}

TEST_F(MemsetTest, FillIsBoundedByTheRequestedSize) {
  const Buffer buffer = device().Allocate(10);
  EXPECT_ERROR(stream_.Memset({.dst = buffer.data(), .width = 11}),
               Code::kOutOfRange, "10-byte buffer");
  EXPECT_ERROR(stream_.Memset({.dst = buffer.data() + 16, .width = 1}),
               Code::kOutOfRange, "10-byte buffer");
}

TEST_F(MemsetTest, EndPointerOfASmallBufferIsOutOfRange) {
  std::vector<Buffer> buffers(64);
  for (size_t i = 0; i < buffers.size(); ++i) {
    const size_t size = size_t{512} << (i % 5);
    buffers[i] =
        i % 2 == 0 ? device().Allocate(size) : device().AllocateHost(size);
  }
  const uint8_t byte = 0;
  for (const Buffer& buffer : buffers) {
    std::byte* const end = buffer.data() + buffer.size();
    EXPECT_ERROR(stream_.Memset({.dst = end, .width = 1}), Code::kOutOfRange);
    EXPECT_ERROR(stream_.Copy(end, &byte, 1), Code::kOutOfRange);
  }
}

TEST_F(MemsetTest, FillsBeyond4GiB) {
  constexpr size_t kSize = 4 * kGiB + 8192;
  const MemoryUsage usage = device().GetMemoryUsage();
  if (device().info().max_allocation_size < kSize ||
      (usage.free_is_known ? usage.free : usage.total) < 5 * kGiB) {
    GTEST_SKIP() << "the device cannot allocate more than 4 GiB";
  }
  const Buffer buffer = device().Allocate(kSize);
  const auto read_word = [&](size_t offset) {
    return DownloadAs<uint64_t>(buffer.data() + offset, 1)[0];
  };
  const std::vector<size_t> probes = {
      8, kGiB, 2 * kGiB - 8, 3 * kGiB, 4 * kGiB - 8, 4 * kGiB, kSize - 16};

  stream_.Memset({.dst = buffer.data(), .width = kSize, .value = 0x11});
  for (const size_t offset : probes) {
    EXPECT_EQ(read_word(offset), 0x1111111111111111);
  }

  constexpr uint64_t kValue = 0x0102030405060708;
  stream_.Memset({.dst = buffer.data() + 8,
                  .element_size = 8,
                  .width = kSize / 8 - 2,
                  .value = kValue});
  for (const size_t offset : probes) {
    EXPECT_EQ(read_word(offset), kValue) << offset;
  }
  EXPECT_EQ(read_word(0), 0x1111111111111111);
  EXPECT_EQ(read_word(kSize - 8), 0x1111111111111111);

  stream_.Memset(
      {.dst = buffer.data(), .width = 1, .height = 2, .pitch = 4 * kGiB + 64});
  EXPECT_EQ(read_word(4 * kGiB + 64), kValue & ~uint64_t{0xFF});
  EXPECT_EQ(read_word(64), kValue);
}

}  // namespace
}  // namespace accel::conformance
