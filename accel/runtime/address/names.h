// The names that the user has given to memory, handles and objects. One table
// keeps them all by address, which is all that a command knows of its memory.

#ifndef ACCEL_RUNTIME_ADDRESS_NAMES_H_
#define ACCEL_RUNTIME_ADDRESS_NAMES_H_

#include <atomic>
#include <string>
#include <string_view>

#include "accel/runtime/address/generation.h"
#include "accel/runtime/address/interval.h"

namespace accel::core {

// Names `bytes` until `generation` reports that they are freed. An empty `name`
// removes the name.
void SetName(Interval bytes, GenerationSnapshot generation,
             std::string_view name);

// Names the host object at `object`.
inline void SetName(const void* object, std::string_view name,
                    GenerationSnapshot generation = {}) {
  SetName({ToAddress(object), ToAddress(object) + 1}, generation, name);
}

// Returns the name of the memory or object at `pointer`, or an empty string.
std::string FindName(const void* pointer);

// Returns `name` as it follows a noun: after a space, quoted, and escaped to
// one line. Returns an empty string if `name` is empty.
std::string FormatNameSuffix(std::string_view name);

// The name of the object that has it as a member. Thread-safe.
class ObjectName {
 public:
  ObjectName() = default;
  ObjectName(const ObjectName&) = delete;
  ObjectName& operator=(const ObjectName&) = delete;
  ~ObjectName() {
    if (is_set_) Set("");
  }

  // Returns false if the object has never had a name. Takes no lock.
  bool is_set() const { return is_set_; }

  std::string Get() const { return is_set_ ? FindName(this) : ""; }
  void Set(std::string_view name) {
    is_set_ = true;
    SetName(this, name);
  }

  // Returns text such as `timeline "ready"`, or else `a timeline`.
  std::string Describe(std::string_view article, std::string_view noun) const;

 private:
  std::atomic<bool> is_set_ = false;
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_ADDRESS_NAMES_H_
