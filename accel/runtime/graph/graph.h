// Command lists and graphs. accel/accel.h has the contracts. Both are
// thread-safe, and their locks are taken after a stream's.

#ifndef ACCEL_RUNTIME_GRAPH_GRAPH_H_
#define ACCEL_RUNTIME_GRAPH_GRAPH_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/container/btree_map.h"
#include "absl/container/btree_set.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "accel/runtime/access_policy/access_policy.h"
#include "accel/runtime/access_policy/cache_claim.h"
#include "accel/runtime/address/generation.h"
#include "accel/runtime/address/hazards.h"
#include "accel/runtime/address/names.h"
#include "accel/runtime/device/device.h"
#include "accel/runtime/graph/capture.h"
#include "accel/runtime/graph/executable.h"
#include "accel/runtime/graph/layout.h"
#include "accel/runtime/graph/recorded_command.h"
#include "accel/runtime/transfer/context.h"
#include "accel/runtime/transfer/kernel_plan.h"
#include "accel/support/host_memory.h"
#include "accel/support/mutex.h"
#include "accel/support/status.h"
#include "accel/types.h"

namespace accel::core {

// A device, and the parts of its state that graphs use.
struct GraphResources {
  std::shared_ptr<Device> device;
  TransferKernels& kernels;
  CacheBudget& cache_budget;
  CaptureStreams& capture_streams;
};

// An update is only validated and recorded. Replacing nodes, or deriving the
// dependencies again, happens when the graph is next used.
class Graph {
 public:
  static absl::StatusOr<std::shared_ptr<Graph>> Compile(
      GraphResources resources, Commands commands);

  // Replaces the command at index `command` with the result of `record`. Both
  // are of type `Kind`.
  template <typename Kind>
  absl::Status Update(size_t command,
                      absl::FunctionRef<absl::StatusOr<RecordedCommand>(
                          CommandRecorder&, const Kind& old)>
                          record) {
    const MutexLock lock(mutex_);
    ACCEL_ASSIGN_OR_RETURN(const Kind* old, Find<Kind>(command));
    ACCEL_RETURN_IF_ERROR(CheckHostMemory());
    ACCEL_ASSIGN_OR_RETURN(RecordedCommand updated, record(recorder_, *old));
    FitWindow(updated);
    Replace(static_cast<Step>(command), std::move(updated));
    return absl::OkStatus();
  }

  absl::Status Submit(TransferContext& context, const StreamWindows& windows);

  absl::StatusOr<accel_graph_info> GetInfo();
  absl::StatusOr<accel_access_policy_window> GetWindow(size_t command);
  absl::StatusOr<std::string> ToDot();

  ObjectName& name() { return name_; }

 private:
  // An allocation, as it was when some commands were validated.
  struct TrackedAllocation {
    uintptr_t address = 0;
    size_t uses = 0;
  };

  struct Submission {
    std::shared_ptr<const Executable> executable;
    Executable::KeepAlives keep_alives;
    size_t new_bytes = 0;
  };

  explicit Graph(GraphResources resources) : resources_(std::move(resources)) {}

  absl::StatusOr<Submission> PrepareSubmission(bool submits_directly);
  absl::Status Initialize(Commands commands);
  template <typename Kind>
  absl::StatusOr<const Kind*> Find(size_t command) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (command >= commands_.size()) {
      return MakeError(ACCEL_OUT_OF_RANGE,
                       "there is no command %d; the graph has %d commands",
                       command, commands_.size());
    }
    if (const Kind* found = commands_[command]->As<Kind>()) return found;
    return MakeError(ACCEL_INVALID_ARGUMENT, "command %d is a %s, not a %s",
                     command, commands_[command]->kind_name(), Kind::kName);
  }

  void FitWindow(RecordedCommand& command)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void AddReferences(const RecordedCommand& command)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void RemoveReferences(const RecordedCommand& command)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Replace(Step step, RecordedCommand command)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status RevalidateCommands() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Brings `layout_` and `executable_` up to date.
  absl::Status Refresh() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const GraphResources resources_;
  ObjectName name_;

  Mutex mutex_;
  CommandRecorder recorder_ ABSL_GUARDED_BY(mutex_){*resources_.device};
  Commands commands_ ABSL_GUARDED_BY(mutex_);
  absl::btree_map<GenerationSnapshot, TrackedAllocation> allocations_
      ABSL_GUARDED_BY(mutex_);
  size_t window_count_ ABSL_GUARDED_BY(mutex_) = 0;
  // Null while no launch has a window.
  std::shared_ptr<CacheClaim> claim_ ABSL_GUARDED_BY(mutex_);

  // The commands that have been replaced since the last Refresh().
  absl::btree_set<Step> changed_ ABSL_GUARDED_BY(mutex_);
  std::optional<Layout> layout_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const Executable> executable_ ABSL_GUARDED_BY(mutex_);
  size_t plan_count_ ABSL_GUARDED_BY(mutex_) = 0;
  // About how many bytes of `executable_` no earlier submission shares.
  size_t unsubmitted_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

class CommandList {
 public:
  explicit CommandList(GraphResources resources)
      : resources_(std::move(resources)) {}

  // Appends the result of `record`, and returns its index.
  absl::StatusOr<size_t> Append(
      absl::FunctionRef<absl::StatusOr<RecordedCommand>(CommandRecorder&)>
          record);

  absl::StatusOr<std::shared_ptr<Graph>> Compile();

 private:
  const GraphResources resources_;
  Mutex mutex_;
  CommandRecorder recorder_ ABSL_GUARDED_BY(mutex_){*resources_.device};
  Commands commands_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_GRAPH_GRAPH_H_
