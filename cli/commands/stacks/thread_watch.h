/* Finds a moment at which a thread's stack holds still. A blocked thread is read as it lies, since a stop would end
 * some system calls. Only one that keeps running is stopped, and one whose caller is in a register. */
#ifndef LIBPROF_THREAD_WATCH_H
#define LIBPROF_THREAD_WATCH_H

#include "cli/commands/stacks/thread_stop.h"

enum { THREAD_CALL_ARGUMENTS = 6, THREAD_NAME_SIZE = 64 };

enum thread_state {
    THREAD_RUNNING,
    THREAD_BLOCKED,
    THREAD_IN_DEEP_SLEEP, /* which no signal ends */
    THREAD_STOPPED,
    THREAD_ENDED,
};

struct thread_watch {
    int tid;
    int own_tid; /* in its own pid namespace */
    char name[THREAD_NAME_SIZE];
    enum thread_state state;
    long call; /* the system call that it is blocked in, or negative */
    uint64_t arguments[THREAD_CALL_ARGUMENTS];
    bool has_moved;          /* while it was read */
    uint64_t blocks, cpu_ns; /* how often it has blocked, and its CPU time when that last changed */
};

/* Call it for all threads first, so that they are all watched at once. */
void thread_watch_begin(struct thread_watch *watch, int tid);

/* Calls `read` until the thread has held still for it. Returns 0; -EBUSY for a running thread, unless `may_stop`; or as
 * thread_stop_and_read(). */
int thread_watch_read(struct thread_watch *watch, bool may_stop, thread_reader *read, void *context);

#endif
