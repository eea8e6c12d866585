#include "cli/attach/safe_point.h"

#include "cli/attach/callers.h"
#include "cli/attach/transfers.h"
#include "cli/common/own_files.h"
#include "report/base/sys.h"
#include "report/settings/device_apis.h"

#include <linux/futex.h>
#include <stdio.h>
#include <string.h>

enum { STACK_NEEDED = 48 << 10, STOP_LIMIT_NS = 200000000, BETWEEN_ROUNDS_NS = 1000000, MOST_FRAMES = 512 };
enum { EPOLL_PWAIT2 = 441, IO_URING_ENTER = 426, CONTENDED_MUTEX = 2, CHOOSY_ROUNDS = 20 };

enum pass { PASS_OF_IDLE, PASS_OF_BUSY, PASS_OF_ALL };

struct search {
    struct subject *subject;
    const struct runtime *runtime;
    struct safe_point_wish wish;
    struct callers *callers;
    struct thread_ids ids;
    unsigned rounds;
    bool was_denied, was_allowed;
};

static bool is_among(long number, const long *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (numbers[i] == number)
            return true;
    }
    return false;
}

/* libc makes none of these with malloc's lock. Another allocator may sleep or wait on a futex with its own. */
static bool is_idle_call(const struct runtime *runtime, struct system_call call)
{
    static const long waits[] = {
#ifdef SYS_poll
        SYS_epoll_wait,      SYS_poll,     SYS_select,     SYS_pause,
#endif
        SYS_epoll_pwait,     EPOLL_PWAIT2, SYS_ppoll,      SYS_pselect6,  SYS_read,
        SYS_readv,           SYS_recvfrom, SYS_recvmsg,    SYS_recvmmsg,  SYS_accept,
        SYS_accept4,         SYS_wait4,    SYS_waitid,     SYS_msgrcv,    SYS_rt_sigsuspend,
        SYS_rt_sigtimedwait, SYS_semop,    SYS_semtimedop, IO_URING_ENTER};
    static const long sleeps[] = {SYS_nanosleep, SYS_clock_nanosleep, SYS_restart_syscall};
    if (is_among(call.number, waits, COUNT_OF(waits)))
        return true;
    if (runtime->has_built_in_allocator)
        return false;
    int command = (int)call.arguments[1] & FUTEX_CMD_MASK;
    if (call.number == SYS_futex)
        return command == FUTEX_WAIT_BITSET || (command == FUTEX_WAIT && (int)call.arguments[2] != CONTENDED_MUTEX);
    return is_among(call.number, sleeps, COUNT_OF(sleeps));
}

static bool is_named(const struct region *region, const char *prefix)
{
    return strncmp(basename(region->path), prefix, strlen(prefix)) == 0;
}

static bool may_hold_needed_lock(const struct region *region)
{
    static const char *const prefixes[] = {"ld-", "libasan", "libtsan", "liblsan"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (is_named(region, prefixes[i]))
            return true;
    }
    if (device_apis_is_under_calls(basename(region->path)))
        return true;
    return is_named(region, "lib") && strstr(basename(region->path), "alloc");
}

static bool is_programs_code(const struct region *region)
{
    static const char *const prefixes[] = {"libc.so", "libc-2.", "libpthread", "libdl", "libgcc_s", OWN_LIBRARY};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (is_named(region, prefixes[i]))
            return false;
    }
    return region->is_code && region->path[0] == '/';
}

/* A coroutine's stack, or a signal's, may be of any size. glibc puts a thread's own storage at the top of its stack. */
static bool has_room(const struct subject *subject, const struct thread_state *state)
{
    uint64_t sp = thread_state_sp(state);
    const struct region *stack = subject_region_at(subject, sp);
    if (stack && strcmp(stack->path, "[stack]") == 0)
        return true;
    return stack && !*stack->path && stack == subject_region_at(subject, thread_state_pointer(state)) &&
           sp < thread_state_pointer(state) && sp - stack->start >= STACK_NEEDED;
}

static bool is_safe_frame(const struct search *search, const struct caller *frame)
{
    for (size_t i = 0; i < RUNTIME_LOCKING_FUNCTIONS; i++) {
        if (frame->pc - search->runtime->locking[i].start <= search->runtime->locking[i].size)
            return false;
    }
    const struct region *region = subject_region_at(search->subject, frame->pc);
    return frame->pc != search->runtime->helpers.restorer && !(region && may_hold_needed_lock(region));
}

static bool is_safe(const struct search *search, const struct tracee *tracee)
{
    const struct thread_state *state = &tracee->state;
    const struct region *code = subject_region_at(search->subject, thread_state_pc(state));
    struct system_call call = thread_state_system_call(state);
    bool is_idle = thread_state_was_blocked(state) && is_idle_call(search->runtime, call);
    if (!code || !has_room(search->subject, state))
        return false;
    /* An allocator may be in a restartable sequence, which the kernel would no longer guard. */
    if (search->wish.needs_only_stack)
        return call.number >= 0 ? thread_state_was_blocked(state)
                                : !search->runtime->has_built_in_allocator && !may_hold_needed_lock(code);
    if (!is_idle && (search->runtime->has_built_in_allocator || call.number >= 0 || !is_programs_code(code)))
        return false;
    struct caller frames[MOST_FRAMES];
    size_t depth = callers_walk(search->callers, state, frames, COUNT_OF(frames));
    for (size_t i = 0; i < depth; i++) {
        if (!is_safe_frame(search, &frames[i]) || (i > 0 && frames[i].was_interrupted))
            return false;
    }
    return depth > 0;
}

static bool try_thread(struct search *search, int tid, struct tracee *tracee)
{
    int error = tracee_catch(tracee, search->subject, tid);
    search->was_denied |= error == -EPERM;
    search->was_allowed |= !error;
    if (!error && tracee_wait(tracee, STOP_LIMIT_NS) == TRACEE_HELD && !subject_is_gone(search->subject) &&
        is_safe(search, tracee))
        return true;
    tracee_release(tracee);
    return false;
}

static bool is_candidate(const struct search *search, struct system_call call, bool takes_busy)
{
    if (call.number < 0)
        return takes_busy && !search->runtime->has_built_in_allocator;
    const struct region *stack = subject_region_at(search->subject, call.stack_pointer);
    if (!stack || (*stack->path && strcmp(stack->path, "[stack]") != 0))
        return false;
    return (is_idle_call(search->runtime, call) || (takes_busy && search->wish.needs_only_stack)) &&
           !transfers_may_be_partial(search->subject, call);
}

/* A thread that waits is missed least. The latest threads come first, since the first is often the one that serves. */
static bool try_threads(struct search *search, enum pass pass, struct tracee *found)
{
    for (size_t i = search->ids.count; i-- > 0;) {
        int tid = search->ids.items[i];
        if (pass != PASS_OF_ALL && (tid == search->wish.last_choice || subject_has_children(search->subject, tid)))
            continue;
        if (is_candidate(search, subject_system_call(search->subject, tid), pass != PASS_OF_IDLE) &&
            try_thread(search, tid, found))
            return true;
    }
    return false;
}

static int try_round(struct search *search, struct tracee *found)
{
    subject_read_regions(search->subject);
    subject_list_threads(search->subject, &search->ids);
    if (!search->subject->regions.count)
        return -ESRCH;
    enum pass last_pass = search->ids.count == 1 || ++search->rounds > CHOOSY_ROUNDS ? PASS_OF_ALL : PASS_OF_BUSY;
    search->callers = callers_open(search->subject);
    bool is_found = false;
    for (enum pass pass = PASS_OF_IDLE; search->callers && !is_found && pass <= last_pass; pass++)
        is_found = try_threads(search, pass, found);
    callers_close(search->callers);
    return is_found ? 0 : -ETIMEDOUT;
}

int safe_point_find(struct subject *subject, const struct runtime *runtime, struct safe_point_wish wish,
                    struct tracee *found, uint64_t end_ns)
{
    struct search search = {.subject = subject, .runtime = runtime, .wish = wish};
    int error;
    while ((error = try_round(&search, found)) == -ETIMEDOUT && sys_clock_ns(CLOCK_MONOTONIC) < end_ns) {
        /* The first sleep is cut short by the news of the last stop. */
        tracee_idle(0);
        tracee_idle(BETWEEN_ROUNDS_NS);
    }
    memory_free(search.ids.items);
    return error == -ETIMEDOUT && search.was_denied && !search.was_allowed ? -EPERM : error;
}
