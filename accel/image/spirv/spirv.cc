#include "accel/image/spirv/spirv.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "accel/image/spirv/trap_flag.h"
#include "accel/support/status.h"

namespace accel {
namespace {

using Id = uint32_t;
using Words = std::span<const uint32_t>;
using Kind = SpirvParameter::Kind;

// Numbers from the SPIR-V specification.
constexpr uint32_t kMagic = 0x07230203;
constexpr size_t kHeaderWords = 5;
constexpr uint32_t kMaxIdBound = 0x3FFFFF;
constexpr uint32_t kAddressingPhysical64 = 2;
constexpr uint32_t kMemoryModelOpenCl = 2;
constexpr uint32_t kExecutionModelKernel = 6;
constexpr uint32_t kStorageWorkgroup = 4;
constexpr uint32_t kStorageCrossWorkgroup = 5;
constexpr uint32_t kStorageFunction = 7;
constexpr uint32_t kDecorationSpecId = 1;
constexpr uint32_t kDecorationCPacked = 10;
constexpr uint32_t kDecorationLinkageAttributes = 41;
constexpr uint32_t kLinkageImport = 1;

enum Opcode : uint16_t {
  kOpName = 5,
  kOpMemoryModel = 14,
  kOpEntryPoint = 15,
  kOpExecutionMode = 16,
  kOpTypeBool = 20,
  kOpTypeInt = 21,
  kOpTypeFloat = 22,
  kOpTypeVector = 23,
  kOpTypeArray = 28,
  kOpTypeStruct = 30,
  kOpTypePointer = 32,
  kOpTypeForwardPointer = 39,
  kOpConstant = 43,
  kOpSpecConstantTrue = 48,
  kOpSpecConstantFalse = 49,
  kOpSpecConstant = 50,
  kOpFunction = 54,
  kOpFunctionParameter = 55,
  kOpFunctionEnd = 56,
  kOpFunctionCall = 57,
  kOpVariable = 59,
  kOpDecorate = 71,
};

// Larger types count as having no size, so that sizes cannot wrap.
constexpr size_t kMaxTypeSize = size_t{1} << 31;

template <typename... Args>
absl::Status MakeInvalidError(const absl::FormatSpec<Args...>& format,
                              Args... args) {
  return Annotate(MakeError(ACCEL_INVALID_ARGUMENT, format, args...),
                  "invalid SPIR-V");
}

// Returns the minimum number of operands that the parser reads for `opcode`.
size_t GetMinOperandCount(Opcode opcode) {
  switch (opcode) {
    case kOpFunction:
      return 4;
    case kOpEntryPoint:
    case kOpTypeVector:
    case kOpTypeArray:
    case kOpTypePointer:
    case kOpConstant:
    case kOpSpecConstant:
    case kOpFunctionCall:
    case kOpVariable:
      return 3;
    case kOpTypeBool:
    case kOpTypeStruct:
      return 1;
    case kOpName:
    case kOpMemoryModel:
    case kOpExecutionMode:
    case kOpTypeInt:
    case kOpTypeFloat:
    case kOpTypeForwardPointer:
    case kOpSpecConstantTrue:
    case kOpSpecConstantFalse:
    case kOpFunctionParameter:
    case kOpDecorate:
      return 2;
    default:
      return 0;
  }
}

// Returns the literal string at the start of `words`, or nullopt if it is
// unterminated.
std::optional<std::string_view> ReadString(Words words) {
  const std::string_view text(reinterpret_cast<const char*>(words.data()),
                              words.size_bytes());
  const size_t length = text.find('\0');
  if (length == text.npos) return std::nullopt;
  return text.substr(0, length);
}

size_t RoundUp(size_t size, size_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

// A type's layout under OpenCL's rules, and how it is passed to a kernel.
struct Type {
  size_t size = 0;
  size_t alignment = 1;
  SpirvParameter parameter = {};
};

Type MakeValueType(size_t size, size_t alignment) {
  if (size == 0 || size > kMaxTypeSize) return {};
  return {size, alignment, {Kind::kValue, size}};
}

class Parser {
 public:
  absl::Status Read(Opcode opcode, Words operands) {
    if (operands.size() < GetMinOperandCount(opcode)) {
      return MakeInvalidError("opcode %d has %d operands and needs %d",
                              static_cast<int>(opcode), operands.size(),
                              GetMinOperandCount(opcode));
    }
    switch (opcode) {
      case kOpEntryPoint:
        return ReadEntryPoint(operands);
      case kOpDecorate:
      case kOpName:
      case kOpExecutionMode:
        if (opcode == kOpDecorate) ReadDecoration(operands);
        if (opcode == kOpName &&
            ReadString(operands.subspan(1)) == kTrapFlagName) {
          trap_flags_.insert(operands[0]);
        }
        annotated_.insert(operands[0]);
        return absl::OkStatus();
      case kOpMemoryModel:
        is_opencl_ = operands[0] == kAddressingPhysical64 &&
                     operands[1] == kMemoryModelOpenCl;
        return absl::OkStatus();
      default:
        // If an instruction has a result, it is one of the first two operands.
        for (Id id : operands.first(std::min<size_t>(operands.size(), 2))) {
          referenced_.insert(id);
        }
        ReadDeclaration(opcode, operands);
        return ReadFunctionPart(opcode, operands);
    }
  }

  absl::StatusOr<SpirvModule> Finish() && {
    if (!is_opencl_) {
      return MakeInvalidError("the memory model is not Physical64 OpenCL");
    }
    if (function_ != nullptr) {
      return MakeInvalidError("it ends inside a function");
    }
    if (entry_points_.empty()) return MakeInvalidError("it has no entry point");
    for (Id id : called_) {
      if (!functions_.contains(id)) {
        return MakeInvalidError(
            "function %%%d is missing; is the image truncated?", id);
      }
    }
    for (Id id : annotated_) {
      if (!referenced_.contains(id)) {
        return MakeInvalidError(
            "%%%d is never defined; is the image truncated?", id);
      }
    }
    for (const auto& [name, id] : entry_points_) {
      module_.kernels[name] = functions_[id];
    }
    return std::move(module_);
  }

 private:
  absl::Status ReadEntryPoint(Words operands) {
    const std::optional<std::string_view> name =
        ReadString(operands.subspan(2));
    if (!name.has_value()) {
      return MakeInvalidError("an entry point's name is unterminated");
    }
    if (operands[0] != kExecutionModelKernel) {
      return MakeInvalidError("an entry point is a shader, not a kernel");
    }
    entry_points_.emplace(*name, operands[1]);
    called_.insert(operands[1]);
    return absl::OkStatus();
  }

  void ReadDecoration(Words operands) {
    if (operands[1] == kDecorationCPacked) packed_.insert(operands[0]);
    if (operands[1] == kDecorationSpecId && operands.size() > 2) {
      spec_ids_[operands[0]] = operands[2];
    }
    if (operands[1] == kDecorationLinkageAttributes &&
        operands.back() != kLinkageImport) {
      exported_names_[operands[0]] =
          ReadString(operands.subspan(2)).value_or("");
    }
  }

  void ReadDeclaration(Opcode opcode, Words operands) {
    switch (opcode) {
      case kOpTypeBool:
        types_[operands[0]] = MakeValueType(1, 1);
        break;
      case kOpTypeInt:
      case kOpTypeFloat:
        types_[operands[0]] = MakeValueType(operands[1] / 8, operands[1] / 8);
        break;
      case kOpTypeVector: {
        const size_t size =
            types_[operands[1]].size * std::bit_ceil(size_t{operands[2]});
        types_[operands[0]] = MakeValueType(size, size);
        break;
      }
      case kOpTypeArray: {
        const Type element = types_[operands[1]];
        types_[operands[0]] = MakeValueType(
            element.size * lengths_[operands[2]], element.alignment);
        break;
      }
      case kOpTypeStruct:
        types_[operands[0]] =
            MakeStructType(operands.subspan(1), packed_.contains(operands[0]));
        break;
      case kOpTypeForwardPointer:
        types_[operands[0]] = MakePointerType(operands[1], {});
        break;
      case kOpTypePointer:
        types_[operands[0]] = MakePointerType(operands[1], types_[operands[2]]);
        pointees_[operands[0]] = operands[2];
        break;
      case kOpVariable:
        if (operands[2] == kStorageCrossWorkgroup &&
            exported_names_.contains(operands[1])) {
          module_.variables[exported_names_[operands[1]]] = {
              operands[1], operands[0], types_[pointees_[operands[0]]].size};
        }
        break;
      case kOpConstant:
        lengths_[operands[1]] = operands[2];
        break;
      case kOpSpecConstantTrue:
      case kOpSpecConstantFalse:
      case kOpSpecConstant:
        if (spec_ids_.contains(operands[1])) {
          module_.constants[spec_ids_[operands[1]]] = types_[operands[0]].size;
        }
        break;
      default:
        break;
    }
  }

  Type MakeStructType(Words members, bool packed) {
    size_t size = 0;
    size_t alignment = 1;
    for (Id id : members) {
      const Type member = types_[id];
      if (member.size == 0) return {};
      const size_t member_alignment = packed ? 1 : member.alignment;
      size = RoundUp(size, member_alignment) + member.size;
      alignment = std::max(alignment, member_alignment);
    }
    return MakeValueType(RoundUp(size, alignment), alignment);
  }

  static Type MakePointerType(uint32_t storage, const Type& pointee) {
    Type type = {8, 8, {Kind::kPointer, 8}};
    if (storage == kStorageWorkgroup) type.parameter = {Kind::kSharedMemory, 0};
    // A struct is passed by value as a pointer to the kernel's private copy.
    if (storage == kStorageFunction) {
      type.parameter = MakeValueType(pointee.size, 1).parameter;
    }
    return type;
  }

  absl::Status ReadFunctionPart(Opcode opcode, Words operands) {
    if (opcode < kOpFunction || opcode > kOpFunctionCall) {
      return absl::OkStatus();
    }
    if ((opcode == kOpFunction) != (function_ == nullptr)) {
      return MakeInvalidError("opcode %d is %s a function",
                              static_cast<int>(opcode),
                              function_ == nullptr ? "outside" : "inside");
    }
    if (opcode == kOpFunction) {
      function_ = &functions_[operands[1]];
    } else if (opcode == kOpFunctionParameter) {
      SpirvParameter& parameter =
          function_->emplace_back(types_[operands[0]].parameter);
      parameter.is_trap_flag =
          parameter.kind == Kind::kPointer && trap_flags_.contains(operands[1]);
    } else if (opcode == kOpFunctionCall) {
      called_.insert(operands[2]);
    } else {
      function_ = nullptr;
    }
    return absl::OkStatus();
  }

  SpirvModule module_;
  bool is_opencl_ = false;
  std::map<std::string, Id> entry_points_;
  std::map<Id, Type> types_;
  std::map<Id, uint32_t> lengths_;
  std::map<Id, uint32_t> spec_ids_;
  std::map<Id, Id> pointees_;
  std::map<Id, std::string> exported_names_;
  std::set<Id> packed_;
  std::set<Id> trap_flags_;
  std::map<Id, std::vector<SpirvParameter>> functions_;
  // The parameters of the function being read.
  std::vector<SpirvParameter>* function_ = nullptr;
  std::set<Id> called_;
  // The targets of names, decorations and execution modes.
  std::set<Id> annotated_;
  std::set<Id> referenced_;
};

absl::Status CheckHeader(Words words) {
  if (words[0] != kMagic) {
    return MakeInvalidError("it starts with %#010x, not %#010x", words[0],
                            kMagic);
  }
  if ((words[1] & 0xFFFF00FF) != 0x00010000) {
    return MakeInvalidError("its version word is %#010x, not a 1.x", words[1]);
  }
  if (words[3] == 0 || words[3] > kMaxIdBound) {
    return MakeInvalidError("its id bound is %d, not 1 to %d", words[3],
                            kMaxIdBound);
  }
  if (words[4] != 0) {
    return MakeInvalidError("its schema is %d, not 0", words[4]);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<SpirvModule> ParseSpirv(std::string_view image) {
  if (image.size() % 4 != 0 || image.size() / 4 < kHeaderWords) {
    return MakeInvalidError("%d bytes are not a header and whole words",
                            image.size());
  }
  std::vector<uint32_t> words(image.size() / 4);
  std::memcpy(words.data(), image.data(), image.size());
  ACCEL_RETURN_IF_ERROR(CheckHeader(words));

  Parser parser;
  for (Words remaining = Words(words).subspan(kHeaderWords);
       !remaining.empty();) {
    const size_t length = remaining[0] >> 16;
    if (length == 0 || length > remaining.size()) {
      return MakeInvalidError(
          "the instruction at byte %d declares %d words; %d remain",
          image.size() - remaining.size_bytes(), length, remaining.size());
    }
    ACCEL_RETURN_IF_ERROR(
        parser.Read(static_cast<Opcode>(remaining[0] & 0xFFFF),
                    remaining.subspan(1, length - 1)));
    remaining = remaining.subspan(length);
  }
  return std::move(parser).Finish();
}

}  // namespace accel
