#include "integrations/python/native/operands.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "integrations/python/native/commands.h"
#include "integrations/python/native/foreign.h"
#include "integrations/python/native/retention.h"
#include "integrations/python/native/torch_tensor.h"

namespace accel::python {
namespace {

[[noreturn]] void RaiseReadOnly(ArgumentName name, Usage usage) {
  Raise(PyExc_ValueError, "%s is read-only%s", name.str(), usage.hint);
}

bool IsPageableAddress(const void* address) {
  return CallReleasingGilIfNeeded([&] { return QueryPointer(address); }).kind ==
         MemoryKind::kOrdinary;
}

}  // namespace

bool Operand::IsPageable() const {
  return is_host_array && IsPageableAddress(layout.data);
}

void Operands::AddWithFullChecks(const Memory& memory, ArgumentName name,
                                 Usage usage) {
  Allocation& allocation = memory.allocation;
  memory.CheckUsable(name);
  if (usage.writes && allocation.is_read_only) RaiseReadOnly(name, usage);
  const DeviceObject& owner = *allocation.device;
  const bool may_be_shared =
      owner.location.backend == device_.location.backend &&
      (allocation.kind == MemoryKind::kPinned || allocation.is_range());
  if (&owner != &device_ && usage.is_dereferenced && !may_be_shared) {
    RaiseDeviceMismatch(
        name, owner.device.info().id(), device_,
        owner.location == device_.location ? " in another context" : "");
  }
  MemoryUse used = {Ref(allocation), memory.layout.extent(), name, usage,
                    &memory == &allocation};
  if (is_recording()) {
    recorded_.memory.push_back(std::move(used));
  } else {
    AddMemory(used);
  }
}

void Operands::AddMemory(const MemoryUse& memory) {
  Allocation& allocation = *memory.allocation;
  allocation.CheckUsableUpTo(memory.bytes.end, memory.name);
  leases_.emplace_back(allocation);
  if (const TensorStorage* storage = allocation.tensor_storage.get()) {
    storage->CheckNotReallocated(memory.name);
    if (memory.usage.writes) written_tensors_.push_back(storage->tensor());
  }
  if (memory.usage.is_dereferenced && allocation.mappings != nullptr) {
    CheckAccess(memory);
    guarded_.push_back(memory);
  }
  allocation.RecordUse(*stream_);
}

void Operands::CheckAccess(const MemoryUse& memory) const {
  const Allocation& allocation = *memory.allocation;
  const Mappings& mappings = *allocation.mappings;
  const Location location = device_.location;
  const Access required =
      memory.usage.writes ? Access::kReadWrite : Access::kRead;
  if (memory.is_whole && mappings.HasAccessibleByte(location, required)) return;
  // A growable buffer may have been resized since the command was recorded.
  const Extent bytes =
      memory.is_whole ? allocation.layout.extent() : memory.bytes;
  mappings.CheckNotChanging(bytes, memory.name);
  if (!allocation.is_range()) {
    if (!memory.is_whole || !allocation.has_shrunk || bytes.size() != 0) return;
    Raise(PyExc_ValueError,
          "%s has shrunk to 0 bytes; if it is not accessed, pass a slice of it",
          memory.name.str());
  }

  // Uses the error codes that the runtime returns for a fill of the same bytes.
  const AccessMap& access = mappings.access;
  const uintptr_t base = ToAddress(allocation.layout.data);
  const auto denied = access.FindDenied(location, bytes, required);
  if (!denied.has_value()) return;
  const auto read_only = access.FindAllowed(
      location, {*denied, memory.is_whole ? bytes.end : *denied + 1},
      Access::kRead);
  if (read_only.has_value()) {
    throw Error(Code::kPermissionDenied,
                absl::StrFormat("%s is read-only at byte %d of its range%s",
                                memory.name.str(), *read_only - base,
                                memory.usage.hint));
  }
  throw Error(Code::kOutOfRange,
              absl::StrFormat("%s covers byte %d of its range, which is not "
                              "mapped or not accessible to %s",
                              memory.name.str(), *denied - base,
                              device_.device.info().id()));
}

Operand Operands::AddOperand(nb::handle value, ArgumentName name, Usage usage) {
  if (const Memory* memory = AsMemory(value)) {
    AddOwnedMemory(*memory, name, usage);
    return {memory->layout};
  }
  ForeignArray array = ReadForeignArray(
      value, name, device_,
      {.stream = stream_, .may_copy = !usage.writes && !is_recording()});
  if (usage.writes && array.is_read_only) RaiseReadOnly(name, usage);
  Operand operand = {std::move(array.layout), array.is_on_host};
  if (is_recording()) {
    if (!usage.is_copy && operand.IsPageable()) {
      Raise(PyExc_TypeError,
            "%s is pageable host memory, which a graph can only copy; pin it "
            "with Device.register_host",
            name.str());
    }
    if (array.tensor.is_valid()) {
      array.owner = recorded_storages_.emplace_back(array.tensor).tensor();
    }
    recorded_.arrays.push_back(
        {nb::borrow(value), array.owner, operand.layout.extent(), usage});
    return operand;
  }
  AddArray(array, usage);
  if (usage.is_copy && operand.IsPageable()) {
    // A download blocks in the runtime, which does not run signal handlers.
    finishes_before_ |= usage.writes;
  } else if (!array.producer.has_value()) {
    finishes_after_ = true;
  }
  return operand;
}

void Operands::AddArray(const ForeignArray& array, Usage usage) {
  owners_.push_back(array.owner);
  if (usage.writes && array.tensor.is_valid()) {
    written_tensors_.push_back(array.tensor);
  }
  if (array.producer.has_value() &&
      std::ranges::count(producers_, *array.producer) == 0) {
    producers_.push_back(*array.producer);
  }
}

void Operands::AddRecorded(const RecordedOperands& recorded) {
  for (const MemoryUse& memory : recorded.memory) AddMemory(memory);
  for (const ArrayUse& used : recorded.arrays) {
    const ArgumentName name = "an array of the graph";
    const ForeignArray array =
        ReadForeignArray(used.array, name, device_, {.stream = stream_});
    if (array.layout.extent() != used.bytes) {
      Raise(PyExc_ValueError,
            "%s was %d bytes at %#x, and has been resized or reallocated",
            name.str(), used.bytes.size(), used.bytes.begin);
    }
    if (used.usage.writes && array.is_read_only) {
      RaiseReadOnly(name, used.usage);
    }
    AddArray(array, used.usage);
    owners_.push_back(used.owner);
    retains_owners_ |= array.is_on_host;
    finishes_after_ |= !array.is_on_host && !array.producer.has_value();
  }
}

void Operands::FinishRecording() const {
  for (const TensorStorage& storage : recorded_storages_) {
    storage.DisableResizing();
  }
}

void Operands::AddAddress(const void* address, Usage usage) {
  if (stream_ == nullptr || !usage.is_copy || !usage.writes) return;
  // As for an array that is downloaded to.
  finishes_before_ = finishes_before_ || IsPageableAddress(address);
}

AccessPolicyWindow Operands::ReadWindow(nb::handle window) {
  if (window.is_none()) return {};
  CheckRecord(window, "AccessPolicyWindow", "window");
  const nb::object base = window.attr("base");
  const nb::object size = window.attr("size");
  Extent bytes = {};
  if (const auto address = AsAddress(base, "base")) {
    bytes.begin = bytes.end = ToAddress(*address);
  } else {
    bytes = AddOperand(base, "base", {}).layout.extent();
  }
  return {reinterpret_cast<void*>(bytes.begin),
          size.is_none() ? bytes.size() : ToUnsigned(size, "size"),
          nb::cast<float>(window.attr("hit_ratio")),
          nb::cast<AccessProperty>(window.attr("hit")),
          nb::cast<AccessProperty>(window.attr("miss"))};
}

void Operands::AddSpans(nb::handle arrays, ArgumentName name, Usage usage,
                        std::vector<MemorySpan>& spans) {
  for (const nb::handle array : ToList(arrays, name)) {
    const Extent bytes = AddOperand(array, name, usage).layout.extent();
    spans.push_back({reinterpret_cast<void*>(bytes.begin), bytes.size()});
  }
}

void Operands::OrderWithArrays(absl::FunctionRef<void()> body) {
  for (void* producer : producers_) stream_->FollowNative(producer);
  if (finishes_before_) stream_->Finish();
  const auto precede_producers = [&] {
    for (void* producer : producers_) stream_->PrecedeNative(producer);
  };
  try {
    body();
    precede_producers();
    if (finishes_after_) stream_->Finish();
  } catch (...) {
    // The command may still run, for example after Ctrl-C.
    if (is_submitted_) RetainUntilComplete(*stream_, owners_);
    // A capture cannot end until each stream that it forked has joined it.
    CallIgnoringErrors([&] {
      if (stream_->IsCapturing()) precede_producers();
    });
    throw;
  }
  if (retains_owners_) RetainUntilComplete(*stream_, owners_);
}

void Operands::SubmitGuarded(absl::FunctionRef<void()> submit) {
  // Nothing releases the GIL between these checks and `submit`.
  absl::InlinedVector<Mappings::ChangeGuard, 4> guards;
  for (const MemoryUse& memory : guarded_) {
    memory.allocation->CheckMappedUpTo(memory.bytes.end, memory.name);
    CheckAccess(memory);
    guards.push_back(memory.allocation->mappings->GetChangeGuard());
  }
  submit();
  is_submitted_ = true;
  IncrementVersions(written_tensors_);
}

}  // namespace accel::python
