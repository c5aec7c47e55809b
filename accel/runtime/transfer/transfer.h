#ifndef ACCEL_RUNTIME_TRANSFER_TRANSFER_H_
#define ACCEL_RUNTIME_TRANSFER_TRANSFER_H_

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "accel/plugin.h"
#include "accel/runtime/address/interval.h"
#include "accel/runtime/memory/operand.h"
#include "accel/runtime/transfer/pattern.h"

namespace accel::core {

// A validated and flattened fill or copy. It keeps accel's own memory alive.
// See CheckFill() and CheckCopy().
struct Transfer {
  bool is_empty() const { return dst.region.row_bytes == 0; }
  bool is_fill() const { return src.region.row_bytes == 0; }
  // Returns whether the device can run it without the host.
  bool is_direct() const {
    return is_peer_copy || (dst.is_direct() && (is_fill() || src.is_direct()));
  }
  bool uses_host() const {
    return dst.is_on_host() || (!is_fill() && src.is_on_host());
  }
  bool MayUse(Interval bytes) const {
    return dst.region.span().Overlaps(bytes) ||
           src.region.span().Overlaps(bytes);
  }

  Operand dst = {};
  // Empty for a fill.
  Operand src = {};
  Pattern pattern = {};
  // An operand is in a peer's memory, which only the driver's copy can access.
  bool is_peer_copy = false;
  // The operands may share bytes through an imported block; see scratch_copy.h.
  bool may_overlap = false;
};

// Receives the commands of a plan, in execution order. A launch's arguments are
// valid only during the call, and its kernel while the device is open.
using NodeSink = absl::FunctionRef<absl::Status(const accel_graph_node&)>;

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_TRANSFER_TRANSFER_H_
