#include "collectors/cuda_events/session.h"

#include "collectors/cuda_events/driver.h"
#include "collectors/cuda_events/timings.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { PATIENCE_AT_EXIT_NS = 100000000 };

static pid_t owner; /* the process that launched first; the driver refuses to work in its children */
static bool is_claimed;
static const char *missing_function;

struct job {
    void (*work)(void *context);
    void *context;
    bool may_start, has_run;
};

bool session_has_begun(void)
{
    return __atomic_load_n(&owner, __ATOMIC_ACQUIRE);
}

void session_turn_off(const char *reason)
{
    events_services->set_state(events_collector, reason);
    events_services->warn("GPU work is not recorded: %s", reason);
    events_services->keep_report();
}

static void finish(void *unused)
{
    (void)unused;
    if (events_end())
        timings_finish(events_services->now_ns() + PATIENCE_AT_EXIT_NS);
    events_services->publish(events_tracker);
}

/* Registered after the runtime's and the driver's own handlers, so it runs before them. */
void session_finish(void)
{
    session_run(finish, NULL, false);
}

/* Threads that launch first at the same moment each load the same functions. None waits for another, which may need
 * the loader's lock while the first, in a constructor, holds it. */
static void start(void)
{
    const char *missing = driver_load();
    __atomic_store_n(&missing_function, missing, __ATOMIC_RELAXED);
    __atomic_store_n(&owner, getpid(), __ATOMIC_RELEASE);
    if (__atomic_exchange_n(&is_claimed, true, __ATOMIC_ACQ_REL))
        return;
    if (missing) {
        char reason[160];
        snprintf(reason, sizeof reason, "the CUDA driver has no %s; the event timer needs that of CUDA 12.4 or later",
                 missing);
        session_turn_off(reason);
    } else {
        events_services->set_state(events_collector, NULL);
        atexit(session_finish);
    }
}

static void run_job(void *context)
{
    struct job *job = context;
    if (job->may_start && !__atomic_load_n(&owner, __ATOMIC_ACQUIRE)) {
        /* In a forked child, this first service is what makes libprof take over. */
        events_services->set_detail(events_collector, "timer", "events");
        start();
    }
    job->has_run = __atomic_load_n(&owner, __ATOMIC_ACQUIRE) == getpid() && !missing_function;
    if (job->has_run) {
        /* In any other mode, to query an event would ruin a capture that this thread or another has begun. */
        CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
        bool is_relaxed = !events_are_over() && driver.ThreadExchangeStreamCaptureMode(&mode) == CUDA_SUCCESS;
        job->work(job->context);
        if (is_relaxed)
            driver.ThreadExchangeStreamCaptureMode(&mode);
    }
}

bool session_run(void (*work)(void *context), void *context, bool may_start)
{
    struct job job = {work, context, may_start, false};
    return events_services && events_services->isolate(run_job, &job) == 0 && job.has_run;
}
