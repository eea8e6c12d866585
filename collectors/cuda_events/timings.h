/* Pairs of events, pooled by context and read once they have finished. Isolated; any thread.
 *
 * No launch waits for a lock that is held across a call of the driver's. Such a call can block behind a kernel, and
 * that kernel may need another thread's launch in order to end. */
#ifndef LIBPROF_EVENTS_TIMINGS_H
#define LIBPROF_EVENTS_TIMINGS_H

#include "collectors/collector.h"

#include <cuda.h>

enum { TIMINGS_ANY_DEVICE = -1 };

struct timing;

/* Records the first event, on a stream that is not being captured. Returns NULL if the launch cannot be timed, and the
 * four that follow all take that. */
struct timing *timings_start(CUstream stream);
void timings_stop(struct timing *timing, CUstream stream);
CUdevice timings_device(const struct timing *timing, CUstream stream);
/* Each gives the timing back. Submitted work is delivered exactly once, timed or not. */
void timings_cancel(struct timing *timing);
void timings_submit(struct timing *timing, const struct libprof_device_work *work);

/* Reads what has finished in `context`, or if that is NULL in those of `device`, and keeps other threads from reading
 * there. Returns what to pass to timings_let_go, on the same thread. */
uint64_t timings_hold(CUcontext context, CUdevice device);
void timings_let_go(uint64_t held, bool have_ended);

/* Once events are over. Reads what finishes before the deadline, and delivers the rest untimed. */
void timings_finish(uint64_t deadline_ns);

#endif
