#include "preload/host/delivery.h"

#include "preload/frames/frames.h"
#include "preload/frames/window.h"
#include "preload/store/capture.h"

#include <string.h>

static void add_value(struct capture_counter *counter, enum libprof_combine combine, double value)
{
    if (combine == LIBPROF_MEAN) {
        double sum;
        memcpy(&sum, &counter->all, sizeof sum);
        sum += value;
        memcpy(&counter->all, &sum, sizeof sum);
    } else {
        uint64_t whole = (uint64_t)(value * 2 + 1) / 2;
        counter->all = combine == LIBPROF_SUM ? counter->all + whole : whole > counter->all ? whole : counter->all;
        counter->outermost = counter->all;
    }
    counter->measured_calls++;
}

static void add_values(struct call_node *node, const struct libprof_collector *collector, const double *values)
{
    if (!node->counters && !counters_add_record(node)) {
        capture_count_loss(LOSS_COUNTERS);
        return;
    }
    size_t count;
    const struct metric *metrics = counters_metrics(&count);
    for (size_t i = 0; i < count; i++) {
        if (metrics[i].collector != collector)
            continue;
        /* The comparisons are false for NaN. */
        if (*values >= 0 && *values < 0x1p62)
            add_value(&node->counters->values[i], metrics[i].combine, *values);
        values++;
    }
}

static bool is_on_gpu(const struct libprof_site *site)
{
    return site->group->traits.kind == KIND_KERNEL || site->group->traits.kind == KIND_COPY;
}

ALWAYS_INLINE void add_time(struct call_node *node, const struct libprof_site *site, const struct libprof_work *work)
{
    uint64_t ticks = is_on_gpu(site)
                         ? work->duration_ns
                         : (uint64_t)((double)work->duration_ns * 1e-9 * (double)capture_header->ticks_per_second);
    node->stored.self_ticks += (int64_t)ticks;
    node->totals->stored.bytes += work->bytes;
    node->totals->stored.approximate += work->is_approximate;
    call_tree_add_whole(node, ticks);
    if (UNLIKELY(this_thread.thread->events) && is_on_gpu(site) && work->start_ns && !site->base)
        timeline_add(
            this_thread.thread,
            &(struct capture_event){work->start_ns, ticks, node->stored.id, work->correlation, work->stream, 0},
            ticks_now());
}

/* Sub-rows are delivered after their work, and follow it to the warm-up or out of the window. Returns false for that.
 */
static bool choose_site(libprof_position cause, const struct libprof_site **site, const struct libprof_work *work)
{
    static __thread const struct libprof_site *latest, *latest_as;
    const struct libprof_site *given = *site;
    if (!given->base) {
        latest = given;
        latest_as = cause == LIBPROF_LEFT_OUT ? NULL : window_site_for_call(given, work->was_counted);
        if (!latest_as && !work->was_counted)
            capture_count_loss(LOSS_GPU_WORK_LEFT_OUT);
        return (*site = latest_as) != NULL;
    }
    if (cause || given->base != latest || latest_as == latest)
        return cause != LIBPROF_LEFT_OUT;
    if (latest_as)
        *site = sites_sub_row(latest_as, given->sub_row, given->name);
    return latest_as != NULL;
}

/* A collector may have made it up, or kept it across a fork. */
static uint32_t checked(libprof_position cause)
{
    if (cause == CAPTURE_NO_PARENT || call_tree_has_node(cause))
        return cause;
    capture_count_loss(LOSS_CAUSE);
    return CAPTURE_NO_PARENT;
}

static void record_one(struct libprof_collector *collector, libprof_position cause, const struct libprof_site *site,
                       const struct libprof_work *work)
{
    enum capture_loss loss;
    bool has_block = this_thread.epoch == process_page.epoch || thread_attach(false, &loss);
    if (UNLIKELY(window_judges_work) && has_block && site && !choose_site(cause, &site, work))
        return;
    struct call_node *node = NULL;
    if (LIKELY(has_block && site)) {
        uint32_t parent = site->base ? CAPTURE_DETACHED : checked(cause);
        node = call_tree_find(this_thread.thread, parent, site) ?: call_tree_child(this_thread.thread, parent, site);
    }
    if (UNLIKELY(!node)) {
        if (!process.finished)
            capture_count_loss(LOSS_UNRECORDED);
        return;
    }
    node->stored.calls += !work->was_counted;
    if (work->duration_ns != LIBPROF_UNTIMED)
        add_time(node, site, work);
    if (work->values)
        add_values(node, collector, work->values);
}

static inline void add_side(struct call_node *node, const struct libprof_side *side, const struct libprof_work *work)
{
    node->stored.calls++;
    if (side->duration_ns == LIBPROF_UNTIMED)
        return;
    if (side->facet->sub_row == SUB_ROW_GROUP && work->bytes)
        node->totals->stored.bytes += work->bytes;
    call_tree_add_whole(node, side->duration_ns);
}

/* The usual case: plain GPU work whose nodes all exist. They are all found before any is written to, so that the
 * processor can look for them at the same time. */
static bool record_known(libprof_position cause, const struct libprof_site *site, const struct libprof_work *work)
{
    const struct thread *thread = this_thread.thread;
    if (this_thread.epoch != process_page.epoch || window_judges_work || !site || !is_on_gpu(site) || work->values)
        return false;
    /* One at a time: a load that spans both would have to wait until the caller's two stores have left the processor.
     */
    if (__atomic_load_n(&work->is_approximate, __ATOMIC_RELAXED) ||
        __atomic_load_n(&work->was_counted, __ATOMIC_RELAXED))
        return false;
    struct call_node *node = call_tree_find(thread, cause, site), *of_sides[LIBPROF_MAX_SIDES] = {NULL};
    size_t count = work->side_count;
#pragma GCC unroll 3
    for (size_t i = 0; i < count; i++) {
        if (!work->sides[i].facet || !(of_sides[i] = call_tree_find(thread, CAPTURE_DETACHED, work->sides[i].facet)))
            return false;
    }
    if (!node)
        return false;
    node->stored.calls++;
    if (work->duration_ns != LIBPROF_UNTIMED)
        add_time(node, site, work);
#pragma GCC unroll 3
    for (size_t i = 0; i < count; i++)
        add_side(of_sides[i], &work->sides[i], work);
    return true;
}

void delivery_record(struct libprof_collector *collector, libprof_position cause, const struct libprof_site *site,
                     const struct libprof_work *work)
{
    if (work->side_count && work->side_count <= LIBPROF_MAX_SIDES && record_known(cause, site, work))
        return;
    record_one(collector, cause, site, work);
    for (const struct libprof_side *side = work->sides; side && side < work->sides + work->side_count; side++) {
        bool is_group = side->facet && side->facet->sub_row == SUB_ROW_GROUP;
        record_one(collector, 0, side->facet,
                   &(struct libprof_work){.duration_ns = side->duration_ns,
                                          .bytes = is_group ? work->bytes : 0,
                                          .is_approximate = work->is_approximate});
    }
}
