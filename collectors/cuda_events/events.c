/* The event timer, as a collector. */
#include "collectors/cuda_events/entry_points.h"
#include "collectors/cuda_events/launches.h"
#include "collectors/cuda_events/session.h"

#include <stdio.h>

__attribute__((visibility("default"))) extern struct libprof_collector libprof_cuda_events;

static const char *events_init(const struct libprof_services *services)
{
    if (services->size < sizeof *services)
        return "libprof.so is older than libprof-events.so; use the two from one build";
    events_collector = &libprof_cuda_events;
    if (!launches_init(services))
        return "out of memory";
    events_services = services;
    services->set_state(&libprof_cuda_events, "the program launched no kernel");
    services->set_detail(&libprof_cuda_events, "timer", "events");
    return NULL;
}

static bool describe_lookups(void)
{
    char names[512] = "";
    int length = 0;
    for (enum entry entry = 0; entry < ENTRY_LAUNCH_COUNT; entry++) {
        if (entry_points_was_substituted(entry))
            length += snprintf(names + length, sizeof names - length, "%s%s", length ? " " : "", entry_names[entry]);
    }
    if (length)
        events_services->set_detail(&libprof_cuda_events, "looked_up", names);
    return length > 0;
}

static void events_flush(void)
{
    session_finish();
    if (describe_lookups() && !session_has_begun() && events_services->is_first_process())
        session_turn_off("the program loaded CUDA but launched no kernel; if it should have, check nvidia-smi");
    if (entry_points_met_stranger()) {
        events_services->warn("launches may be missing: the program got a launch function from a library other than "
                              "libcuda.so.1. Take other CUDA interposers out of LD_PRELOAD, or use the cuda collector");
        events_services->keep_report();
    }
}

static void events_after_fork(void)
{
    if (session_has_begun())
        events_services->set_state(&libprof_cuda_events, "the process was forked after CUDA was initialised");
}

struct libprof_collector libprof_cuda_events = {
    .size = sizeof libprof_cuda_events,
    .version = LIBPROF_COLLECTOR_VERSION,
    .name = "cuda-events",
    .init = events_init,
    .flush = events_flush,
    .after_fork = events_after_fork,
};
