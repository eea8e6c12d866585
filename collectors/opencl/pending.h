/* Commands whose events have yet to be read. They are read on the program's own threads, in passing, and never waited
 * for. No thread waits here for another, which may be inside the driver. */
#ifndef LIBPROF_OPENCL_PENDING_H
#define LIBPROF_OPENCL_PENDING_H

#include "collectors/opencl/state.h"

struct command {
    cl_event event;
    bool is_in_order;
    struct libprof_device_work work; /* all but its times */
};

/* These are for the program's thread, outside isolation. */

/* Takes over a reference to the event. */
void opencl_pending_add(const struct command *command);
/* After a call that has waited for the device. */
void opencl_pending_note_wait(uint64_t start_ticks);
/* Gives back the events that the program knows to have finished, since they keep their queue and context alive. */
void opencl_pending_let_go(void);

/* True while the thread is in a call of the API's. A signal handler may exit from there, with a lock of the driver's.
 */
extern __thread bool opencl_pending_is_in_driver;

/* The rest is isolated. */

/* False without memory. */
bool opencl_pending_init(void);
/* Once the driver has started, so that events are read at exit before it ends. */
void opencl_pending_watch_exit(void);
void opencl_pending_catch_up(void);
/* Counts what has not finished, without times. */
void opencl_pending_finish(void);
void opencl_pending_after_fork(void);

#endif
