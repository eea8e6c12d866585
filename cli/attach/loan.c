#include "cli/attach/loan.h"

#include "report/base/sys.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>

#define SIGNAL_BIT(number) (1ULL << ((number)-1))
#define CALL_LIMIT_NS 30000000000ULL

/* A thread that calls setuid waits for all others to take this, and holds a lock of dlopen's meanwhile. */
enum { SETXID_SIGNAL = 33, LOCK_LIMIT_NS = 100000000 };

static const uint64_t faults = SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGTRAP) |
                               SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE);

static bool note_errno(struct loan *loan)
{
    uint64_t offset;
    if (!subject_read(loan->subject, loan->way.helpers.errno_slot, &offset, sizeof offset))
        return false;
    loan->errno_address = thread_state_pointer(&loan->way.state) + offset;
    return subject_read(loan->subject, loan->errno_address, &loan->saved_errno, sizeof loan->saved_errno);
}

int loan_begin(struct loan *loan, struct subject *subject, const struct runtime *runtime, struct safe_point_wish wish,
               const char *text, uint64_t end_ns)
{
    do {
        *loan = (struct loan){.subject = subject, .way.helpers = runtime->helpers};
        int error = safe_point_find(subject, runtime, wish, &loan->thread, end_ns);
        if (error)
            return error;
        int tid = loan->thread.tid;
        loan->start_ns = sys_clock_ns(CLOCK_MONOTONIC);
        loan->way.state = loan->thread.state;
        loan->thread.has_had_signal = false;
        if (ptrace(PTRACE_GETSIGMASK, tid, sizeof loan->way.signal_mask, &loan->way.signal_mask) == 0 &&
            note_errno(loan) && way_back_lay(&loan->way, subject, tid, text))
            return 0;
        tracee_release(&loan->thread);
    } while (sys_clock_ns(CLOCK_MONOTONIC) < end_ns);
    return -ETIMEDOUT;
}

/* The registers come first: until they lead to the way back, nothing would undo the mask. */
static bool set_off(struct loan *loan, uint64_t function, uint64_t first, uint64_t second, uint64_t let_through)
{
    struct thread_state call;
    uint64_t mask = loan->way.signal_mask | ~(faults | let_through);
    return way_back_prepare_call(&loan->way, loan->subject, &call, function, first, second) &&
           thread_state_set(&call, loan->thread.tid) &&
           ptrace(PTRACE_SETSIGMASK, loan->thread.tid, sizeof mask, &mask) == 0;
}

/* A constructor may hold that lock and be waiting for something that this thread holds. */
static bool waits_for_loader(const struct loan *loan)
{
    struct system_call call = thread_state_system_call(&loan->thread.state);
    const struct region *region = subject_region_at(loan->subject, call.arguments[0]);
    return call.number == SYS_futex && region && strncmp(basename(region->path), "ld-", strlen("ld-")) == 0;
}

/* The call has done nothing yet, and no wake-up that another thread needs has been used, so it can be dropped. */
static bool drop_waiting_call(struct loan *loan)
{
    struct tracee *thread = &loan->thread;
    if (!tracee_hold(thread, CALL_LIMIT_NS))
        return false;
    if (thread_state_was_blocked(&thread->state) && waits_for_loader(loan))
        return true;
    tracee_resume(thread, true);
    return false;
}

int loan_call(struct loan *loan, uint64_t function, uint64_t first, uint64_t second, uint64_t *result)
{
    struct tracee *thread = &loan->thread;
    if (!set_off(loan, function, first, second, SIGNAL_BIT(SETXID_SIGNAL)))
        return -ESRCH;
    tracee_resume(thread, true);
    bool has_only_waited = true, is_waiting = false;
    for (uint64_t end_ns = sys_clock_ns(CLOCK_MONOTONIC) + CALL_LIMIT_NS; sys_clock_ns(CLOCK_MONOTONIC) < end_ns;) {
        enum tracee_status status = tracee_wait(thread, LOCK_LIMIT_NS);
        if (status == TRACEE_GONE)
            return -ESRCH;
        if (status == TRACEE_RUNNING && is_waiting && drop_waiting_call(loan))
            return -EAGAIN;
        if (status == TRACEE_RUNNING)
            continue;
        if (way_back_intercept(&loan->way, &thread->state))
            return thread_state_set(&thread->state, thread->tid) && tracee_hold(thread, CALL_LIMIT_NS) &&
                           way_back_result(&loan->way, loan->subject, &thread->state, result)
                       ? 0
                       : -ESRCH;
        is_waiting = has_only_waited &= waits_for_loader(loan);
        tracee_resume(thread, true);
    }
    return -ETIMEDOUT;
}

bool loan_start_call(struct loan *loan, uint64_t function, uint64_t argument)
{
    if (!set_off(loan, function, argument, 0, 0))
        return false;
    tracee_resume(&loan->thread, false);
    return true;
}

static bool has_waiting_signal(const struct loan *loan)
{
    char name[48], status[8192];
    snprintf(name, sizeof name, "task/%d/status", loan->thread.tid);
    subject_read_text(loan->subject, name, status, sizeof status);
    return subject_field(status, "\nSigPnd:", 16) || subject_field(status, "\nShdPnd:", 16);
}

/* A signal that has come meanwhile must find the thread in its call. So it goes back in before the mask is lifted. */
static bool go_back_into_call(struct loan *loan, const struct thread_state *state)
{
    struct tracee *thread = &loan->thread;
    const uint64_t all = UINT64_MAX;
    if (!thread_state_forgets_interruption || !thread_state_was_blocked(state) || !has_waiting_signal(loan) ||
        ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof all, &all) != 0 || !thread_state_set(state, thread->tid))
        return false;
    tracee_resume(thread, true);
    while (tracee_wait(thread, LOCK_LIMIT_NS) == TRACEE_RUNNING)
        continue;
    return true;
}

/* The general registers come last: until then the thread would still take the way back. */
uint64_t loan_give_back(struct loan *loan)
{
    struct tracee *thread = &loan->thread;
    struct thread_state state = loan->way.state;
    if ((loan->may_have_slept || thread->has_had_signal) && thread_state_was_blocked(&state) &&
        thread_state_result(&state) == RESTART_WITH_REST)
        thread_state_set_result(&state, RESTART_UNLESS_HANDLED);
    subject_write(loan->subject, loan->errno_address, &loan->saved_errno, sizeof loan->saved_errno);
    bool has_vectors = way_back_restore_vectors(&loan->way, thread->tid);
    bool is_back = has_vectors && go_back_into_call(loan, &state);
    if (has_vectors &&
        ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof loan->way.signal_mask, &loan->way.signal_mask) == 0 && !is_back &&
        thread_state_set(&state, thread->tid))
        thread->state = state;
    uint64_t away_ns = sys_clock_ns(CLOCK_MONOTONIC) - loan->start_ns;
    tracee_release(thread);
    return away_ns;
}

void loan_leave(struct loan *loan)
{
    tracee_release(&loan->thread);
}
