#include "cli/attach/tracee.h"

#include "cli/attach/transfers.h"
#include "cli/live/urgency.h"
#include "report/base/sys.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum {
    NS_PER_SECOND = 1000000000,
    LONGEST_SLEEP_NS = 1000000,
    BETWEEN_LOOKS_US = 20,
    SYSTEM_CALL_STOP = SIGTRAP | 0x80,
    NOT_STOPPED = 0,
    ENDED = -1
};

enum { TICK_SIGNAL = 33, INTERRUPT_STOP = PTRACE_EVENT_STOP << 8 | SIGTRAP };

enum errand {
    ERRAND_STOP, /* only a stopped thread can be let go */
    ERRAND_BEGIN_REST,
    ERRAND_FINISH_REST /* of a call that was cut short, with the registers `cut` */
};

struct straggler {
    struct tracee tracee;
    enum errand errand;
    struct thread_state cut;
};

static ARRAY_OF(struct straggler) stragglers;

static bool is_ending(const struct subject *subject, int tid)
{
    char name[48], status[1024];
    snprintf(name, sizeof name, "task/%d/status", tid);
    subject_read_text(subject, name, status, sizeof status);
    return !*status || strstr(status, "\nState:\tZ") || strstr(status, "\nState:\tX");
}

int tracee_seize(struct tracee *tracee, const struct subject *subject, int tid)
{
    *tracee = (struct tracee){.subject = subject, .tid = tid};
    if (ptrace(PTRACE_SEIZE, tid, NULL, PTRACE_O_TRACESYSGOOD) == 0)
        return 0;
    int error = errno;
    tracee->status = TRACEE_GONE;
    return error == EPERM && is_ending(subject, tid) ? -ESRCH : -error;
}

static void go_on(struct tracee *tracee, int signal)
{
    ptrace(tracee->stops_in_system_calls ? PTRACE_SYSCALL : PTRACE_CONT, tracee->tid, NULL, (long)signal);
    tracee->status = TRACEE_RUNNING;
}

void tracee_resume(struct tracee *tracee, bool stops_in_system_calls)
{
    tracee->stops_in_system_calls = stops_in_system_calls;
    go_on(tracee, 0);
}

static void ask_for_stop(struct tracee *tracee)
{
    tracee->is_interrupted = true;
    ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL);
}

/* The threads may need this processor, so they get it for as long as the looks took. */
static void rest_from_looks(uint64_t start_ns)
{
    usleep(BETWEEN_LOOKS_US + (useconds_t)((sys_clock_ns(CLOCK_MONOTONIC) - start_ns) / 1000));
}

static void await_moment_for_stop(struct thread_state *state, int tid)
{
    for (;;) {
        uint64_t start_ns = sys_clock_ns(CLOCK_MONOTONIC);
        if (thread_state_before_stop(state, tid))
            return;
        rest_from_looks(start_ns);
    }
}

void tracee_interrupt(struct tracee *tracee)
{
    if (tracee->status == TRACEE_RUNNING && !tracee->is_interrupted)
        await_moment_for_stop(&tracee->state, tracee->tid);
    ask_for_stop(tracee);
    if (tracee->status == TRACEE_IN_SYSTEM_CALL)
        tracee_resume(tracee, false);
}

void tracee_interrupt_all(struct tracee *tracees, size_t count)
{
    for (;;) {
        uint64_t start_ns = sys_clock_ns(CLOCK_MONOTONIC);
        bool is_any_left = false;
        for (struct tracee *tracee = tracees; tracee < tracees + count; tracee++) {
            if (tracee->status != TRACEE_RUNNING || tracee->is_interrupted)
                continue;
            if (thread_state_before_stop(&tracee->state, tracee->tid))
                ask_for_stop(tracee);
            else
                is_any_left = true;
        }
        if (!is_any_left)
            return;
        rest_from_looks(start_ns);
    }
}

/* The look before a stop may take milliseconds. A traced thread would halt at the first signal in that time, and always
 * be found at the entry of its handler. */
int tracee_catch(struct tracee *tracee, const struct subject *subject, int tid)
{
    struct thread_state before = {0};
    /* Or else the thread could take this processor after the look, and begin a call that was not seen. */
    urgency_set(true);
    await_moment_for_stop(&before, tid);
    int error = tracee_seize(tracee, subject, tid);
    if (!error)
        ask_for_stop(tracee);
    urgency_set(false);
    tracee->state = before;
    return error;
}

/* A stop is only looked at. Once it has been waited for, its signal would die with the tracer. */
static int look_at_stop(int tid)
{
    siginfo_t details = {0};
    if (waitid(P_PID, (id_t)tid, &details, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
        return ENDED;
    if (!details.si_pid)
        return NOT_STOPPED;
    if (details.si_code == CLD_TRAPPED)
        return details.si_status;
    waitid(P_PID, (id_t)tid, &details, WEXITED | WNOHANG | __WALL);
    return ENDED;
}

/* The kernel then makes the call again, unless a handler runs first, which would have caused the same EINTR. */
static void undo_interruption(struct tracee *tracee)
{
    if (thread_state_result(&tracee->state) != -EINTR ||
        !transfers_can_repeat(thread_state_system_call(&tracee->state).number))
        return;
    thread_state_set_result(&tracee->state, RESTART_UNLESS_HANDLED);
    thread_state_set(&tracee->state, tracee->tid);
}

enum tracee_status tracee_poll(struct tracee *tracee)
{
    int stop = tracee->status == TRACEE_RUNNING ? look_at_stop(tracee->tid) : NOT_STOPPED;
    if (stop == ENDED)
        tracee->status = TRACEE_GONE;
    /* If it has just been killed, its end is yet to be seen. */
    if (stop == ENDED || stop == NOT_STOPPED || !thread_state_get(&tracee->state, tracee->tid))
        return tracee->status;
    if (stop >> 8 == PTRACE_EVENT_STOP && tracee->is_interrupted) {
        tracee->is_interrupted = false;
        undo_interruption(tracee);
        return tracee->status = TRACEE_HELD;
    }
    if (stop == SYSTEM_CALL_STOP && !tracee->is_interrupted)
        return tracee->status = TRACEE_IN_SYSTEM_CALL;
    /* Any stop uses up the request for one. */
    if (tracee->is_interrupted)
        ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL);
    int signal = stop >> 8 || stop == SYSTEM_CALL_STOP ? 0 : stop;
    tracee->has_had_signal |= signal != 0;
    go_on(tracee, signal);
    return TRACEE_RUNNING;
}

enum tracee_status tracee_wait(struct tracee *tracee, uint64_t limit_ns)
{
    uint64_t end_ns = sys_clock_ns(CLOCK_MONOTONIC) + limit_ns;
    while (tracee_poll(tracee) == TRACEE_RUNNING && sys_clock_ns(CLOCK_MONOTONIC) < end_ns)
        tracee_idle(limit_ns < LONGEST_SLEEP_NS ? limit_ns : LONGEST_SLEEP_NS);
    return tracee->status;
}

bool tracee_hold(struct tracee *tracee, uint64_t limit_ns)
{
    if (tracee->status != TRACEE_HELD && tracee->status != TRACEE_GONE)
        tracee_interrupt(tracee);
    return tracee_wait(tracee, limit_ns) == TRACEE_HELD;
}

/* False if it has been killed meanwhile. Its process cannot end, or execute another program, until that is seen. */
static bool detach(struct tracee *tracee, int signal)
{
    bool has_left = ptrace(PTRACE_DETACH, tracee->tid, NULL, (long)signal) == 0;
    tracee->status = has_left ? TRACEE_GONE : TRACEE_RUNNING;
    return has_left;
}

/* glibc's own use of the signal comes from tgkill. */
static bool is_tick(int tid, int stop)
{
    siginfo_t details;
    return stop == TICK_SIGNAL && ptrace(PTRACE_GETSIGINFO, tid, NULL, &details) == 0 && details.si_code != SI_TKILL;
}

/* A thread that is traced is woken even by a signal that it ignores. */
static bool is_ignored(const struct tracee *tracee, int stop)
{
    char status[8192];
    if (stop >= NSIG)
        return false;
    subject_read_text(tracee->subject, "status", status, sizeof status);
    bool is_by_default = stop == SIGCHLD || stop == SIGWINCH || stop == SIGURG || stop == SIGCONT;
    const char *ignored = strstr(status, "\nSigIgn:"), *caught = strstr(status, "\nSigCgt:");
    return ignored && caught &&
           (strtoull(strchr(ignored, ':') + 1, NULL, 16) >> (stop - 1) & 1 ||
            (is_by_default && !(strtoull(strchr(caught, ':') + 1, NULL, 16) >> (stop - 1) & 1)));
}

/* Returns whether it has gone. The program gets the sum of the parts, with its own arguments. A signal ends the call as
 * it would have, but for one that only the tracing has let in. */
static bool follow_call(struct straggler *straggler)
{
    struct tracee *tracee = &straggler->tracee;
    int stop = look_at_stop(tracee->tid);
    if (stop == ENDED || stop == NOT_STOPPED || !thread_state_get(&tracee->state, tracee->tid))
        return stop == ENDED;
    bool has_begun = straggler->errand == ERRAND_FINISH_REST;
    if (!has_begun && (stop == SYSTEM_CALL_STOP || stop == INTERRUPT_STOP || is_tick(tracee->tid, stop) ||
                       is_ignored(tracee, stop))) {
        straggler->errand = stop == SYSTEM_CALL_STOP ? ERRAND_FINISH_REST : ERRAND_BEGIN_REST;
        go_on(tracee, 0);
        return false;
    }
    long more = has_begun ? thread_state_result(&tracee->state) : 0;
    thread_state_set_result(&straggler->cut, thread_state_result(&straggler->cut) + (more > 0 ? more : 0));
    thread_state_set(&straggler->cut, tracee->tid);
    if (more <= 0 && more != -EINTR && more != RESTART_UNLESS_REFUSED)
        return detach(tracee, stop >> 8 || stop == SYSTEM_CALL_STOP ? 0 : stop);
    /* The rest may have been cut short in its turn. */
    straggler->errand = ERRAND_STOP;
    tracee->state = straggler->cut;
    tracee->status = TRACEE_IN_SYSTEM_CALL;
    tracee_interrupt(tracee);
    return false;
}

/* Returns whether it has gone. */
static bool let_go(struct straggler *straggler)
{
    struct tracee *tracee = &straggler->tracee;
    struct thread_state rest;
    if (straggler->errand != ERRAND_STOP)
        return follow_call(straggler);
    if (tracee_poll(tracee) != TRACEE_HELD)
        return tracee->status == TRACEE_GONE;
    straggler->cut = tracee->state;
    if (!transfers_prepare_rest(tracee->subject, &tracee->state, &rest) || !thread_state_set(&rest, tracee->tid))
        return detach(tracee, 0);
    straggler->errand = ERRAND_BEGIN_REST;
    tracee_resume(tracee, true);
    return false;
}

void tracee_release(struct tracee *tracee)
{
    if (tracee->status == TRACEE_GONE)
        return;
    if (tracee->status != TRACEE_HELD)
        tracee_interrupt(tracee);
    struct straggler straggler = {.tracee = *tracee};
    tracee->status = TRACEE_GONE;
    if (let_go(&straggler))
        return;
    struct straggler *place = ARRAY_APPEND(&stragglers);
    if (place)
        *place = straggler;
    while (!place && !let_go(&straggler))
        tracee_idle(LONGEST_SLEEP_NS);
}

size_t tracee_idle(uint64_t limit_ns)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGCHLD);
    sigtimedwait(&stops, NULL,
                 &(struct timespec){(time_t)(limit_ns / NS_PER_SECOND), (long)(limit_ns % NS_PER_SECOND)});
    for (size_t i = stragglers.count; i-- > 0;) {
        if (let_go(&stragglers.items[i]))
            stragglers.items[i] = stragglers.items[--stragglers.count];
    }
    return stragglers.count;
}

void tracee_wait_for_stragglers(void)
{
    while (tracee_idle(0))
        tracee_idle(LONGEST_SLEEP_NS);
}
