// Detects the format of an image from its content.

#ifndef ACCEL_IMAGE_FORMAT_H_
#define ACCEL_IMAGE_FORMAT_H_

#include <string_view>

#include "accel/c/module_types.h"

namespace accel {

bool IsSpirv(std::string_view image);
bool IsPtx(std::string_view image);

// Returns the format of `image`, never ACCEL_MODULE_AUTO. Text that contains a
// kernel or an #include is source. An unrecognized image is native, and the
// plugin validates it.
accel_module_format DetectFormat(std::string_view image);

}  // namespace accel

#endif  // ACCEL_IMAGE_FORMAT_H_
