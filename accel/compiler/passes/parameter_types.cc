#include "accel/compiler/passes/parameter_types.h"

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/Support/JSON.h"

namespace accel::passes {
namespace {

namespace dwarf = ::llvm::dwarf;
using ::llvm::DIType;

constexpr uint64_t kPointerSize = 8;

// Returns the type that `type` modifies, points to or has elements of.
const DIType* GetBaseType(const DIType* type) {
  if (const auto* derived = llvm::dyn_cast<llvm::DIDerivedType>(type)) {
    return derived->getBaseType();
  }
  return llvm::cast<llvm::DICompositeType>(type)->getBaseType();
}

bool HasTag(const DIType* type, auto... tags) {
  return type != nullptr && ((type->getTag() == tags) || ...);
}

bool IsTypedefOrQualifier(const DIType* type) {
  return HasTag(type, dwarf::DW_TAG_typedef, dwarf::DW_TAG_template_alias,
                dwarf::DW_TAG_const_type, dwarf::DW_TAG_volatile_type,
                dwarf::DW_TAG_restrict_type, dwarf::DW_TAG_atomic_type);
}

bool IsPointer(const DIType* type) {
  return HasTag(type, dwarf::DW_TAG_pointer_type, dwarf::DW_TAG_reference_type,
                dwarf::DW_TAG_rvalue_reference_type);
}

struct Category {
  // An element of accel/image/metadata.cc's kValueKindNames.
  llvm::StringRef kind = "unknown";
  uint64_t size = 0;
};

llvm::StringRef GetBasicKind(const llvm::DIBasicType& type) {
  switch (type.getEncoding()) {
    case dwarf::DW_ATE_boolean:
      return "bool";
    case dwarf::DW_ATE_signed:
    case dwarf::DW_ATE_signed_char:
      return "signed";
    case dwarf::DW_ATE_unsigned:
    case dwarf::DW_ATE_unsigned_char:
    case dwarf::DW_ATE_UTF:
      return "unsigned";
    case dwarf::DW_ATE_float:
      if (type.getSizeInBits() != 16) return "float";
      return type.getName() == "__bf16" ? "bfloat16" : "half";
    default:
      return "unknown";
  }
}

Category Categorize(const DIType* type) {
  type = GetUnderlyingType(type);
  if (type == nullptr || llvm::isa<llvm::DISubroutineType>(type)) return {};
  if (IsPointer(type)) return {"pointer", kPointerSize};
  const uint64_t size = type->getSizeInBits() / 8;
  if (const auto* basic = llvm::dyn_cast<llvm::DIBasicType>(type)) {
    return {GetBasicKind(*basic), size};
  }
  if (HasTag(type, dwarf::DW_TAG_enumeration_type)) {
    return Categorize(GetBaseType(type));
  }
  // The dialect's 16-bit floats are structs, perhaps only declared here.
  if (type->getName() == "__half") return {"half", 2};
  if (type->getName() == "__nv_bfloat16") return {"bfloat16", 2};
  return {"struct", size};
}

// Returns whether a pointer to `element` is commonly one to any memory: whether
// it is an enum such as std::byte, or is spelled with the keyword `char`.
bool IsUntypedElement(const DIType* element) {
  while (
      HasTag(element, dwarf::DW_TAG_const_type, dwarf::DW_TAG_volatile_type)) {
    element = GetBaseType(element);
  }
  return HasTag(GetUnderlyingType(element), dwarf::DW_TAG_enumeration_type) ||
         (HasTag(element, dwarf::DW_TAG_base_type) &&
          element->getName().ends_with("char"));
}

// Returns the data members and base classes of the struct or union `type`.
std::vector<const llvm::DIDerivedType*> GetMembers(const DIType* type) {
  std::vector<const llvm::DIDerivedType*> members;
  const auto* composite = llvm::dyn_cast_or_null<llvm::DICompositeType>(type);
  if (composite == nullptr) return members;
  for (const llvm::DINode* element : composite->getElements()) {
    const auto* member = llvm::dyn_cast<llvm::DIDerivedType>(element);
    if (HasTag(member, dwarf::DW_TAG_member, dwarf::DW_TAG_inheritance) &&
        !member->isStaticMember()) {
      members.push_back(member);
    }
  }
  return members;
}

// Returns the category of the one scalar that the struct `type` wraps, if any.
Category CategorizeOnlyMember(const DIType* type) {
  const std::vector members = GetMembers(GetUnderlyingType(type));
  if (members.size() != 1) return {};
  const DIType* const member = members.front()->getBaseType();
  const Category category = Categorize(member);
  return category.kind == "struct" ? CategorizeOnlyMember(member) : category;
}

// Returns the byte offsets of the pointers in a value of `type`.
std::vector<uint64_t> FindPointerOffsets(const DIType* type) {
  type = GetUnderlyingType(type);
  if (IsPointer(type)) return {0};
  std::vector<uint64_t> offsets;
  const auto add_shifted = [&](const std::vector<uint64_t>& inner,
                               uint64_t shift) {
    for (const uint64_t offset : inner) offsets.push_back(offset + shift);
  };
  if (HasTag(type, dwarf::DW_TAG_array_type)) {
    const std::vector inner = FindPointerOffsets(GetBaseType(type));
    if (inner.empty()) return {};
    const uint64_t stride = Categorize(GetBaseType(type)).size;
    for (uint64_t shift = 0; shift < type->getSizeInBits() / 8;
         shift += stride) {
      add_shifted(inner, shift);
    }
    return offsets;
  }
  for (const llvm::DIDerivedType* member : GetMembers(type)) {
    add_shifted(FindPointerOffsets(member->getBaseType()),
                member->getOffsetInBits() / 8);
  }
  // The members of a union overlap.
  llvm::sort(offsets);
  offsets.erase(llvm::unique(offsets), offsets.end());
  return offsets;
}

// Returns `type` as the source spells it, with typedefs.
std::string FormatType(const DIType* type) {
  if (type == nullptr) return "void";
  const auto qualify = [&](const std::string& qualifier) {
    const std::string base = FormatType(GetBaseType(type));
    return IsPointer(GetBaseType(type)) ? base + " " + qualifier
                                        : qualifier + " " + base;
  };
  switch (type->getTag()) {
    case dwarf::DW_TAG_const_type:
      return qualify("const");
    case dwarf::DW_TAG_volatile_type:
      return qualify("volatile");
    case dwarf::DW_TAG_restrict_type:
    case dwarf::DW_TAG_atomic_type:
      return FormatType(GetBaseType(type));
    case dwarf::DW_TAG_pointer_type:
      return FormatType(GetBaseType(type)) + "*";
    case dwarf::DW_TAG_reference_type:
    case dwarf::DW_TAG_rvalue_reference_type:
      return FormatType(GetBaseType(type)) + "&";
    case dwarf::DW_TAG_array_type:
      return FormatType(GetBaseType(type)) + "[]";
    case dwarf::DW_TAG_subroutine_type:
      return "(function)";
    default:
      return type->getName().empty()
                 ? "(unnamed)"
                 : QualifyName(type->getScope(), type->getName());
  }
}

}  // namespace

llvm::json::Object DescribeParameterType(const DIType* type) {
  const Category category = Categorize(type);
  llvm::json::Object fields{{"type_name", FormatType(type)},
                            {"kind", category.kind},
                            {"size", category.size}};
  Category element;
  if (category.kind == "pointer") {
    const DIType* const pointee = GetBaseType(GetUnderlyingType(type));
    if (!IsUntypedElement(pointee)) element = Categorize(pointee);
    if (IsConstType(pointee)) fields["is_const"] = true;
  } else if (category.kind == "struct") {
    element = CategorizeOnlyMember(type);
    fields["pointer_offsets"] = FindPointerOffsets(type);
  }
  if (element.kind != "unknown") {
    fields["element_kind"] = element.kind;
    fields["element_size"] = element.size;
  }
  return fields;
}

const DIType* GetUnderlyingType(const DIType* type) {
  while (IsTypedefOrQualifier(type)) type = GetBaseType(type);
  return type;
}

bool IsConstType(const DIType* type) {
  if (HasTag(type, dwarf::DW_TAG_const_type)) return true;
  return (IsTypedefOrQualifier(type) ||
          HasTag(type, dwarf::DW_TAG_array_type)) &&
         IsConstType(GetBaseType(type));
}

std::string QualifyName(const llvm::DIScope* scope, llvm::StringRef name) {
  if (!llvm::isa_and_present<llvm::DINamespace, DIType>(scope)) {
    return name.str();
  }
  // An anonymous namespace adds no qualifier.
  return QualifyName(scope->getScope(),
                     scope->getName().empty()
                         ? name.str()
                         : (scope->getName() + "::" + name).str());
}

}  // namespace accel::passes
