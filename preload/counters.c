#include "preload/counters.h"

#include "preload/capture.h"
#include "preload/facts.h"
#include "preload/process.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

enum { MAX_COLLECTORS = 8 };

/* In a frame's flags, beside a bit for each collector that started. */
#define INSIDE_DELICATE_CALL (1U << 31)

struct measuring_collector {
    const struct libprof_collector *collector;
    unsigned first_metric, metric_count;
};

struct thread_counters {
    void *states[MAX_COLLECTORS];
    enum { NOT_BEGUN, RUNNING, OFF } status[MAX_COLLECTORS];
    ARRAY_OF(uint64_t) values; /* metric_count for each depth */
};

struct measurement {
    struct thread *thread;
    struct frame *frame;
};

static struct measuring_collector measuring[MAX_COLLECTORS];
static unsigned measuring_count, metric_count, declared_count;
static struct metric metrics[CAPTURE_MAX_METRICS];

int counters_declare(const struct libprof_collector *collector, const char *name, const char *unit,
                     enum libprof_combine combine)
{
    if (combine > LIBPROF_MEAN || (combine == LIBPROF_MEAN && collector->start))
        return -EINVAL;
    if (declared_count == CAPTURE_MAX_METRICS || measuring_count == MAX_COLLECTORS)
        return -ENOSPC;
    metrics[declared_count].name = memory_copy_text(name);
    metrics[declared_count].unit = memory_copy_text(unit);
    metrics[declared_count].combine = combine;
    metrics[declared_count].collector = collector;
    if (!metrics[declared_count].name || !metrics[declared_count].unit)
        return -ENOMEM;
    declared_count++;
    return 0;
}

void counters_end_declarations(struct libprof_collector *collector, bool enable)
{
    static const char *const combine_names[] = {[LIBPROF_SUM] = "sum", [LIBPROF_MAX] = "max", [LIBPROF_MEAN] = "mean"};
    if (enable && collector->start && collector->stop && declared_count > metric_count)
        measuring[measuring_count++] =
            (struct measuring_collector){collector, metric_count, declared_count - metric_count};
    for (; enable && metric_count < declared_count; metric_count++)
        facts_set(FACT_METRIC, metrics[metric_count].name, metrics[metric_count].unit,
                  combine_names[metrics[metric_count].combine],
                  metric_count | (collector->start ? 0 : CAPTURE_METRIC_OF_GPU));
    declared_count = metric_count;
}

const struct metric *counters_metrics(size_t *count)
{
    *count = metric_count;
    return metrics;
}

bool counters_prepare(struct thread *thread)
{
    thread->counters = measuring_count ? memory_alloc(sizeof *thread->counters) : NULL;
    return thread->counters || !measuring_count;
}

static bool is_async_safe(const struct libprof_collector *collector)
{
    return collector->flags & LIBPROF_COLLECTOR_ASYNC_SAFE;
}

/* A collector that is not async-safe may reach a cancellation point, which the program did not ask for here. */
static int call_collector(unsigned index, struct thread_counters *counters, uint64_t *values, bool is_start)
{
    const struct libprof_collector *collector = measuring[index].collector;
    int cancel_state = 0, error = -ENODEV;
    if (!is_async_safe(collector))
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (counters->status[index] == NOT_BEGUN)
        counters->status[index] =
            !collector->thread_init || collector->thread_init(&counters->states[index]) == 0 ? RUNNING : OFF;
    if (counters->status[index] == RUNNING)
        error = (is_start ? collector->start : collector->stop)(counters->states[index],
                                                                values + measuring[index].first_metric);
    if (!is_async_safe(collector))
        pthread_setcancelstate(cancel_state, NULL);
    return error;
}

static uint64_t *values_of(const struct thread *thread, const struct frame *frame)
{
    size_t first = (size_t)(frame - thread->frames) * metric_count;
    while (thread->counters->values.count < first + metric_count) {
        const uint64_t *added = ARRAY_APPEND(&thread->counters->values);
        if (!added)
            return NULL;
    }
    return thread->counters->values.items + first;
}

bool counters_add_record(struct call_node *node)
{
    process_lock();
    struct capture_counters *record = this_thread.epoch == process_page.epoch
                                          ? capture_reserve(sizeof *record + metric_count * sizeof *record->values)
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
    if (!values || (!frame->node->counters && !counters_add_record(frame->node)))
        return;
    for (unsigned i = 0; i < measuring_count; i++) {
        bool may_run = is_async_safe(measuring[i].collector) || !(frame->stored.writer_flags & INSIDE_DELICATE_CALL);
        if (may_run && call_collector(i, job->thread->counters, values, true) == 0)
            frame->stored.writer_flags |= 1U << i;
    }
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
        if (node->tally->open == 1)
            counter->outermost = combined(metric, counter->outermost, values[metric]);
        counter->measured_calls++;
    }
}

/* In reverse, so that each collector's window holds the same others as it did at the start. */
static void stop(void *context)
{
    const struct measurement *job = context;
    struct frame *frame = job->frame;
    uint64_t *values = values_of(job->thread, frame);
    bool is_whole = true;
    for (unsigned i = measuring_count; i-- > 0;) {
        if ((frame->stored.writer_flags >> i & 1) && values &&
            call_collector(i, job->thread->counters, values, false) == 0)
            add_values(frame->node, &measuring[i], values);
        else
            is_whole = false;
    }
    if (!is_whole)
        capture_count_loss(LOSS_COUNTERS);
}

void counters_start(struct thread *thread, struct frame *frame)
{
    frame->stored.writer_flags = frame->node->tally->site->delicate
                                     ? INSIDE_DELICATE_CALL
                                     : frame[-1].stored.writer_flags & INSIDE_DELICATE_CALL;
    isolate_each_call(start, &(struct measurement){thread, frame});
}

void counters_stop(struct thread *thread, struct frame *frame)
{
    if (isolate_each_call(stop, &(struct measurement){thread, frame}) != 0)
        capture_count_loss(LOSS_COUNTERS);
}

void counters_thread_exit(struct thread *thread, bool on_that_thread)
{
    for (unsigned i = 0; thread->counters && i < measuring_count; i++) {
        const struct libprof_collector *collector = measuring[i].collector;
        if (thread->counters->status[i] == RUNNING && collector->thread_exit &&
            (on_that_thread || is_async_safe(collector)))
            collector->thread_exit(thread->counters->states[i]);
        thread->counters->status[i] = on_that_thread ? OFF : NOT_BEGUN;
    }
}
