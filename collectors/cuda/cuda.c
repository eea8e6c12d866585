/* The CUDA collector's life: the driver injects it, and it ends with the process. */
#include "collectors/collector.h"
#include "collectors/cuda/absence.h"
#include "collectors/cuda/activity.h"
#include "collectors/cuda/api_calls.h"
#include "collectors/cuda/counters/gpu_counters.h"
#include "collectors/cuda/cupti_library.h"
#include "collectors/cuda/cupti_search.h"
#include "collectors/cuda/gpu_memory.h"
#include "collectors/cuda/gpu_peaks.h"
#include "collectors/cuda/other_profilers.h"
#include "collectors/cuda/records.h"
#include "collectors/cuda/state.h"
#include "collectors/device/tracker.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

extern struct libprof_collector cuda_collector;

static pid_t injected_pid;
static bool is_forked, is_finishing;

static void turn_off(const char *reason)
{
    cuda_services->set_state(&cuda_collector, reason);
    cuda_services->warn("GPU work is not recorded: %s", reason);
    cuda_services->keep_report();
}

static void give_up(const char *message)
{
    char reason[512];
    cuda_note_given_up();
    snprintf(reason, sizeof reason, "CUPTI shut down after a fatal error (%.400s), so later work is missing", message);
    if (cuda_change_state(CUDA_RUNNING, CUDA_OVER) || cuda_change_state(CUDA_STARTING, CUDA_OVER)) {
        cuda_publish_counts();
        turn_off(reason);
    }
}

static void flush_records(uint32_t flags)
{
    activity_flush(flags);
    /* A later kernel may have counters, and then there is to be no busy time. */
    if (flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED || !gpu_counters_are_wanted)
        tracker_publish(cuda_tracker);
    gpu_memory_publish();
}

static void cuda_flush_finished(void)
{
    if (cuda_is_running() && !__atomic_load_n(&is_finishing, __ATOMIC_ACQUIRE) && getpid() == injected_pid) {
        flush_records(0);
        cuda_publish_counts();
    }
}

/* Runs from an exit handler, before the driver's own teardown, and again before the report; whichever comes first
 * does the work. A forced flush gives up the end time of a running kernel for good, so it happens only here. */
static void finish(void *unused)
{
    (void)unused;
    if (getpid() != injected_pid || !cuda_is_running() || __atomic_exchange_n(&is_finishing, true, __ATOMIC_ACQ_REL))
        return;
    api_calls_ignore_thread(true);
    if (gpu_counters_are_wanted)
        gpu_counters_release();
    flush_records(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    cuda_change_state(CUDA_RUNNING, CUDA_OVER);
    api_calls_ignore_thread(false);
    cuda_publish_counts();
    other_profilers_warn();
}

static void finish_at_exit(void)
{
    cuda_services->isolate(finish, NULL);
}

static void note_older_driver(void)
{
    char text[80];
    snprintf(text, sizeof text, "older than CUPTI, and lacks %u of the calls that it knows",
             api_calls_unknown_to_driver());
    if (api_calls_unknown_to_driver())
        cuda_services->set_detail(&cuda_collector, "driver", text);
}

static const char *start_tracing(void)
{
    const char *failure = cupti_library_load(cuda_services->setting("LIBPROF_CUPTI_LIBRARY", 0));
    if (failure)
        return failure;
    char version[16];
    snprintf(version, sizeof version, "%u", cupti.version);
    cuda_services->set_detail(&cuda_collector, "timer", "cupti");
    cuda_services->set_detail(&cuda_collector, "cupti", cupti.path);
    cuda_services->set_detail(&cuda_collector, "cupti_version", version);
    if (!records_init())
        return "out of memory";
    /* Subscribing comes first: if another tool holds CUPTI, any other call would disturb that tool. */
    failure = api_calls_subscribe((struct api_listeners){cuda_flush_finished, give_up});
    note_older_driver();
    uint64_t now;
    if (!failure && (failure = cupti_library_check("cuptiGetTimestamp", cupti.GetTimestamp(&now)) ?: activity_start()))
        api_calls_unsubscribe();
    return failure;
}

static void inject(void *unused)
{
    (void)unused;
    if (!cuda_change_state(CUDA_NOT_INJECTED, CUDA_STARTING))
        return;
    /* In a forked child, this first service is what makes libprof take over. */
    cuda_services->set_state(&cuda_collector, NULL);
    injected_pid = getpid();
    const char *failure = start_tracing();
    dlerror();
    if (cuda_change_state(CUDA_STARTING, failure ? CUDA_OVER : CUDA_RUNNING) && !failure) {
        atexit(finish_at_exit);
        other_profilers_warn();
    }
    if (failure)
        turn_off(failure);
}

__attribute__((visibility("default"))) int InitializeInjection(void);

/* The driver calls this inside cuInit, because CUDA_INJECTION64_PATH names this library. */
int InitializeInjection(void)
{
    if (cuda_services)
        cuda_services->isolate(inject, NULL);
    return 1;
}

/* Subscribes to CUPTI, for which no driver will call; or, since CUPTI cannot be left and joined again safely, begins
 * afresh with the subscription of an earlier recording. */
static void cuda_join(void)
{
    if (cuda_state() == CUDA_NOT_INJECTED) {
        inject(NULL);
        return;
    }
    if (!is_finishing || cuda_has_given_up() || cuda_is_inherited) {
        turn_off(cuda_is_inherited ? "the process was forked after CUDA was initialised"
                                   : "CUPTI failed in an earlier recording of this process");
        return;
    }
    cuda_services->set_state(&cuda_collector, NULL);
    cuda_restart_counts();
    tracker_restart(cuda_tracker);
    gpu_memory_restart_peaks();
    gpu_peaks_publish_again();
    __atomic_store_n(&is_finishing, false, __ATOMIC_RELEASE);
    cuda_change_state(CUDA_OVER, CUDA_RUNNING);
}

static const char *cuda_init(const struct libprof_services *services)
{
    static char reason[512];
    const char *other_tool = services->claim_variable("CUDA_INJECTION64_PATH");
    if (other_tool) {
        snprintf(reason, sizeof reason,
                 "CUDA_INJECTION64_PATH names another tool (%.300s); unset it to record launches here", other_tool);
        return reason;
    }
    cuda_services = services;
    cuda_self = &cuda_collector;
    cupti_search_init(services->find_library);
    services->set_state(&cuda_collector, "the program did not initialise CUDA");
    return NULL;
}

static void cuda_end(void)
{
    finish(NULL);
    if (is_finishing && getpid() == injected_pid)
        cuda_publish_counts();
    /* In a forked child the loader's lock may belong to a thread that no longer exists. */
    if (cuda_state() != CUDA_NOT_INJECTED || is_forked || !cuda_services->is_first_process())
        return;
    struct absence absence = absence_explain(cuda_services->has_recorded());
    if (absence.is_worth_a_warning)
        turn_off(absence.reason);
    else if (absence.reason)
        cuda_services->set_state(&cuda_collector, absence.reason);
}

/* The child has none of CUPTI's threads, and the driver refuses to work there. */
static void cuda_after_fork(void)
{
    is_forked = true;
    if (injected_pid) {
        cuda_change_state(cuda_state(), CUDA_OVER);
        cuda_is_inherited = true;
        cuda_services->set_state(&cuda_collector, "the process was forked after CUDA was initialised");
    }
}

struct libprof_collector cuda_collector = {
    .size = sizeof cuda_collector,
    .version = LIBPROF_COLLECTOR_VERSION,
    .name = "cuda",
    .init = cuda_init,
    .flush = cuda_end,
    .after_fork = cuda_after_fork,
    .catch_up = cuda_flush_finished,
    .join = cuda_join,
};
