/* A recording: one set of settings, one capture, and its report. A process has one at a time, and may have many in
 * turn. All isolated and uncancellable, and for one thread at a time. */
#ifndef LIBPROF_RECORDING_H
#define LIBPROF_RECORDING_H

#include "report/settings/settings.h"

enum recording_end {
    RECORDING_ENDS_WITH_PROCESS,
    RECORDING_ENDS_ABRUPTLY,   /* by _exit: only devices are asked for their work, and not for long */
    RECORDING_ENDS_IN_HANDLER, /* by _exit, perhaps in a signal handler: no collector or loader can be called */
    RECORDING_ENDS_MIDWAY,     /* the program goes on, and gets its own code back */
};

/* Once, before all others. */
void recording_init(void);

/* Takes over what `chosen` points to. Returns 0, or -EBUSY if a recording is under way. Only a process's first
 * recording starts collectors, unless it was attached to. */
int recording_start(const struct settings *chosen);

/* Writes the report of the current or latest recording to `path`, or if that is NULL to where its settings say. Once a
 * recording has stopped and been written, its capture is removed. Returns 0; -ENODATA if nothing was recorded; or
 * another negative errno. Either way it tells the user. */
int recording_write(const char *path);

/* Does nothing unless a recording is under way. */
void recording_stop(enum recording_end why);

/* After a stop, if no report is to be written. */
void recording_leave_capture(void);

/* Under the lock, in a forked child that has taken over, and is to record nothing after all. */
void recording_abandon(void);

/* Under the lock, in a forked child, which goes on with its parent's recording in a capture of its own. */
void recording_take_over_child(void);

#endif
