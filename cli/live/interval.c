#include "cli/live/interval.h"

#include "report/base/sys.h"
#include "report/io/capture_read.h"
#include "report/model/sampled/sums.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BUCKET_PARTS = 25 }; /* a duration is within one of these of the middle of its bucket */

static uint64_t growth(uint64_t now, uint64_t before)
{
    return now > before ? now - before : 0;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return growth(a, b) + growth(b, a);
}

static void cancel(struct histogram_bucket *a, struct histogram_bucket *b)
{
    uint64_t common = a->count < b->count ? a->count : b->count;
    a->count -= common;
    b->count -= common;
}

/* A thread's latest duration is exact until the next one moves it into a bucket. So what finds no equal value is taken
 * from the nearest. Spoils `before`. */
static void subtract_histogram(struct histogram *now, struct histogram *before)
{
    struct histogram_bucket *first = now->buckets.items;
    for (size_t i = 0, j = 0; i < before->buckets.count && j < now->buckets.count;) {
        uint64_t old_ns = before->buckets.items[i].value_ns, new_ns = first[j].value_ns;
        if (old_ns == new_ns)
            cancel(&first[j], &before->buckets.items[i]);
        i += old_ns <= new_ns;
        j += new_ns <= old_ns;
    }
    for (size_t i = 0; i < before->buckets.count; i++) {
        struct histogram_bucket *old = &before->buckets.items[i];
        while (old->count) {
            struct histogram_bucket *nearest = NULL;
            uint64_t least = old->value_ns / BUCKET_PARTS + 2;
            for (size_t j = 0; j < now->buckets.count; j++) {
                if (first[j].count && distance(first[j].value_ns, old->value_ns) < least) {
                    nearest = &first[j];
                    least = distance(nearest->value_ns, old->value_ns);
                }
            }
            if (!nearest)
                break;
            cancel(nearest, old);
        }
    }
}

static void add_buckets(struct histogram *sum, const struct histogram *addend)
{
    for (size_t i = 0; i < addend->buckets.count; i++)
        histogram_add(sum, addend->buckets.items[i].value_ns, addend->buckets.items[i].count);
}

/* A snapshot misses a call that returns while it is taken. `*seen` never falls, so that none is shown twice. */
static uint64_t advance(uint64_t *seen, uint64_t now)
{
    uint64_t added = growth(now, *seen);
    *seen += added;
    return added;
}

static void add_row(struct profile *sum, const struct profile_row *now, struct profile *seen)
{
    struct profile_row *before = profile_row(seen, &now->key), *row = profile_row(sum, &now->key);
    if (!before || !row)
        return;
    row->calls += advance(&before->calls, now->calls);
    row->self_ns += advance(&before->self_ns, now->self_ns);
    row->total_ns += advance(&before->total_ns, now->total_ns);
    struct histogram added = {0};
    add_buckets(&added, &now->histogram);
    subtract_histogram(&added, &before->histogram);
    add_buckets(&row->histogram, &added);
    memory_free(added.buckets.items);
    before->histogram.buckets.count = 0;
    add_buckets(&before->histogram, &now->histogram);
}

static void add_samples(struct profile *sum, struct sampled *added, unsigned options)
{
    ARRAY_EACH(node, added->nodes) {
        if (node->exact && !(options & INTERVAL_ALL_SAMPLES))
            node->self = (struct sampled_amounts){0};
    }
    sampled_conclude(added);
    ARRAY_EACH(function, added->functions) {
        struct row_key key = {function->name, text_or_empty(function->signature), function->object, DEVICE_HOST,
                              KIND_SAMPLED};
        struct profile_row *row = function->total.samples ? profile_row(sum, &key) : NULL;
        if (!row)
            continue;
        row->self_ns += function->self.cpu_ns;
        row->total_ns += function->total.cpu_ns;
    }
}

static void add_open_paths(struct interval *interval, const struct profile_process *process)
{
    struct open_path *path = NULL;
    ARRAY_EACH(call, process->open_calls) {
        int thread = (int)call->thread;
        bool goes_on = path && path->thread == thread && call->depth.value > 1;
        if (!goes_on && !(path = ARRAY_APPEND(&interval->open_paths)))
            return;
        char *outer = goes_on ? path->names : NULL;
        *path = (struct open_path){(int)process->pid, thread, call->min_age_ns,
                                   memory_format("%s%s%s", outer ?: "", outer ? " / " : "", text_or_empty(call->name))};
        memory_free(outer);
    }
}

static void warn_once(struct interval *interval, const struct warning *warning)
{
    ARRAY_EACH(known, interval->sum.warnings) {
        if (strcmp(known->text, warning->text) == 0)
            return;
    }
    if (strcmp(text_or_empty(warning->code), CAPTURE_SNAPSHOT_CODE) != 0)
        warnings_add_copy(&interval->sum.warnings, warning);
}

static void add_state(struct interval *interval, struct live_capture *capture, const struct profile *now)
{
    const struct profile_process *process = &now->processes.items[0];
    struct warnings warnings = profile_all_warnings(now);
    ARRAY_EACH(warning, warnings)
        warn_once(interval, warning);
    warnings_free(&warnings);
    uint64_t paused_ns = advance(&capture->seen_paused_ns, process->paused_ns.value);
    interval->paused_ns = paused_ns > interval->paused_ns ? paused_ns : interval->paused_ns;
    interval->ended += !capture->snapshot.is_running;
    if (!capture->snapshot.is_running)
        return;
    interval->running++;
    interval->paused +=
        (capture->snapshot.pause & (PAUSE_FROM_OUTSIDE | PAUSE_BY_PROGRAM | PAUSE_BY_PROFILER_API)) != 0;
    interval->paused_from_outside += (capture->snapshot.pause & PAUSE_FROM_OUTSIDE) != 0;
    interval->paused_by_program += (capture->snapshot.pause & (PAUSE_BY_PROGRAM | PAUSE_BY_PROFILER_API)) != 0;
    add_open_paths(interval, process);
}

static void add_capture(struct interval *interval, struct live_capture *capture, unsigned options)
{
    struct profile now;
    profile_init(&now);
    if (!target_read(capture, &now, &interval->sum)) {
        profile_free(&now);
        return;
    }
    add_state(interval, capture, &now);
    if (!interval->has_process) {
        interval->has_process = true;
        interval->first_process = now.processes.items[0];
        now.processes.count = 0;
    }
    for (size_t i = 0; i < now.rows.count; i++) {
        if (now.rows.items[i].calls)
            add_row(&interval->sum, &now.rows.items[i], &capture->seen);
    }
    add_samples(&interval->sum, &now.sampled, options);
    profile_free(&now);
}

static int compare_ages(const void *a, const void *b)
{
    uint64_t a_ns = ((const struct open_path *)a)->age_ns, b_ns = ((const struct open_path *)b)->age_ns;
    return (a_ns < b_ns) - (a_ns > b_ns);
}

void interval_advance(struct interval *interval, struct target *target, unsigned options)
{
    uint64_t start_ns = interval->end_ns;
    interval_free(interval);
    target_scan(target);
    *interval = (struct interval){.end_ns = sys_clock_ns(CLOCK_MONOTONIC)};
    interval->length_ns = interval->end_ns - start_ns;
    profile_init(&interval->sum);
    ARRAY_EACH(problem, target->problems)
        profile_warn(&interval->sum, problem->name);
    for (size_t i = 0; i < target->captures.count;) {
        struct live_capture *capture = &target->captures.items[i];
        bool is_passed_over = options & INTERVAL_ONLY_ENDED && snapshot_is_running(capture->fd);
        if (!is_passed_over)
            add_capture(interval, capture, options);
        if (is_passed_over || capture->snapshot.is_running)
            i++;
        else
            target_remove(target, i);
    }
    profile_name_overloads(&interval->sum);
    if (interval->open_paths.count)
        qsort(interval->open_paths.items, interval->open_paths.count, sizeof(struct open_path), compare_ages);
}

void interval_free(struct interval *interval)
{
    if (!interval->end_ns)
        return;
    for (size_t i = 0; i < interval->open_paths.count; i++)
        memory_free(interval->open_paths.items[i].names);
    memory_free(interval->open_paths.items);
    profile_process_free(&interval->first_process);
    profile_free(&interval->sum);
}
