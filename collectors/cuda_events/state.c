#include "collectors/cuda_events/state.h"

const struct libprof_services *events_services;
struct libprof_collector *events_collector;
struct libprof_tracker *events_tracker;
static bool is_over;

bool events_are_over(void)
{
    return __atomic_load_n(&is_over, __ATOMIC_ACQUIRE);
}

bool events_end(void)
{
    return !__atomic_exchange_n(&is_over, true, __ATOMIC_ACQ_REL);
}
