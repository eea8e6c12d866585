#include "cli/attach/full_stop.h"

#include "cli/attach/patch_plan.h"
#include "cli/attach/transfers.h"
#include "cli/live/urgency.h"
#include "report/base/sys.h"

#include <stddef.h>

enum { STOP_LIMIT_NS = 100000000, TRYING_NS = 20000000, BETWEEN_TRIES_NS = 2000000, POLL_NS = 200000 };

/* The thread that waits in the library. */
struct asker {
    struct subject *subject;
    int tid;
    struct loan *loan; /* NULL unless it is borrowed */
};

struct stop {
    struct asker asker;
    struct thread_ids ids;
    ARRAY_OF(struct tracee) others;
    uint64_t start_ns; /* zero until a thread is interrupted */
};

bool full_stop_meets_transfer(const struct subject *subject)
{
    struct thread_ids ids = {0};
    bool meets = false;
    subject_list_threads(subject, &ids);
    for (size_t i = 0; i < ids.count && !meets; i++)
        meets = transfers_may_be_partial(subject, subject_system_call(subject, ids.items[i]));
    memory_free(ids.items);
    return meets;
}

static bool is_seized(const struct stop *stop, int tid)
{
    for (size_t i = 0; i < stop->others.count; i++) {
        if (stop->others.items[i].tid == tid)
            return true;
    }
    return tid == stop->asker.tid;
}

static enum full_stop_obstacle seize_new_threads(struct stop *stop, bool takes_parents)
{
    subject_list_threads(stop->asker.subject, &stop->ids);
    for (size_t i = 0; i < stop->ids.count; i++) {
        if (is_seized(stop, stop->ids.items[i]) ||
            (!takes_parents && subject_has_children(stop->asker.subject, stop->ids.items[i])))
            continue;
        struct tracee *tracee = ARRAY_APPEND(&stop->others);
        int error = tracee ? tracee_seize(tracee, stop->asker.subject, stop->ids.items[i]) : -ENOMEM;
        if (error && error != -ESRCH)
            return OBSTACLE_TRACER;
    }
    return stop->ids.count ? OBSTACLE_NONE : OBSTACLE_GONE;
}

static bool are_all_held(struct stop *stop)
{
    bool are_held = true;
    for (size_t i = 0; i < stop->others.count; i++)
        are_held &= tracee_poll(&stop->others.items[i]) != TRACEE_RUNNING;
    return are_held;
}

/* A thread may start another until it is held. */
static enum full_stop_obstacle hold_others(struct stop *stop)
{
    for (size_t held = 0, round = 0;; held = stop->others.count, round++) {
        enum full_stop_obstacle obstacle = seize_new_threads(stop, round > 0);
        stop->start_ns = stop->start_ns ?: sys_clock_ns(CLOCK_MONOTONIC);
        if (obstacle || (round > 0 && held == stop->others.count))
            return obstacle;
        if (held < stop->others.count)
            tracee_interrupt_all(stop->others.items + held, stop->others.count - held);
        for (uint64_t end_ns = sys_clock_ns(CLOCK_MONOTONIC) + STOP_LIMIT_NS; !are_all_held(stop);) {
            if (sys_clock_ns(CLOCK_MONOTONIC) > end_ns)
                return OBSTACLE_SLOW_THREAD;
            tracee_idle(POLL_NS);
        }
    }
}

/* A list of threads can pass over one if another ends meanwhile, but their number is exact. */
static bool is_complete(const struct stop *stop)
{
    char status[8192];
    subject_read_text(stop->asker.subject, "status", status, sizeof status);
    long long held = 1;
    for (size_t i = 0; i < stop->others.count; i++)
        held += stop->others.items[i].status == TRACEE_HELD;
    return subject_field(status, "\nThreads:", 10) <= held;
}

static enum full_stop_obstacle write_plan(struct stop *stop, const struct patch_plan *plan, uint64_t mailbox)
{
    const struct subject *subject = stop->asker.subject;
    struct held_threads threads = {subject, stop->asker.loan, stop->others.items, stop->others.count};
    enum plan_verdict verdict = patch_plan_judge(plan, &threads);
    if (verdict == PLAN_MUST_WAIT)
        return OBSTACLE_HANDLER;
    if (!patch_plan_carry_out(plan, &threads, verdict))
        return OBSTACLE_UNWRITABLE;
    uint64_t pointer = stop->asker.loan ? thread_state_pointer(&stop->asker.loan->way.state) : 0;
    for (size_t i = 0; i < stop->others.count; i++) {
        if (stop->others.items[i].tid == subject->pid)
            pointer = thread_state_pointer(&stop->others.items[i].state);
    }
    uint32_t answer = verdict == PLAN_AREAS_ARE_UNUSED ? ATTACH_WRITTEN_UNUSED : ATTACH_WRITTEN;
    if (pointer)
        subject_write(subject, mailbox + offsetof(struct attach_mailbox, first_thread_pointer), &pointer,
                      sizeof pointer);
    subject_write(subject, mailbox + offsetof(struct attach_mailbox, answer), &answer, sizeof answer);
    return OBSTACLE_NONE;
}

/* While any thread is traced, an ignored signal for it can wake another. So parents go first, and those to whom that
 * means EINTR go last. */
static void release_others(struct stop *stop)
{
    for (size_t i = 0; i < stop->others.count; i++) {
        if (subject_has_children(stop->asker.subject, stop->others.items[i].tid))
            tracee_release(&stop->others.items[i]);
    }
    for (size_t i = 0; i < stop->others.count; i++) {
        struct tracee *tracee = &stop->others.items[i];
        if (tracee->status != TRACEE_HELD || !transfers_can_repeat(thread_state_system_call(&tracee->state).number))
            tracee_release(tracee);
    }
    for (size_t i = 0; i < stop->others.count; i++)
        tracee_release(&stop->others.items[i]);
}

static enum full_stop_obstacle try_once(struct asker asker, const struct patch_plan *plan, uint64_t mailbox,
                                        uint64_t *longest_ns)
{
    struct stop stop = {.asker = asker};
    /* Or else each thread that is let go may take the processor, while the rest stay stopped. */
    urgency_set(true);
    enum full_stop_obstacle obstacle = full_stop_meets_transfer(asker.subject) ? OBSTACLE_TRANSFER : hold_others(&stop);
    if (!obstacle)
        obstacle = is_complete(&stop) ? write_plan(&stop, plan, mailbox) : OBSTACLE_SLOW_THREAD;
    release_others(&stop);
    uint64_t length_ns = stop.start_ns ? sys_clock_ns(CLOCK_MONOTONIC) - stop.start_ns : 0;
    urgency_set(false);
    *longest_ns = length_ns > *longest_ns ? length_ns : *longest_ns;
    memory_free(stop.ids.items);
    memory_free(stop.others.items);
    return obstacle;
}

static enum full_stop_obstacle try_for_a_while(struct asker asker, uint64_t mailbox, uint64_t *longest_ns)
{
    struct patch_plan plan;
    enum full_stop_obstacle obstacle = OBSTACLE_GONE;
    uint64_t end_ns = sys_clock_ns(CLOCK_MONOTONIC) + TRYING_NS;
    subject_read_regions(asker.subject);
    for (bool may_try = patch_plan_read(&plan, asker.subject, mailbox); may_try;) {
        obstacle = try_once(asker, &plan, mailbox, longest_ns);
        may_try = obstacle && obstacle < OBSTACLE_UNWRITABLE && sys_clock_ns(CLOCK_MONOTONIC) < end_ns;
        for (uint64_t next_ns = sys_clock_ns(CLOCK_MONOTONIC) + BETWEEN_TRIES_NS;
             may_try && sys_clock_ns(CLOCK_MONOTONIC) < next_ns;)
            tracee_idle(BETWEEN_TRIES_NS);
    }
    patch_plan_free(&plan);
    return obstacle;
}

enum full_stop_obstacle full_stop_serve(struct loan *loan, uint64_t mailbox, uint64_t progress, uint64_t *longest_ns)
{
    uint64_t now;
    const uint32_t refusal = ATTACH_NOT_WRITTEN;
    while (!tracee_hold(&loan->thread, STOP_LIMIT_NS)) {
        if (loan->thread.status == TRACEE_GONE)
            return OBSTACLE_GONE;
    }
    /* While that thread is held, the library cannot lose patience, and no library can come or go. */
    bool is_awaited =
        subject_read(loan->subject, mailbox + offsetof(struct attach_mailbox, progress), &now, sizeof now) &&
        now == progress;
    const struct asker asker = {loan->subject, loan->thread.tid, loan};
    enum full_stop_obstacle obstacle = is_awaited ? try_for_a_while(asker, mailbox, longest_ns) : OBSTACLE_GONE;
    if (is_awaited && obstacle)
        subject_write(loan->subject, mailbox + offsetof(struct attach_mailbox, answer), &refusal, sizeof refusal);
    tracee_resume(&loan->thread, false);
    return obstacle;
}

enum full_stop_obstacle full_stop_serve_asker(struct subject *subject, int tid, uint64_t mailbox)
{
    return try_for_a_while((struct asker){subject, tid, NULL}, mailbox, &(uint64_t){0});
}

const char *full_stop_explain(enum full_stop_obstacle obstacle)
{
    static const char *const reasons[] = {
        [OBSTACLE_NONE] = "it has no memory left, or this command was held up. Try again",
        [OBSTACLE_TRANSFER] = "there was no safe point within 5 s: a thread stayed blocked partway through a write or "
                              "a receive, which a stop would cut short. Try again once that has moved on",
        [OBSTACLE_TRACER] = "one of its threads has a tracer, or ptrace is forbidden. Detach any debugger first",
        [OBSTACLE_SLOW_THREAD] = "there was no safe point within 5 s: a thread would not stop, as when it waits for a "
                                 "disk or a driver. Try again",
        [OBSTACLE_HANDLER] = "there was no safe point within 5 s: a signal handler stayed on top of a function that is "
                             "to be patched. Try again",
        [OBSTACLE_UNWRITABLE] = "the kernel does not let a tracer write to its code. Start it with `libprof run`",
        [OBSTACLE_GONE] = "it has ended, or this command was held up. Try again"};
    return reasons[obstacle];
}
