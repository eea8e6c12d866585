/* The event timer's life: it starts with the first launch, and ends with the process. */
#include "collectors/cuda_events/events.h"

#include "collectors/cuda_events/driver.h"
#include "collectors/cuda_events/launches.h"
#include "collectors/cuda_events/lookup.h"
#include "collectors/cuda_events/timings.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { PATIENCE_AT_EXIT_NS = 100000000 };

static const struct {
    const char *key, *warning;
} count_names[EVENTS_COUNTS] = {
    [EVENTS_LAUNCHES] = {"launches", NULL},
    [EVENTS_CAPTURED_LAUNCHES] = {"captured_launches", NULL},
    [EVENTS_FAILED_LAUNCHES] = {"failed_launches", "CUDA launches that returned an error"},
    [EVENTS_RECORDS] = {"records", NULL},
    [EVENTS_UNTIMED_RECORDS] = {"untimed_records",
                                "kernels counted but not timed, because they were still running when their context or "
                                "the program ended, too many were waiting, or CUDA's events gave no time"},
};

__attribute__((visibility("default"))) extern struct libprof_collector libprof_cuda_events;

const struct libprof_services *events_services;
static pid_t owner; /* the process that launched first; the driver refuses to work in its children */
static bool is_claimed, is_over;
static const char *missing_function;
static uint64_t unpublished[EVENTS_COUNTS];

struct job {
    void (*work)(void *context);
    void *context;
    bool may_start, has_run;
};

uint64_t events_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void events_count(enum events_count which)
{
    __atomic_fetch_add(&unpublished[which], 1, __ATOMIC_RELAXED);
}

void events_publish_counts(void)
{
    for (size_t i = 0; i < EVENTS_COUNTS; i++)
        events_services->count(&libprof_cuda_events, count_names[i].key,
                               __atomic_exchange_n(&unpublished[i], 0, __ATOMIC_RELAXED), count_names[i].warning);
}

bool events_are_over(void)
{
    return __atomic_load_n(&is_over, __ATOMIC_ACQUIRE);
}

static void turn_off(const char *reason)
{
    events_services->set_state(&libprof_cuda_events, reason);
    events_services->warn("GPU work is not recorded: %s", reason);
    events_services->keep_report();
}

static void finish(void *unused)
{
    (void)unused;
    if (!__atomic_exchange_n(&is_over, true, __ATOMIC_ACQ_REL))
        timings_finish(events_now_ns() + PATIENCE_AT_EXIT_NS);
    events_publish_counts();
}

/* Registered after the runtime's and the driver's own handlers, so it runs before them. */
static void finish_at_exit(void)
{
    events_run(finish, NULL, false);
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
        turn_off(reason);
    } else {
        events_services->set_state(&libprof_cuda_events, NULL);
        atexit(finish_at_exit);
    }
}

static void run_job(void *context)
{
    struct job *job = context;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (job->may_start && !__atomic_load_n(&owner, __ATOMIC_ACQUIRE)) {
        /* In a forked child, this first service is what makes libprof take over. */
        events_publish_counts();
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
    pthread_setcancelstate(cancel_state, NULL);
}

bool events_run(void (*work)(void *context), void *context, bool may_start)
{
    struct job job = {work, context, may_start, false};
    return events_services && events_services->isolate(run_job, &job) == 0 && job.has_run;
}

static const char *events_init(const struct libprof_services *services)
{
    if (services->size < sizeof *services)
        return "libprof.so is older than libprof-events.so; use the two from one build";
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
        if (lookup_was_substituted(entry))
            length +=
                snprintf(names + length, sizeof names - length, "%s%s", length ? " " : "", entry_points[entry].name);
    }
    if (length)
        events_services->set_detail(&libprof_cuda_events, "looked_up", names);
    return length > 0;
}

static void events_end(void)
{
    finish_at_exit();
    if (describe_lookups() && !owner && events_services->is_first_process())
        turn_off("the program loaded CUDA but launched no kernel; if it should have, check nvidia-smi");
    if (lookup_met_stranger()) {
        events_services->warn("launches may be missing: the program got a launch function from a library other than "
                              "libcuda.so.1. Take other CUDA interposers out of LD_PRELOAD, or use the cuda collector");
        events_services->keep_report();
    }
}

static void events_after_fork(void)
{
    if (owner)
        events_services->set_state(&libprof_cuda_events, "the process was forked after CUDA was initialised");
}

struct libprof_collector libprof_cuda_events = {
    .size = sizeof libprof_cuda_events,
    .version = LIBPROF_COLLECTOR_VERSION,
    .name = "cuda-events",
    .init = events_init,
    .flush = events_end,
    .after_fork = events_after_fork,
};
