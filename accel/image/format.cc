#include "accel/image/format.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "accel/image/bundle.h"

namespace accel {

bool IsSpirv(std::string_view image) {
  return image.starts_with("\x03\x02\x23\x07");
}

bool IsPtx(std::string_view image) {
  while (true) {
    image = absl::StripLeadingAsciiWhitespace(image);
    const bool is_line_comment = image.starts_with("//");
    if (!is_line_comment && !image.starts_with("/*")) break;
    const std::string_view end = is_line_comment ? "\n" : "*/";
    const size_t found = image.find(end, 2);
    if (found == image.npos) return false;
    image.remove_prefix(found + end.size());
  }
  return image.starts_with(".version");
}

accel_module_format DetectFormat(std::string_view image) {
  if (IsBundle(image)) return ACCEL_MODULE_BUNDLE;
  if (IsSpirv(image)) return ACCEL_MODULE_SPIRV;
  // The image may include a string literal's terminator.
  const bool is_text = image.find('\0') >= image.size() - 1;
  return is_text && !IsPtx(image) &&
                 (absl::StrContains(image, "__global__") ||
                  absl::StrContains(image, "#include"))
             ? ACCEL_MODULE_SOURCE
             : ACCEL_MODULE_NATIVE;
}

}  // namespace accel
