/* Starts the chosen collectors, and ends them. All isolated. */
#ifndef LIBPROF_COLLECTOR_HOST_H
#define LIBPROF_COLLECTOR_HOST_H

#include <stdbool.h>

void collector_host_start(void);
void collector_host_flush(void);
/* Whether any collector with a tracker is still to be flushed; and the flush of only those. */
bool collector_host_has_devices(void);
void collector_host_flush_devices(void);
/* Under the lock. */
void collector_host_after_fork(void);

/* In a recording that began late, once its patches are in. */
void collector_host_join(void);

/* Brings into the capture what collectors hold back. */
void collector_host_catch_up(void);

#endif
