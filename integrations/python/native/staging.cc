#include "integrations/python/native/staging.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "integrations/python/native/interpreter.h"
#include "integrations/python/native/strided_copy.h"

namespace accel::python {
namespace {

// A contiguous array keeps its alignment, up to that of the pool.
constexpr size_t kAlignment = 256;

// The arguments that share one copy, so that they still alias each other.
struct Group {
  // Adds `argument` if it overlaps these bytes or is the same strided view.
  // Contiguous arguments come first, in ascending order of address.
  bool TryAdd(const StagedArgument& argument) {
    Layout& layout = source.layout;
    const Layout& other = argument.array.layout;
    if (!other.IsContiguous()) {
      if (!other.IsSameView(layout)) return false;
    } else if (layout.extent().Overlaps(other.extent())) {
      layout = Layout::FromBytes(
          layout.data, layout.extent().GetHull(other.extent()).size());
    } else {
      return false;
    }
    arguments.push_back(&argument);
    return true;
  }

  Operand source;
  std::vector<const StagedArgument*> arguments;
};

std::vector<Group> GroupArguments(std::span<StagedArgument> arguments) {
  std::ranges::sort(arguments, {}, [](const StagedArgument& argument) {
    const Layout& layout = argument.array.layout;
    return std::pair(!layout.IsContiguous(), ToAddress(layout.data));
  });
  std::vector<Group> groups;
  for (const StagedArgument& argument : arguments) {
    const auto try_add = [&](Group& group) { return group.TryAdd(argument); };
    if (std::ranges::none_of(groups, try_add)) {
      groups.push_back({argument.array, {&argument}});
    }
  }
  return groups;
}

// Returns a C-contiguous array at `data`, with the elements of `array`.
Operand MakePacked(const Operand& array, void* data) {
  Operand packed = {array.layout};
  packed.layout.data = static_cast<std::byte*>(data);
  packed.layout.MakeContiguous();
  return packed;
}

}  // namespace

void CheckWriteBack(std::span<const StagedArgument> arguments,
                    std::span<const Extent> written) {
  for (const StagedArgument& argument : arguments) {
    const Layout& layout = argument.array.layout;
    if (!argument.is_written || layout.IsContiguous()) continue;
    const ArgumentName name("argument", argument.index);
    layout.CheckNotBroadcast(name);
    const auto overlaps_bytes = [&](Extent bytes) {
      return layout.MayOverlap(Layout::FromBytes(
          reinterpret_cast<void*>(bytes.begin), bytes.size()));
    };
    const auto overlaps_argument = [&](const StagedArgument& other) {
      return other.is_written && !layout.IsSameView(other.array.layout) &&
             layout.MayOverlap(other.array.layout);
    };
    if (std::ranges::any_of(written, overlaps_bytes) ||
        std::ranges::any_of(arguments, overlaps_argument)) {
      Raise(PyExc_ValueError,
            "%s is not C-contiguous and overlaps another argument, and the "
            "kernel may write both; declare one parameter const",
            name.str());
    }
  }
}

void CheckIsNotStride(std::span<const StagedArgument> arguments, size_t index,
                      nb::handle value) {
  int64_t number = 0;
  // An array with one element converts to an integer too.
  if (PySequence_Check(value.ptr()) != 0 || PyIndex_Check(value.ptr()) == 0 ||
      !nb::try_cast(value, number) || number == 0 || number == 1) {
    return;
  }
  for (const StagedArgument& argument : arguments) {
    const Layout& layout = argument.array.layout;
    Layout packed = layout;
    packed.MakeContiguous();
    const auto item_size = static_cast<int64_t>(layout.itemsize);
    for (size_t axis = 0; axis < layout.axes.size(); ++axis) {
      const auto [size, stride] = layout.axes[axis];
      if (size <= 1 || stride == packed.axes[axis].stride ||
          stride / item_size != number) {
        continue;
      }
      Raise(PyExc_ValueError,
            "argument %d is %d, the stride of axis %d of argument %d, but a "
            "kernel gets that array in C order. Pass a contiguous array, such "
            "as .T of one in Fortran order, or its address to keep its strides",
            index, number, axis, argument.index);
    }
  }
}

void LaunchStaged(const StreamObject& stream,
                  std::span<StagedArgument> arguments,
                  absl::FunctionRef<void()> submit) {
  stream.CheckNotCapturing("a launch with a strided or host array");
  const std::vector<Group> groups = GroupArguments(arguments);
  const bool has_host_array = std::ranges::any_of(
      groups, [](const Group& group) { return group.source.is_host_array; });
  std::vector<Buffer> buffers;
  const absl::Cleanup release = [&] { Destroy(buffers); };

  if (has_host_array) stream.Finish();
  for (const auto& [source, members] : groups) {
    const Layout& layout = source.layout;
    const size_t offset =
        layout.IsContiguous() ? ToAddress(layout.data) % kAlignment : 0;
    buffers.push_back(CallWithoutGil(
        [&] { return stream.handle().Allocate(offset + layout.nbytes()); }));
    std::byte* const data = buffers.back().data() + offset;
    EnqueueArrayCopy(stream, MakePacked(source, data), source);
    for (const StagedArgument* argument : members) {
      *argument->pointer = data + (argument->array.layout.data - layout.data);
    }
  }
  submit();
  if (has_host_array) stream.Finish();
  for (const StagedArgument& argument : arguments) {
    if (!argument.is_written) continue;
    EnqueueArrayCopy(stream, argument.array,
                     MakePacked(argument.array, *argument.pointer));
  }
}

}  // namespace accel::python
