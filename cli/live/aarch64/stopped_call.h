/* The registers of a thread that ptrace has stopped, and the system call that it is at.
 *
 * This kernel prepares to repeat an interrupted call before the stop, and then forgets that there was one. A result has
 * also replaced the first argument, which ptrace cannot give. So the call is worked out from the code around the
 * thread's address, and from a look at the thread just before the stop.
 *
 * A call that begins after that look is lost. Giving the thread a call's number again does not bring its first argument
 * back to /proc: recent kernels, such as 6.12.122, then overwrite their copy with the result. */
#ifndef LIBPROF_STOPPED_CALL_H
#define LIBPROF_STOPPED_CALL_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

enum call_phase {
    CALL_NONE,
    CALL_AHEAD,  /* it is about to make the call, or to make it again */
    CALL_INSIDE, /* a stop at the call's entry or exit */
    CALL_BEHIND,
};

struct stopped_call {
    enum call_phase phase;
    long number; /* negative with CALL_NONE */
    uint64_t first_argument;
    bool was_interrupted; /* with CALL_AHEAD: the thread was seen in it */
};

/* Zero before the first look, and after the last. */
struct call_watch {
    uint64_t start_ns, enough_run_ns;
};

/* Just before a running thread is stopped. Gives the call that it is blocked in, and that call's registers. False if it
 * should be given longer to block. */
bool stopped_call_look_once(int tid, struct user_regs_struct *registers, struct stopped_call *call,
                            struct call_watch *watch);
/* Until that is true. */
void stopped_call_look(int tid, struct user_regs_struct *registers, struct stopped_call *call);

/* These set errno if they fail. The first is given the results of that look, or of the thread's previous stop. A call
 * that is behind the thread counts only if it is the one that they describe. */
bool stopped_call_get(int tid, struct user_regs_struct *registers, struct stopped_call *call);
bool stopped_call_set_registers(int tid, const struct user_regs_struct *registers);
/* At the entry of a call, -1 makes the kernel pass over it. */
bool stopped_call_set_number(int tid, int number);

/* Changes the registers so that a call that is behind them is ahead. */
void stopped_call_rewind(struct user_regs_struct *registers, struct stopped_call *call);

#endif
