#include "accel/image/cubin.h"

#include <elf.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/image/bytes.h"
#include "accel/image/elf.h"
#include "accel/support/status.h"

namespace accel {
namespace {

// The section .nv.info is a sequence of these headers.
struct AttributeHeader {
  uint8_t format;
  uint8_t attribute;
  // For kSizedFormat, the number of bytes that follow.
  uint16_t value;
};

// What follows the header of the attributes below.
struct FunctionAttribute {
  uint32_t symbol_index;
  uint32_t value;
};

constexpr uint8_t kSizedFormat = 4;
constexpr uint8_t kMinStackSizeAttribute = 0x12;
constexpr uint8_t kRegisterCountAttribute = 0x2F;

}  // namespace

absl::StatusOr<std::map<std::string, CubinFunction>> ReadCubinFunctions(
    std::string_view cubin) {
  ACCEL_ASSIGN_OR_RETURN(const Elf elf, ParseElf(cubin, EM_CUDA));
  std::map<std::string, CubinFunction> functions;
  const auto section =
      std::ranges::find(elf.sections, ".nv.info", &ElfSection::name);
  if (section == elf.sections.end()) return functions;
  for (size_t offset = 0; offset < section->content.size();) {
    ACCEL_ASSIGN_OR_RETURN(
        const auto header,
        ReadAt<AttributeHeader>(section->content, offset, "an attribute"));
    const size_t start = offset + sizeof(header);
    offset = start + (header.format == kSizedFormat ? header.value : 0);
    if (header.attribute != kMinStackSizeAttribute &&
        header.attribute != kRegisterCountAttribute) {
      continue;
    }
    ACCEL_ASSIGN_OR_RETURN(
        const auto attribute,
        ReadAt<FunctionAttribute>(section->content, start, "an attribute"));
    if (attribute.symbol_index >= elf.symbols.size()) {
      return MakeError(ACCEL_INVALID_ARGUMENT,
                       "invalid image: an attribute refers to symbol %d of %d",
                       attribute.symbol_index, elf.symbols.size());
    }
    CubinFunction& function =
        functions[std::string(elf.symbols[attribute.symbol_index].name)];
    if (header.attribute == kRegisterCountAttribute) {
      function.register_count = attribute.value;
    } else if (attribute.value != UINT32_MAX) {  // Recursion has no bound.
      function.stack_size = attribute.value;
    }
  }
  return functions;
}

}  // namespace accel
