#include "collectors/device/tracked_work.h"

#include "collectors/device/services.h"
#include "collectors/device/tracker.h"

struct placing {
    bool is_timed;
    bool is_placed;    /* on its device's clock */
    uint64_t start_ns; /* on the host's, or zero */
};

/* NULL past the limit. */
static struct tracked_device *device_of(struct libprof_tracker *tracker, const struct libprof_device_work *work)
{
    return (unsigned)work->device < TRACKER_MAX_DEVICES ? &tracker->results.devices[work->device] : NULL;
}

static struct busy_time *busy_time_of(struct tracked_device *device)
{
    if (device && !device->busy)
        device->busy = busy_time_new();
    return device ? device->busy : NULL;
}

static struct placing place(const struct libprof_device_work *work, const struct correlated_call *call,
                            struct tracked_device *device, const struct clocks *clocks)
{
    if (!work->end || work->start > work->end)
        return (struct placing){0};
    if (work->flags & LIBPROF_WORK_IS_LENGTH)
        return (struct placing){.is_timed = true};
    struct clock_lead lead = {clocks->api_ahead_ns, true};
    if (work->queued) {
        lead = device ? device->lead : (struct clock_lead){0};
        if (call->start_ticks)
            clocks_fit(&lead, clocks, work->queued, call->start_ticks, call->end_ticks);
        if (!lead.is_known)
            return (struct placing){.is_timed = work->start != 0, .is_placed = work->start != 0};
    }
    if (!work->start || !clocks_find_plausible(clocks, work->start - lead.ns) ||
        !clocks_find_plausible(clocks, work->end - lead.ns))
        return (struct placing){0};
    if (work->queued && device)
        device->lead = lead;
    return (struct placing){true, true, work->start - lead.ns};
}

static struct libprof_side side_of(const struct libprof_site *facet, int64_t ns)
{
    return (struct libprof_side){facet, ns > 0 ? (uint64_t)ns : 0};
}

static void add_one(struct libprof_tracker *tracker, const struct libprof_device_work *work,
                    const struct clocks *clocks)
{
    struct tracker_results *results = &tracker->results;
    struct correlated_call call;
    if (!correlation_find(tracker->calls, work->call_id, &call)) {
        call = (struct correlated_call){0};
        counts_add(&tracker->counts[TRACKER_UNMATCHED_RECORDS], 1);
    }
    if (call.cause == CORRELATION_OF_EARLIER_RECORDING)
        return;
    results->launches_seen += call.flags & CORRELATION_AWAITS_RECORD;
    struct tracked_device *device = device_of(tracker, work);
    struct placing placing = place(work, &call, device, clocks);
    struct work_sites sites = work_sites_find(results->sites, &tracker->options, work);
    if (call.cause == LIBPROF_LEFT_OUT) {
        if (placing.is_placed)
            busy_time_leave_out(busy_time_of(device), work->start, work->end);
        device_services->deliver(NULL, call.cause, sites.row, &(struct libprof_work){.duration_ns = LIBPROF_UNTIMED});
        return;
    }

    bool is_timed_apart = call.flags & CORRELATION_IS_TIMED_APART;
    if (is_timed_apart) {
        results->has_work_timed_apart = true;
        placing = (struct placing){0};
    } else if (!placing.is_timed) {
        counts_add(&tracker->counts[TRACKER_UNTIMED_RECORDS], 1);
    }
    if (placing.is_placed && !busy_time_add(busy_time_of(device), work->start, work->end))
        counts_add(&tracker->counts[TRACKER_RECORDS_OUTSIDE_BUSY_TIME], 1);

    struct libprof_side sides[LIBPROF_MAX_SIDES], *side = sides;
    uint64_t duration_ns = placing.is_timed ? work->end - work->start : LIBPROF_UNTIMED;
    if (tracker->options.describe)
        *side++ = (struct libprof_side){sites.group, duration_ns};
    if (call.end_ticks && !(work->flags & LIBPROF_WORK_SHARES_CALL) && !is_timed_apart)
        *side++ = side_of(sites.api, clocks_length_ns(clocks, call.start_ticks, call.end_ticks));
    if (call.end_ticks && placing.start_ns)
        *side++ = side_of(sites.queue, (int64_t)(placing.start_ns - clocks_ns_at(clocks, call.end_ticks)));
    device_services->deliver(NULL, call.cause, sites.row,
                             &(struct libprof_work){.duration_ns = duration_ns,
                                                    .start_ns = placing.start_ns,
                                                    .bytes = work->bytes,
                                                    .correlation = work->call_id,
                                                    .stream = work->stream,
                                                    .is_approximate = work->flags & LIBPROF_WORK_IS_LENGTH,
                                                    .side_count = (uint8_t)(side - sides),
                                                    .sides = sides});
}

/* A plugin may have been built with a longer struct. */
static const struct libprof_device_work *work_at(const struct libprof_device_work *works, size_t index)
{
    return (const void *)((const char *)works + index * works->size);
}

void tracked_work_add(struct libprof_tracker *tracker, const struct libprof_device_work *works, size_t count)
{
    if (!count)
        return;
    struct clocks clocks = clocks_read(tracker->options.read_clock);
    pthread_mutex_lock(&tracker->lock);
    if (!tracker->results.sites)
        tracker->results.sites = work_sites_new_cache();
    work_sites_begin_batch(tracker->results.sites);
    /* So that the rows and the counts stay in step. */
    count = tracker->results.is_closed ? 0 : count;
    for (size_t i = 0; i < count; i++) {
        const struct libprof_device_work *work = work_at(works, i);
        if (work->size >= sizeof *work && work->name)
            add_one(tracker, work, &clocks);
        else
            device_services->deliver(NULL, 0, NULL, &(struct libprof_work){0});
    }
    counts_add(&tracker->counts[TRACKER_RECORDS], count);
    pthread_mutex_unlock(&tracker->lock);
}
