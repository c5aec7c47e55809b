// The memory that one command uses, and how the command is ordered with each
// operand:
//
//   accel's own       the allocation records which stream uses it
//   on the device     the command goes between the earlier and later work of
//                     the stream that the array's library is working on
//   any other array   the command has finished with it when the call returns,
//                     except that a graph's submission keeps a host array alive

#ifndef INTEGRATIONS_PYTHON_NATIVE_OPERANDS_H_
#define INTEGRATIONS_PYTHON_NATIVE_OPERANDS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "integrations/python/native/binding.h"
#include "integrations/python/native/interpreter.h"
#include "integrations/python/native/layout.h"
#include "integrations/python/native/objects.h"
#include "integrations/python/native/torch_tensor.h"

#pragma GCC visibility push(hidden)
namespace accel::python {

struct ForeignArray;

struct Usage {
  bool writes = false;
  // A copy also accepts pageable memory.
  bool is_copy = false;
  // A kernel or a native call accesses it, so the runtime cannot check the
  // bytes.
  bool is_dereferenced = false;
  // Appended to the error message for a read-only array.
  const char* hint = "";
};

struct Operand {
  // Whether it is host memory that is not pinned. Queries the runtime.
  bool IsPageable() const;

  Layout layout;
  // Another library's array on the host.
  bool is_host_array = false;
};

// A command's use of accel's memory.
struct MemoryUse {
  Ref<Allocation> allocation;
  Extent bytes;
  ArgumentName name;
  Usage usage;
  // The operand is the allocation and not a view, so it implies only that the
  // command uses some of the bytes. An address range may then have holes.
  bool is_whole = false;
};

// A recorded command's use of another library's array.
struct ArrayUse {
  nb::object array;
  // Keeps `bytes` valid.
  nb::object owner;
  Extent bytes;
  Usage usage;
};

// What recorded commands keep alive, and check again at each submission.
struct RecordedOperands {
  std::vector<MemoryUse> memory;
  std::vector<ArrayUse> arrays;
};

class Operands {
 public:
  // For a command that runs now.
  explicit Operands(StreamObject& stream)
      : device_(stream.device()),
        stream_(&stream),
        stream_lease_(stream.AcquireLease()) {}
  // For a command that is recorded.
  explicit Operands(DeviceObject& device) : device_(device) {}

  const DeviceObject& device() const { return device_; }
  bool is_recording() const { return stream_ == nullptr; }

  Operand AddOperand(nb::handle value, ArgumentName name, Usage usage);
  void AddOwnedMemory(const Memory& memory, ArgumentName name, Usage usage) {
    Allocation& allocation = memory.allocation;
    if (is_recording() || !allocation.needs_no_checks() ||
        allocation.device.get() != &device_) [[unlikely]] {
      AddWithFullChecks(memory, name, usage);
      return;
    }
    memory.CheckUsable(name);
    leases_.emplace_back(allocation);
    allocation.RecordUse(*stream_);
  }
  // Adds memory that the command identifies only by `address`.
  void AddAddress(const void* address, Usage usage);
  // Converts an AccessPolicyWindow or None, and adds its base array.
  AccessPolicyWindow ReadWindow(nb::handle window);
  // Adds each of `arrays`, and appends its extent to `spans`.
  void AddSpans(nb::handle arrays, ArgumentName name, Usage usage,
                std::vector<MemorySpan>& spans);
  // Adds the operands of a graph that is being submitted.
  void AddRecorded(const RecordedOperands& recorded);
  // Keeps `object` alive until the command has finished.
  void AddRetained(nb::handle object) {
    owners_.push_back(nb::borrow(object));
    retains_owners_ = true;
  }

  // Calls `body`, with the GIL, in order with the operands' other work. `body`
  // calls Submit() once.
  template <typename Body>
  void RunInOrder(Body body) {
    if (owners_.empty() && !finishes_before_) [[likely]] {
      body();
    } else {
      OrderWithArrays(body);
    }
  }
  // Calls `submit`, with the GIL, while the operands' mappings cannot change.
  // Raises if they have changed since the operands were added.
  template <typename Function>
  void Submit(Function submit) {
    if (guarded_.empty() && written_tensors_.empty()) [[likely]] {
      submit();
      is_submitted_ = true;
    } else {
      SubmitGuarded(submit);
    }
  }
  // Calls Submit(submit) inside RunInOrder().
  template <typename Function>
  void Run(Function submit) {
    RunInOrder([&] { Submit(submit); });
  }

  RecordedOperands& recorded() { return recorded_; }
  // Makes the storage of recorded host tensors non-resizable. Call once the
  // core has accepted the command.
  void FinishRecording() const;

 private:
  void AddWithFullChecks(const Memory& memory, ArgumentName name, Usage usage);
  void AddMemory(const MemoryUse& memory);
  void AddArray(const ForeignArray& array, Usage usage);
  void CheckAccess(const MemoryUse& memory) const;
  void OrderWithArrays(absl::FunctionRef<void()> body);
  void SubmitGuarded(absl::FunctionRef<void()> submit);

  DeviceObject& device_;
  StreamObject* const stream_ = nullptr;
  // Another thread may close these while the command waits.
  const std::optional<Lease<StreamObject>> stream_lease_;
  absl::InlinedVector<Lease<Allocation>, 8> leases_;
  // Dereferenced memory whose mappings another thread may change.
  absl::InlinedVector<MemoryUse, 2> guarded_;
  RecordedOperands recorded_;
  std::vector<TensorStorage> recorded_storages_;
  absl::InlinedVector<nb::object, 4> owners_;
  absl::InlinedVector<nb::object, 2> written_tensors_;
  absl::InlinedVector<void*, 2> producers_;
  bool finishes_before_ = false;
  bool finishes_after_ = false;
  bool retains_owners_ = false;
  bool is_submitted_ = false;
};

}  // namespace accel::python
#pragma GCC visibility pop

#endif  // INTEGRATIONS_PYTHON_NATIVE_OPERANDS_H_
