#include "backends/hip/code_object.h"

#include <elf.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/image/bytes.h"
#include "accel/image/elf.h"
#include "accel/support/status.h"
#include "nlohmann/json.hpp"

namespace accel::hip {
namespace {

using nlohmann::json;

constexpr uint32_t kMetadataNoteType = 32;
constexpr std::string_view kMetadataNoteName("AMDGPU\0", 7);

constexpr size_t PadToWord(size_t size) { return (size + 3) / 4 * 4; }

// Returns the content of the metadata note, which is in MessagePack format.
absl::StatusOr<std::string_view> FindMetadata(const Elf& elf) {
  for (const ElfSection& section : elf.sections) {
    if (section.header.sh_type != SHT_NOTE) continue;
    const std::string_view notes = section.content;
    for (size_t offset = 0; offset < notes.size();) {
      ACCEL_ASSIGN_OR_RETURN(const auto note,
                             ReadAt<Elf64_Nhdr>(notes, offset, "a note"));
      const size_t name = offset + sizeof(note);
      const size_t start = name + PadToWord(note.n_namesz);
      ACCEL_ASSIGN_OR_RETURN(const std::string_view content,
                             Slice(notes, start, note.n_descsz, "a note"));
      if (note.n_type == kMetadataNoteType &&
          notes.substr(name, note.n_namesz) == kMetadataNoteName) {
        return content;
      }
      offset = start + PadToWord(note.n_descsz);
    }
  }
  return absl::InvalidArgumentError("the code object has no metadata");
}

CodeObject::Kernel ReadKernel(const json& metadata) {
  CodeObject::Kernel kernel = {
      .name = metadata.at(".name"),
      .static_shared_memory = metadata.at(".group_segment_fixed_size"),
      .max_block_threads = metadata.at(".max_flat_workgroup_size"),
      .register_count = metadata.value(".vgpr_count", 0U),
      .spill_memory = metadata.value(".private_segment_fixed_size", 0U),
      .scalar_register_count = metadata.value(".sgpr_count", 0U)};
  if (!metadata.contains(".args")) return kernel;
  for (const json& argument : metadata.at(".args")) {
    if (argument.at(".value_kind").get<std::string>().starts_with("hidden_")) {
      continue;
    }
    kernel.parameters.push_back(
        {.offset = argument.at(".offset"), .size = argument.at(".size")});
  }
  return kernel;
}

}  // namespace

absl::StatusOr<CodeObject> ParseCodeObject(std::string_view image) {
  if (!IsElf(image)) {
    return MakeError(
        ACCEL_INVALID_ARGUMENT,
        "invalid image: its %d bytes are not an AMD GPU code object",
        image.size());
  }
  ACCEL_ASSIGN_OR_RETURN(const Elf elf, ParseElf(image, EM_AMDGPU));
  if (elf.header.e_type != ET_DYN) {
    return absl::InvalidArgumentError("the code object has not been linked");
  }
  ACCEL_ASSIGN_OR_RETURN(const std::string_view packed, FindMetadata(elf));
  try {
    const json metadata = json::from_msgpack(packed, /*strict=*/false);
    CodeObject object = {.target = metadata.at("amdhsa.target")};
    for (const json& kernel : metadata.at("amdhsa.kernels")) {
      object.kernels.push_back(ReadKernel(kernel));
    }
    return object;
  } catch (const json::exception& error) {
    return MakeError(ACCEL_INVALID_ARGUMENT,
                     "the code object's metadata is malformed, or older than "
                     "code object version 4: %s",
                     error.what());
  }
}

}  // namespace accel::hip
