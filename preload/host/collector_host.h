/* Starts the chosen collectors, and ends them. All isolated. */
#ifndef LIBPROF_COLLECTOR_HOST_H
#define LIBPROF_COLLECTOR_HOST_H

void collector_host_start(void);
void collector_host_flush(void);
/* Under the lock. */
void collector_host_after_fork(void);

/* In a recording that began late, once its patches are in. */
void collector_host_join(void);

/* Brings into the capture what collectors hold back. */
void collector_host_catch_up(void);

#endif
