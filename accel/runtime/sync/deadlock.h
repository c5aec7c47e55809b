// Aborts streams whose waits can never end.
//
// A wait is orphaned if it has no timeout and its semaphore has no handle, so
// that only the deferred signals of streams can end it. A set of streams is
// deadlocked if each is blocked by an orphaned wait whose signallers are all in
// the set. That covers a wait without any signaller, a pipeline behind one, and
// a cycle.

#ifndef ACCEL_RUNTIME_SYNC_DEADLOCK_H_
#define ACCEL_RUNTIME_SYNC_DEADLOCK_H_

#include <memory>

#include "accel/runtime/queue/stream.h"

namespace accel::core {

class WaitCommand;

// Includes `wait`, an orphaned wait that blocks `stream`, in the checks until
// the result is destroyed. That must happen with the stream locked.
std::shared_ptr<WaitCommand> WatchForDeadlock(StreamLock& stream,
                                              WaitCommand& wait);

// Schedules a check of the orphaned waits, if any, on the poller thread.
void ScheduleDeadlockCheck();

}  // namespace accel::core

#endif  // ACCEL_RUNTIME_SYNC_DEADLOCK_H_
