/* For how long a device had any work at all, from records that overlap and arrive in no order. Isolated, and one thread
 * at a time. */
#ifndef LIBPROF_BUSY_TIME_H
#define LIBPROF_BUSY_TIME_H

#include "collectors/collector.h"

struct busy_time;

/* NULL without memory, which the functions below all take. */
struct busy_time *busy_time_new(void);

/* Returns false if some of the work is left out: it came too late to be compared with the rest, or without memory. */
bool busy_time_add(struct busy_time *busy, uint64_t start_ns, uint64_t end_ns);

/* Work outside the recording window is not busy time, and the gap that it ran in is not idle time. */
void busy_time_leave_out(struct busy_time *busy, uint64_t start_ns, uint64_t end_ns);

/* Sets the device's figures, if it has had work since the last call. */
void busy_time_publish(struct busy_time *busy, const struct libprof_device *device);

/* For a new recording. */
void busy_time_forget(struct busy_time *busy);

#endif
