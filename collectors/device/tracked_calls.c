#include "collectors/device/tracked_calls.h"

#include "collectors/device/services.h"
#include "collectors/device/tracker.h"

#include <stdio.h>

/* Ids link calls to work in the process's one timeline, so those chosen here keep clear of the ones that APIs give. */
#define CHOSEN_ID (1U << 31)

static uint32_t ids_chosen;

struct ending {
    const struct libprof_call *call;
    uint64_t ticks;
};

static inline void await_work(struct libprof_tracker *tracker, const struct libprof_call *call, unsigned flags)
{
    flags |= call->effect == LIBPROF_CAUSES_KERNEL ? CORRELATION_AWAITS_RECORD : 0;
    correlation_begin(tracker->calls, call->id, call->position, flags, call->start_ticks);
}

void tracked_calls_begin(struct libprof_tracker *tracker, struct libprof_call *call)
{
    call->position = device_services->open_frame(call->site);
    call->start_ticks = device_services->frame_ticks();
    if (call->effect == LIBPROF_CAUSES_NO_WORK)
        return;
    if (!call->id)
        call->id = __atomic_add_fetch(&ids_chosen, 1, __ATOMIC_RELAXED) | CHOSEN_ID;
    await_work(tracker, call, 0);
}

void tracked_calls_begin_again(struct libprof_tracker *tracker, struct libprof_call *call, bool is_timed_apart)
{
    call->start_ticks = device_services->ticks();
    await_work(tracker, call, is_timed_apart ? CORRELATION_IS_TIMED_APART : 0);
}

static void add_to_group_of_outcome(void *context)
{
    const struct ending *ending = context;
    char arguments[32] = "{\"captured\":true}";
    if (ending->call->error)
        snprintf(arguments, sizeof arguments, "{\"error\":%d}", ending->call->error);
    struct clocks clocks = clocks_read(NULL);
    int64_t ns = clocks_length_ns(&clocks, ending->call->start_ticks, ending->ticks);
    device_services->deliver(NULL, 0, device_services->facet(ending->call->site, LIBPROF_FACET_GROUP, arguments),
                             &(struct libprof_work){.duration_ns = ns > 0 ? (uint64_t)ns : 0});
}

void tracked_calls_end(struct libprof_tracker *tracker, const struct libprof_call *call)
{
    bool has_run = !call->error && !call->was_captured, has_work = has_run && call->effect != LIBPROF_CAUSES_NO_WORK;
    device_services->close_frame(has_work ? call->id : 0);
    uint64_t end_ticks = device_services->frame_ticks();
    if (has_work)
        correlation_end(tracker->calls, call->id, end_ticks);
    enum tracker_count which = has_run       ? TRACKER_LAUNCHES
                               : call->error ? TRACKER_FAILED_LAUNCHES
                                             : TRACKER_CAPTURED_LAUNCHES;
    if (call->effect == LIBPROF_CAUSES_KERNEL)
        counts_add_one(&tracker->counts[which]);
    if (!has_run && call->position != LIBPROF_LEFT_OUT)
        device_services->isolate(add_to_group_of_outcome, &(struct ending){call, end_ticks});
}
