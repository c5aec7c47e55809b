#ifndef BACKENDS_CPU_ARGUMENTS_H_
#define BACKENDS_CPU_ARGUMENTS_H_

#include <cstddef>
#include <memory>

#include "accel/types.h"

namespace accel::cpu {

// A copy of a launch's arguments, in one allocation.
class Arguments {
 public:
  // The strictest alignment that an argument can rely on.
  static constexpr size_t kMaxAlignment = 128;

  explicit Arguments(const accel_launch_args& args);

  const void* const* values() const { return storage_.get(); }

 private:
  // A pointer to each value, then the values.
  std::unique_ptr<const void*[]> storage_;
};

}  // namespace accel::cpu

#endif  // BACKENDS_CPU_ARGUMENTS_H_
