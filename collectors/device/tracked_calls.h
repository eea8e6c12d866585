/* The host's side of a device's work. On the program's thread and not isolated, so this calls nothing in libc: the user
 * may have wrapped that. */
#ifndef LIBPROF_TRACKED_CALLS_H
#define LIBPROF_TRACKED_CALLS_H

#include "collectors/collector.h"

/* The services begin_call and end_call. */
void tracked_calls_begin(struct libprof_tracker *tracker, struct libprof_call *call);
void tracked_calls_end(struct libprof_tracker *tracker, const struct libprof_call *call);

/* Between those two, for a collector that has done work of its own since: the call's time starts now. A kernel that is
 * timed apart is only counted, and gets its time through the service `deliver`. */
void tracked_calls_begin_again(struct libprof_tracker *tracker, struct libprof_call *call, bool is_timed_apart);

#endif
