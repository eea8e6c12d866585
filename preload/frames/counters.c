#include "preload/frames/counters.h"

#include "preload/process/process.h"
#include "preload/process/ticks.h"
#include "preload/store/facts.h"
#include "preload/store/messages.h"
#include "preload/store/store.h"
#include "report/base/sys.h"
#include "report/format/metric_labels.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { MAX_COLLECTORS = 8 };

/* In a frame's flags, beside a bit for each collector that started. */
#define MAY_HOLD_LIBC_LOCKS (1U << 31)

struct measuring_collector {
    const struct libprof_collector *collector;
    unsigned first_metric, metric_count;
    bool has_failed;
};

struct thread_counters {
    void *states[MAX_COLLECTORS];
    enum { NOT_BEGUN, RUNNING, OFF } status[MAX_COLLECTORS];
    uint64_t of_samples[CAPTURE_MAX_METRICS]; /* the sampler's own, so far */
    uint64_t samples;
    uint64_t at_stop[2 * CAPTURE_MAX_METRICS]; /* laid out as each depth's are */
    /* For each depth, metric_count values of the collectors', and then a copy of as many `of_samples`. */
    ARRAY_OF(uint64_t) values;
};

struct measurement {
    struct thread *thread;
    struct frame *frame;
    uint64_t end_ticks;
};

static struct measuring_collector measuring[MAX_COLLECTORS];
static unsigned measuring_count, metric_count, declared_count;
static bool has_unsafe_collector, needs_isolation;
static struct metric metrics[CAPTURE_MAX_METRICS];

static const struct libprof_collector *declaring;
static char declaration_failure[256];

static bool is_async_safe(const struct libprof_collector *collector)
{
    return collector->flags & LIBPROF_COLLECTOR_ASYNC_SAFE;
}

void counters_begin_declarations(const struct libprof_collector *collector)
{
    declaring = collector;
    declaration_failure[0] = '\0';
}

static struct metric *find_metric(const char *name)
{
    for (struct metric *metric = metrics; name && metric < metrics + declared_count; metric++) {
        if (strcmp(metric->name, name) == 0)
            return metric;
    }
    return NULL;
}

/* A collector that went on after this would write to a slot that it does not have. */
static int refuse_metric(const char *name, int error, const char *cause)
{
    snprintf(declaration_failure, sizeof declaration_failure, "its metric '%.100s' %s", name ? name : "", cause);
    return error;
}

int counters_declare(struct libprof_collector *collector, const char *name, const char *unit,
                     enum libprof_combine combine)
{
    if (!declaring)
        return -EINVAL;
    if (collector != declaring || !name || !*name || !unit)
        return refuse_metric(name, -EINVAL, "needs its own collector, a name and a unit");
    if (combine > LIBPROF_MEAN || (combine == LIBPROF_MEAN && collector->start))
        return refuse_metric(name, -EINVAL, "must combine by LIBPROF_SUM or LIBPROF_MAX");
    if (find_metric(name))
        return refuse_metric(name, -EEXIST, "is declared already");
    if (declared_count == CAPTURE_MAX_METRICS || measuring_count == MAX_COLLECTORS)
        return refuse_metric(name, -ENOSPC, "is past the limit of 32 metrics from 8 collectors");
    metrics[declared_count] = (struct metric){collector, memory_copy_text(name), memory_copy_text(unit), combine, 0};
    if (!metrics[declared_count].name || !metrics[declared_count].unit)
        return refuse_metric(name, -ENOMEM, "cannot be kept: out of memory");
    declared_count++;
    return 0;
}

void counters_label(struct libprof_collector *collector, const char *name, uint32_t labels)
{
    struct metric *metric = find_metric(name);
    if (metric && collector == declaring && metric->collector == collector)
        metric->labels |= labels;
}

static void publish_metric(unsigned index)
{
    static const char *const combine_names[] = {[LIBPROF_SUM] = "sum", [LIBPROF_MAX] = "max", [LIBPROF_MEAN] = "mean"};
    const struct metric *metric = &metrics[index];
    facts_metric(metric->name, metric->unit, combine_names[metric->combine],
                 index | (metric->collector->start ? 0 : CAPTURE_METRIC_OF_GPU) |
                     (metric->labels & LIBPROF_METRIC_OF_PROCESS ? CAPTURE_METRIC_OF_PROCESS : 0) |
                     (metric->labels & LIBPROF_METRIC_ESTIMATE ? CAPTURE_METRIC_IS_ESTIMATE : 0));
}

const char *counters_end_declarations(const char *refusal)
{
    if (!refusal && declaration_failure[0])
        refusal = declaration_failure;
    if (!refusal && declaring->start && declaring->stop && declared_count > metric_count) {
        measuring[measuring_count++] =
            (struct measuring_collector){declaring, metric_count, declared_count - metric_count, false};
        has_unsafe_collector |= !is_async_safe(declaring);
        needs_isolation |= has_unsafe_collector || !(declaring->flags & LIBPROF_COLLECTOR_NEEDS_NO_ISOLATION);
    }
    for (; !refusal && metric_count < declared_count; metric_count++)
        publish_metric(metric_count);
    declared_count = metric_count;
    declaring = NULL;
    return refusal;
}

bool counters_has_failed(const struct libprof_collector *collector)
{
    for (unsigned i = 0; i < measuring_count; i++) {
        if (measuring[i].collector == collector)
            return __atomic_load_n(&measuring[i].has_failed, __ATOMIC_RELAXED);
    }
    return false;
}

const struct metric *counters_metrics(size_t *count)
{
    *count = metric_count;
    return metrics;
}

bool counters_measure_calls(void)
{
    return measuring_count > 0;
}

bool counters_prepare(struct thread *thread)
{
    thread->counters = measuring_count ? memory_alloc(sizeof *thread->counters) : NULL;
    return thread->counters || !measuring_count;
}

struct failure {
    const char *collector, *function;
    int result;
};

static void report_failure(void *context)
{
    const struct failure *failure = context;
    char reason[256];
    snprintf(reason, sizeof reason, "its %s returned %d (%s), so its values cover only the calls before that",
             failure->function, failure->result,
             sys_error_text(failure->result < 0 ? failure->result : -failure->result));
    messages_collector_is_off(failure->collector, reason);
}

static void turn_off(unsigned index, const char *function, int result)
{
    if (!__atomic_exchange_n(&measuring[index].has_failed, true, __ATOMIC_RELAXED))
        isolate(report_failure, &(struct failure){measuring[index].collector->name, function, result});
}

ALWAYS_INLINE int check_result(unsigned index, const char *function, int result)
{
    if (UNLIKELY(result != 0 && result != -EAGAIN))
        turn_off(index, function, result);
    return result;
}

ALWAYS_INLINE int call_collector(unsigned index, struct thread_counters *counters, uint64_t *values, bool is_start)
{
    const struct libprof_collector *collector = measuring[index].collector;
    int error = -ENODEV;
    if (__atomic_load_n(&measuring[index].has_failed, __ATOMIC_RELAXED))
        return error;
    void **state = &counters->states[index];
    if (counters->status[index] == NOT_BEGUN) {
        *state = NULL;
        bool has_begun =
            !collector->thread_init || check_result(index, "thread_init", collector->thread_init(state)) == 0;
        counters->status[index] = has_begun ? RUNNING : OFF;
    }
    values += measuring[index].first_metric;
    if (counters->status[index] == RUNNING)
        error = is_start ? check_result(index, "start", collector->start(*state, values))
                         : check_result(index, "stop", collector->stop(*state, values));
    return error;
}

ALWAYS_INLINE void copy_values(uint64_t *to, const uint64_t *from, const struct measuring_collector *of)
{
    for (unsigned metric = of->first_metric; metric < of->first_metric + of->metric_count; metric++)
        to[metric] = from[metric];
}

/* Puts the collector's reading in `values`, and after them the sampler's sums of the same moment. Without isolation a
 * sample can come between the two. `at_start` is NULL for the start of a call. */
ALWAYS_INLINE int take_reading(unsigned index, struct thread_counters *counters, uint64_t *values,
                               const uint64_t *at_start)
{
    for (;;) {
        uint64_t samples = counters->samples;
        SIGNAL_FENCE();
        copy_values(values + metric_count, counters->of_samples, &measuring[index]);
        if (at_start)
            copy_values(values, at_start, &measuring[index]);
        int error = call_collector(index, counters, values, !at_start);
        SIGNAL_FENCE();
        if (counters->samples == samples)
            return error;
    }
}

/* How many values the frames up to this one need. */
static size_t values_up_to(const struct thread *thread, const struct frame *frame)
{
    return (size_t)(frame + 1 - thread->frames) * 2 * metric_count;
}

/* NULL if there was no memory for them. */
static uint64_t *values_of(const struct thread *thread, const struct frame *frame)
{
    size_t end = values_up_to(thread, frame);
    return end <= thread->counters->values.count ? thread->counters->values.items + end - 2 * metric_count : NULL;
}

bool counters_add_record(struct call_node *node)
{
    process_lock();
    struct capture_counters *record = this_thread.epoch == process_page.epoch
                                          ? store_reserve(sizeof *record + metric_count * sizeof *record->values)
                                          : NULL;
    if (record) {
        record->node = node->stored.id;
        record->count = metric_count;
        capture_publish(record, RECORD_COUNTERS);
        node->counters = record;
    }
    process_unlock();
    return record != NULL;
}

static void start(void *context)
{
    const struct measurement *job = context;
    struct frame *frame = job->frame;
    uint64_t *values = values_of(job->thread, frame);
    if (!values || !frame->node->counters)
        return;
    for (unsigned i = 0; i < measuring_count; i++) {
        bool may_run = is_async_safe(measuring[i].collector) || !(frame->stored.writer_flags & MAY_HOLD_LIBC_LOCKS);
        if (may_run && take_reading(i, job->thread->counters, values, NULL) == 0)
            frame->stored.writer_flags |= 1U << i;
    }
}

/* Isolated. */
static void allocate_and_start(void *context)
{
    const struct measurement *job = context;
    while (job->thread->counters->values.count < values_up_to(job->thread, job->frame)) {
        const uint64_t *added = ARRAY_APPEND(&job->thread->counters->values);
        if (!added)
            return;
    }
    if (job->frame->node->counters || counters_add_record(job->frame->node))
        start(context);
}

static uint64_t combined(unsigned metric, uint64_t known, uint64_t value)
{
    return metrics[metric].combine == LIBPROF_SUM ? known + value : known > value ? known : value;
}

static void add_values(struct call_node *node, const struct measuring_collector *from, const uint64_t *values)
{
    for (unsigned metric = from->first_metric; metric < from->first_metric + from->metric_count; metric++) {
        struct capture_counter *counter = &node->counters->values[metric];
        counter->all = combined(metric, counter->all, values[metric]);
        if (node->totals->open == 1)
            counter->outermost = combined(metric, counter->outermost, values[metric]);
        counter->measured_calls++;
    }
}

/* The collectors' window is wider than the timer's, by more than a short call lasts. */
static void trim_to_call(const struct measurement *job, const struct measuring_collector *from, uint64_t *values)
{
    for (unsigned metric = from->first_metric; metric < from->first_metric + from->metric_count; metric++) {
        if (!(metrics[metric].labels & LIBPROF_METRIC_WITHIN_CALL))
            continue;
        uint64_t ticks = job->end_ticks - job->frame->stored.start_ticks;
        unsigned __int128 call_ns = (unsigned __int128)ticks * 1000000000 / capture_header->ticks_per_second;
        if (values[metric] > call_ns)
            values[metric] = (uint64_t)call_ns;
    }
}

static void subtract_samples(const struct measuring_collector *from, uint64_t *values, const uint64_t *at_start)
{
    for (unsigned metric = from->first_metric; metric < from->first_metric + from->metric_count; metric++) {
        uint64_t of_samples = values[metric_count + metric] - at_start[metric_count + metric];
        values[metric] -= of_samples < values[metric] ? of_samples : values[metric];
    }
}

/* In reverse, so that each collector's window holds the same others as it did at the start. */
static void stop(void *context)
{
    const struct measurement *job = context;
    struct frame *frame = job->frame;
    const uint64_t *at_start = values_of(job->thread, frame);
    uint64_t *values = job->thread->counters->at_stop;
    bool is_whole = true;
    for (unsigned i = measuring_count; i-- > 0;) {
        if ((frame->stored.writer_flags >> i & 1) && at_start &&
            take_reading(i, job->thread->counters, values, at_start) == 0) {
            subtract_samples(&measuring[i], values, at_start);
            trim_to_call(job, &measuring[i], values);
            add_values(frame->node, &measuring[i], values);
        } else {
            is_whole = false;
        }
    }
    if (!is_whole)
        capture_count_loss(LOSS_COUNTERS);
}

/* A collector that is not async-safe may reach a cancellation point. */
static unsigned isolation_for(const struct frame *frame)
{
    bool runs_unsafe = has_unsafe_collector && !(frame->stored.writer_flags & MAY_HOLD_LIBC_LOCKS);
    return ISOLATE_EACH_CALL | (runs_unsafe ? ISOLATE_UNCANCELLABLE : 0);
}

/* Whether start() and stop() are hook code for this frame: nothing is left to allocate or to set up. */
static bool can_do_without_isolation(const struct thread *thread, const struct frame *frame)
{
    const struct thread_counters *counters = thread->counters;
    bool can = !needs_isolation && frame->node->counters && counters->values.count >= values_up_to(thread, frame);
    for (unsigned i = 0; i < measuring_count; i++)
        can &= counters->status[i] != NOT_BEGUN;
    return can;
}

ALWAYS_INLINE int run(void (*work)(void *context), void (*isolated_work)(void *context), struct measurement *job)
{
    if (!can_do_without_isolation(job->thread, job->frame))
        return isolate_with(isolation_for(job->frame), isolated_work, job);
    work(job);
    return 0;
}

void counters_start(struct thread *thread, struct frame *frame)
{
    frame->stored.writer_flags = frame->node->totals->site->may_hold_libc_locks
                                     ? MAY_HOLD_LIBC_LOCKS
                                     : frame[-1].stored.writer_flags & MAY_HOLD_LIBC_LOCKS;
    run(start, allocate_and_start, &(struct measurement){thread, frame, 0});
}

void counters_stop(struct thread *thread, struct frame *frame)
{
    if (run(stop, stop, &(struct measurement){thread, frame, ticks_now()}) != 0)
        capture_count_loss(LOSS_COUNTERS);
}

static bool subtracts_samples(unsigned index)
{
    const struct libprof_collector *collector = measuring[index].collector;
    return is_async_safe(collector) && collector->flags & LIBPROF_COLLECTOR_SUBTRACTS_SAMPLES &&
           !(metrics[measuring[index].first_metric].labels & LIBPROF_METRIC_OF_PROCESS);
}

bool counters_include_samples(void)
{
    for (unsigned i = 0; i < measuring_count; i++) {
        if (!subtracts_samples(i))
            return true;
    }
    return false;
}

static void add_to_samples(struct thread_counters *counters, const struct measuring_collector *from,
                           const uint64_t *values)
{
    for (unsigned metric = from->first_metric; metric < from->first_metric + from->metric_count; metric++) {
        if (metrics[metric].combine == LIBPROF_SUM &&
            !(metrics[metric].labels & (LIBPROF_METRIC_OF_PROCESS | LIBPROF_METRIC_WITHIN_CALL)))
            counters->of_samples[metric] += values[metric];
    }
}

void counters_leave_out(void (*work)(void *context), void *context)
{
    struct thread_counters *counters = this_thread.epoch == process_page.epoch ? this_thread.thread->counters : NULL;
    uint64_t values[CAPTURE_MAX_METRICS];
    unsigned started = 0;
    for (unsigned i = 0; counters && i < measuring_count; i++) {
        if (counters->status[i] == RUNNING && subtracts_samples(i) && call_collector(i, counters, values, true) == 0)
            started |= 1U << i;
    }
    work(context);
    if (counters)
        counters->samples++;
    for (unsigned i = measuring_count; i-- > 0;) {
        if (started >> i & 1 && call_collector(i, counters, values, false) == 0)
            add_to_samples(counters, &measuring[i], values);
    }
}

void counters_thread_exit(struct thread *thread, bool on_that_thread)
{
    for (unsigned i = 0; thread->counters && i < measuring_count; i++) {
        const struct libprof_collector *collector = measuring[i].collector;
        /* libc goes on calling free, which a collector with nothing to end can still measure. */
        if (on_that_thread && !collector->thread_exit && is_async_safe(collector))
            continue;
        if (thread->counters->status[i] == RUNNING && collector->thread_exit && !counters_has_failed(collector) &&
            (on_that_thread || is_async_safe(collector)))
            collector->thread_exit(thread->counters->states[i]);
        thread->counters->status[i] = on_that_thread ? OFF : NOT_BEGUN;
    }
}
