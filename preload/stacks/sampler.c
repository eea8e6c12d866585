#include "preload/stacks/sampler.h"

#include "collectors/collector.h"
#include "preload/frames/counters.h"
#include "preload/process/debug.h"
#include "preload/process/isolation.h"
#include "preload/process/process.h"
#include "preload/process/ticks.h"
#include "preload/stacks/inherited_filter.h"
#include "preload/stacks/own_code.h"
#include "preload/stacks/sample_policy.h"
#include "preload/stacks/signal_stacks.h"
#include "preload/stacks/tick_signal.h"
#include "preload/stacks/waits.h"
#include "preload/store/capture.h"
#include "preload/store/messages.h"
#include "preload/store/store.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>

enum {
    LEAST_PERIOD_NS = 3000000,
    LONG_SYSTEM_CALL_PERIODS = 4,
    KEYS_WITHOUT_MALLOC = 32, /* glibc allocates on a thread's first use of a higher key */
};

extern struct libprof_collector sampler_collector;

struct thread_start {
    void *(*routine)(void *argument);
    void *argument;
};

struct tick {
    const ucontext_t *context;
    enum tick_source source;
};

bool sampler_is_on;
static bool may_use_perf, has_test_period;
static enum capture_sample_clock clock_kind;
static uint64_t ticks_per_sample, period_ns;
static pthread_key_t exit_key;

static __thread bool must_not_join; /* it is ending, or has been refused */

/* Under the lock. */
static struct sampled_thread *live_threads;
static size_t live_count;

static uint64_t samples_of_perf(struct sampled_thread *thread)
{
    thread->perf.signals_left -= thread->perf.signals_left > 0;
    return sampled_thread_draw(thread, PERF_CLOCK_SIGNALS) < PERF_CLOCK_PERIODS;
}

static bool follows_system_call(const struct registers *registers)
{
    uint32_t before = 0;
    checked_read(&(struct checked_memory){0}, registers->values[REGISTER_PC] - sizeof before, &before, sizeof before);
    return registers_follow_system_call(registers, before);
}

/* A tick in a system call is signalled as that returns, once however many there were. */
static uint64_t samples_of_tick(struct sampled_thread *thread, const struct registers *registers, uint64_t cpu_ns)
{
    uint64_t periods = (cpu_ns - thread->tick_cpu_ns) / period_ns;
    thread->tick_cpu_ns = cpu_ns;
    if (thread->perf.mapping && thread->perf.signals_left)
        return (sampled_thread_take_kernel_ns(thread) + sampled_thread_draw(thread, period_ns)) / period_ns;
    bool sees_kernel = clock_kind == SAMPLE_CLOCK_TICK;
    if (sees_kernel && periods >= LONG_SYSTEM_CALL_PERIODS && follows_system_call(registers))
        return periods;
    return ticks_per_sample == 1 || sampled_thread_draw(thread, ticks_per_sample) == 0;
}

static void leave_out(uint64_t samples)
{
    process_lock();
    sample_records_process()->left_out += samples;
    sample_policy_note_left_out();
    process_unlock();
}

/* It fell while libprof was starting, and has been held back until now. */
static bool is_tick_of_start_up(const struct sampled_thread *thread, const struct unwind_cursor *cursor)
{
    return !sample_records_thread(&thread->account) && own_code_is_in_library(unwind_address(cursor));
}

/* The clock runs during a sample too, so one that takes a whole period would leave the program no time at all. */
static void rest_after_slow_sample(struct sampled_thread *thread, struct thread_clocks start)
{
    if (ticks_monotonic_ns() - start.wall_ns < period_ns / 2)
        return;
    uint64_t end_cpu_ns = sampled_thread_read_clocks(thread).cpu_ns;
    thread->rest_until_cpu_ns = end_cpu_ns + (end_cpu_ns - start.cpu_ns);
}

static void sample_stack(struct sampled_thread *thread, struct unwind_cursor cursor, struct thread_clocks now,
                         struct sample_amounts amounts)
{
    waits_settle(thread, now);
    if (!sampled_thread_is_in_window(thread)) {
        leave_out(amounts.cpu_samples);
        return;
    }
    struct walked_stack stack;
    stack_walk(&stack, cursor, 0);
    sampled_thread_add_sample(thread, &stack, now, amounts);
    sample_policy_note(amounts);
    rest_after_slow_sample(thread, now);
}

static void sample_tick(void *context)
{
    const struct tick *tick = context;
    struct sampled_thread *thread = sampled_thread;
    struct unwind_cursor cursor = {.was_interrupted = true};
    registers_from_signal(&cursor.registers, tick->context);
    struct thread_clocks now = sampled_thread_read_clocks(thread);
    struct sample_amounts amounts = {.cpu_samples = tick->source == TICK_OF_PERF
                                                        ? samples_of_perf(thread)
                                                        : samples_of_tick(thread, &cursor.registers, now.cpu_ns)};
    if (is_tick_of_start_up(thread, &cursor))
        thread->counted = now;
    else if (amounts.cpu_samples && now.cpu_ns >= thread->rest_until_cpu_ns)
        sample_stack(thread, cursor, now, amounts);
}

static void take_sample(void *tick)
{
    if (tick_signal_mask_is_stale()) {
        process_lock();
        tick_signal_take_back();
        process_unlock();
    }
    counters_leave_out(sample_tick, tick);
}

static void add_to_live(struct sampled_thread *thread)
{
    thread->next = live_threads;
    thread->link = &live_threads;
    if (live_threads)
        live_threads->link = &thread->next;
    live_threads = thread;
    live_count++;
}

static void remove_from_live(struct sampled_thread *thread)
{
    *thread->link = thread->next;
    if (thread->next)
        thread->next->link = thread->link;
    live_count--;
}

/* Under the lock, so that a stop finds every timer. Returns 0 or a negative errno. */
static int start_timer(struct sampled_thread *thread, bool is_new)
{
    thread->tid = (int)SYS(gettid);
    thread->epoch = process_page.epoch;
    sampled_thread_open_account(thread, is_new, may_use_perf);
    enum cpu_clock clock = clock_kind == SAMPLE_CLOCK_TICK ? CPU_CLOCK_TICKS : CPU_CLOCK_USER_TICKS;
    thread->timer = tick_signal_start_timer(sampled_thread_clock_id(thread->tid, clock));
    add_to_live(thread);
    if (has_test_period && may_use_perf && perf_clock_start(&thread->perf, period_ns) == 0)
        sample_records_process()->clock = SAMPLE_CLOCK_PERF;
    return thread->timer < 0 ? thread->timer : 0;
}

static int start_thread(bool is_new)
{
    struct sampled_thread *thread = live_count < LIMIT_SAMPLED_THREADS ? memory_alloc(sizeof *thread) : NULL;
    if (!thread || !signal_stacks_give(&thread->signal_stack)) {
        memory_free(thread);
        return -ENOMEM;
    }
    if (counters_measure_calls())
        signal_stacks_touch(thread->signal_stack);
    sampled_thread = thread;
    pthread_setspecific(exit_key, thread);
    return start_timer(thread, is_new);
}

static void stop_timer(struct sampled_thread *thread)
{
    if (thread->timer >= 0)
        tick_signal_stop_timer(thread->timer);
    thread->timer = -1;
    perf_clock_stop(&thread->perf);
}

static bool has_yet_to_join(void)
{
    return process.is_attached && !must_not_join && (!sampled_thread || sampled_thread->epoch != process_page.epoch);
}

static void join(void *signal_context)
{
    process_lock();
    /* A vfork child runs on its parent's thread. */
    if (sampler_is_on && !process.finished && SYS(getpid) == process.pid) {
        bool is_known = sampled_thread;
        if (is_known)
            remove_from_live(sampled_thread);
        if ((is_known ? start_timer(sampled_thread, false) : start_thread(false)) != 0)
            capture_count_loss(LOSS_UNSAMPLED_THREADS);
        must_not_join = !sampled_thread;
        /* The return from a handler puts back the alternate stack that this names. */
        if (signal_context && !is_known && sampled_thread && sampled_thread->signal_stack)
            SYS(sigaltstack, NULL, &((ucontext_t *)signal_context)->uc_stack);
    }
    process_unlock();
}

void sampler_join(void)
{
    if (has_yet_to_join())
        isolate(join, NULL);
}

static void on_tick(const ucontext_t *context, enum tick_source source)
{
    if (!sampler_is_on || this_thread.busy == ISOLATED)
        return;
    if (has_yet_to_join())
        isolate(join, (void *)context);
    else if (sampled_thread)
        isolate(take_sample, &(struct tick){context, source});
}

/* After a stop, any system call may be the one that a filter forbids. But an attached process goes on for long. */
static bool follows_threads(void)
{
    return sampler_is_on || (process.is_attached && !process.has_own_filter);
}

static void end_thread(void *context)
{
    struct sampled_thread *thread = context;
    sampled_thread = NULL;
    must_not_join = true;
    process_lock();
    bool is_on = follows_threads();
    if (is_on) {
        stop_timer(thread);
        sampled_thread_close_account(thread);
        remove_from_live(thread);
    }
    process_unlock();
    if (!is_on)
        return;
    signal_stacks_take_back(thread->signal_stack);
    memory_free(thread);
}

static void on_thread_exit(void *thread)
{
    if (follows_threads() && thread == sampled_thread)
        isolate(end_thread, thread);
}

static void begin_new_thread(void *context)
{
    struct thread_start **start = context, *given = start[0];
    *start[1] = *given;
    memory_free(given);
    process_lock();
    int error = sampler_is_on && !sampled_thread ? tick_signal_take_back() ?: start_thread(true) : 0;
    if (error) {
        capture_count_loss(LOSS_UNSAMPLED_THREADS);
        DEBUG_LOG(DEBUG_THREADS, "thread %ld is not sampled: %s", SYS(gettid), sys_error_text(error));
    }
    process_unlock();
}

__attribute__((noinline)) static struct thread_start take_over_start(struct thread_start *given)
{
    struct thread_start own = *given, *both[] = {given, &own};
    isolate(begin_new_thread, both);
    return own;
}

/* It ends in a jump, so the thread's stack is as it would have been. */
static void *run_thread(void *given)
{
    struct thread_start start = take_over_start(given);
    return start.routine(start.argument);
}

static void allocate_start(void *result)
{
    *(struct thread_start **)result = memory_alloc(sizeof(struct thread_start));
    if (!*(struct thread_start **)result)
        capture_count_loss(LOSS_UNSAMPLED_THREADS);
}

void sampler_before_thread(uintptr_t *routine, uintptr_t *argument)
{
    struct thread_start *start = NULL;
    if (sampler_is_on)
        isolate(allocate_start, &start);
    if (!start)
        return;
    start->routine = (void *(*)(void *)) * routine;
    start->argument = (void *)*argument;
    *routine = (uintptr_t)run_thread;
    *argument = (uintptr_t)start;
}

static bool is_current(const struct sampled_thread *thread)
{
    return !process.is_attached || thread->epoch == process_page.epoch;
}

void sampler_stop(void)
{
    process_lock();
    if (sampler_is_on) {
        sampler_is_on = false;
        /* So that even a run too short for a sample says how long it took. */
        if (sampled_thread && process.first && !process.is_attached)
            sample_records_add_thread(&sampled_thread->account, sampled_thread->tid);
        for (struct sampled_thread *thread = live_threads; thread; thread = thread->next) {
            if (!is_current(thread))
                continue;
            stop_timer(thread);
            waits_sample_open(thread);
            sampled_thread_close_account(thread);
        }
        sample_policy_finish();
    }
    process_unlock();
}

void sampler_hold_ticks(bool is_held)
{
    process_lock();
    for (struct sampled_thread *thread = live_threads; sampler_is_on && thread; thread = thread->next) {
        if (!is_current(thread) || thread->timer < 0)
            continue;
        tick_signal_hold_timer(thread->timer, is_held);
        /* The thread starts it again at a later review. */
        perf_clock_stop(&thread->perf);
        thread->perf.reviewed_cpu_ns = thread->counted.cpu_ns;
    }
    process_unlock();
}

void sampler_catch_up(void)
{
    process_lock();
    for (struct sampled_thread *thread = live_threads; sampler_is_on && thread; thread = thread->next) {
        if (is_current(thread))
            sampled_thread_catch_up(thread);
    }
    if (sampler_is_on)
        sample_policy_finish();
    process_unlock();
}

void sampler_give_up(const char *format, ...)
{
    char reason[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    process_lock();
    if (sampler_is_on) {
        sample_records_process()->stopped_ns = sys_clock_ns(CLOCK_MONOTONIC);
        sampler_stop();
        messages_warn(WARNING_COLLECTOR, "sampling stopped early, because %s", reason);
    }
    process_unlock();
}

static void stop_for_seccomp(void *unused)
{
    (void)unused;
    /* A vfork child's filter is not its parent's. */
    if (process_page.epoch && SYS(getpid) != process.pid)
        return;
    sampler_give_up("the program installed a seccomp filter, which could kill it for a system call of the sampler's");
    store_prepare_for_filter();
}

void sampler_before_seccomp(void)
{
    if (!process.has_own_filter)
        isolate(stop_for_seccomp, NULL);
}

static void begin_records(void)
{
    sample_records_begin(clock_kind, period_ns);
    sample_policy_begin();
}

/* The other threads are gone, and this one's timer. */
static void leave_parent(void)
{
    live_threads = NULL;
    live_count = 0;
    if (sampled_thread) {
        sampled_thread->timer = -1;
        sampled_thread->perf.mapping = NULL;
        add_to_live(sampled_thread);
    }
    if (sampler_is_on)
        begin_records();
}

void sampler_continue_in_child(void)
{
    if (!sampler_is_on)
        return;
    process_lock();
    if (sampled_thread)
        remove_from_live(sampled_thread);
    if ((sampled_thread ? start_timer(sampled_thread, true) : start_thread(true)) != 0)
        capture_count_loss(LOSS_UNSAMPLED_THREADS);
    process_unlock();
}

/* Before 5.9 the kernel signals from the tick itself, which would cut a system call short. */
static bool kernel_defers_timers(void)
{
    struct utsname names = {0};
    SYS(uname, &names);
    char *rest;
    unsigned long major = strtoul(names.release, &rest, 10), minor = *rest ? strtoul(rest + 1, NULL, 10) : 0;
    return major > 5 || (major == 5 && minor >= 9);
}

static void choose_clock(void)
{
    struct timespec tick = {0};
    SYS(clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
    uint64_t tick_ns = tick.tv_nsec > 0 ? (uint64_t)tick.tv_nsec : LEAST_PERIOD_NS;
    ticks_per_sample = (LEAST_PERIOD_NS + tick_ns - 1) / tick_ns;
    period_ns = ticks_per_sample * tick_ns;
    uint64_t test_period_ns = strtoull(list_find_variable(environ, TEST_SAMPLE_PERIOD_VARIABLE) ?: "0", NULL, 10);
    has_test_period = test_period_ns > 0;
    period_ns = has_test_period ? test_period_ns : period_ns;
    clock_kind = kernel_defers_timers() ? SAMPLE_CLOCK_TICK : SAMPLE_CLOCK_USER_TICK;
}

static const char *sampler_init(const struct libprof_services *services)
{
    static char reason[128];
    (void)services;
    enum inherited_filter filter = inherited_filter_examine();
    if (filter == FILTER_KILLS)
        return "the process was started under a seccomp filter that kills for one of the sampler's system calls";
    if (filter == FILTER_IS_UNTRIED)
        return "the process was started under a seccomp filter that cannot be tried safely. Start libprof run inside "
               "the sandbox";
    choose_clock();
    may_use_perf = filter == FILTER_IS_ABSENT && clock_kind == SAMPLE_CLOCK_TICK;
    if (!unwind_step_init())
        return "out of memory";
    static bool has_key;
    has_key = has_key || pthread_key_create(&exit_key, on_thread_exit) == 0;
    if (!has_key || exit_key >= KEYS_WITHOUT_MALLOC)
        return "the program had taken too many of glibc's keys for thread-specific data";
    process_lock();
    begin_records();
    isolation_spare_child_signal();
    int error = tick_signal_install(on_tick) ?: process.is_attached ? 0 : start_thread(false);
    sampler_is_on = !error;
    process_unlock();
    DEBUG_LOG(DEBUG_COLLECTORS, "a sample stands for %llu ns, in user code%s", (unsigned long long)period_ns,
              clock_kind == SAMPLE_CLOCK_TICK ? " or the kernel" : " only");
    if (!error)
        return NULL;
    snprintf(reason, sizeof reason, "it can have no timer or no signal stack: %s", sys_error_text(error));
    return reason;
}

struct libprof_collector sampler_collector = {
    .size = sizeof sampler_collector,
    .version = LIBPROF_COLLECTOR_VERSION,
    .name = "sampler",
    .flags = LIBPROF_COLLECTOR_ASYNC_SAFE,
    .init = sampler_init,
    .flush = sampler_stop,
    .after_fork = leave_parent,
};
