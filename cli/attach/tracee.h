/* One thread under ptrace, which is stopped and let go so that it cannot tell. SIGCHLD must be blocked.
 *
 * Nothing here makes the kernel harm a thread whose tracer dies: there is no breakpoint and no single step, and a
 * signal that was about to be delivered stays with its thread. */
#ifndef LIBPROF_TRACEE_H
#define LIBPROF_TRACEE_H

#include "cli/attach/thread_state.h"

enum tracee_status { TRACEE_RUNNING, TRACEE_HELD, TRACEE_IN_SYSTEM_CALL, TRACEE_GONE };

struct tracee {
    const struct subject *subject;
    int tid;
    enum tracee_status status;
    bool is_interrupted, stops_in_system_calls;
    bool has_had_signal;
    struct thread_state state; /* while it is stopped */
};

/* It goes on running. Returns 0 or a negative errno: -ESRCH if it has ended, -EPERM if it has a tracer. */
int tracee_seize(struct tracee *tracee, const struct subject *subject, int tid);

/* Seizes and interrupts it, with no time between in which a signal could send it into a handler. */
int tracee_catch(struct tracee *tracee, const struct subject *subject, int tid);

/* Asks a thread that is running, or is in a system call's stop, to become held. */
void tracee_interrupt(struct tracee *tracee);
/* The same for those that are running. Any delay before a stop is spent on all of them at once. */
void tracee_interrupt_all(struct tracee *tracees, size_t count);

/* Each passes signals on, and returns the status. */
enum tracee_status tracee_poll(struct tracee *tracee);
enum tracee_status tracee_wait(struct tracee *tracee, uint64_t limit_ns);

/* Interrupts it, and waits until it is held. False if it has ended or takes too long. */
bool tracee_hold(struct tracee *tracee, uint64_t limit_ns);

void tracee_resume(struct tracee *tracee, bool stops_in_system_calls);

/* Lets it go, from any status. One that has yet to stop, or to finish a call that was cut short, goes later. */
void tracee_release(struct tracee *tracee);

/* Sleeps for at most that long, and sees to the threads that have yet to go. Returns how many are left. */
size_t tracee_idle(uint64_t limit_ns);
/* Until none is left. */
void tracee_wait_for_stragglers(void);

#endif
