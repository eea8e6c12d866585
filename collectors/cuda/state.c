#include "collectors/cuda/state.h"

#include "collectors/device/tracker.h"

static struct count counts[CUDA_COUNTS] = {
    [CUDA_DROPPED_RECORDS] = {.key = "dropped_records",
                              .warning = "kernels and copies missing, because CUPTI dropped their records"},
    [CUDA_DISCARDED_BUFFERS] =
        {.key = "discarded_buffers",
         .warning =
             "buffers of GPU records lost, in whole or part, for lack of memory or because CUPTI could not read them"},
    [CUDA_UNTRACKED_ALLOCATIONS] = {.key = "untracked_allocations",
                                    .warning = "GPU allocations left out of the peak, which may be too low"},
};

const struct libprof_services *cuda_services;
struct libprof_collector *cuda_self;
struct libprof_tracker *cuda_tracker;
bool cuda_is_inherited;
static enum cuda_state state;
static bool has_given_up;

void cuda_count(enum cuda_count which, uint64_t amount)
{
    counts_add(&counts[which], amount);
}

void cuda_publish_counts(void)
{
    tracker_publish_counts(cuda_tracker);
    for (enum cuda_count which = 0; which < CUDA_COUNTS; which++)
        counts_publish(&counts[which], cuda_self);
}

void cuda_restart_counts(void)
{
    for (enum cuda_count which = 0; which < CUDA_COUNTS; which++)
        counts_restart(&counts[which]);
}

enum cuda_state cuda_state(void)
{
    return __atomic_load_n(&state, __ATOMIC_ACQUIRE);
}

bool cuda_change_state(enum cuda_state from, enum cuda_state to)
{
    return __atomic_compare_exchange_n(&state, &from, to, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

bool cuda_is_running(void)
{
    return cuda_state() == CUDA_RUNNING;
}

void cuda_note_given_up(void)
{
    __atomic_store_n(&has_given_up, true, __ATOMIC_RELEASE);
}

bool cuda_has_given_up(void)
{
    return __atomic_load_n(&has_given_up, __ATOMIC_ACQUIRE);
}
