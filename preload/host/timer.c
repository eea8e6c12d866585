/* The timer collector only tells which clock is used: frames read that themselves. */
#include "collectors/collector.h"
#include "preload/process/ticks.h"

#include <stdio.h>

static const char *timer_init(const struct libprof_services *services);

struct libprof_collector timer_collector = {
    .size = sizeof timer_collector,
    .version = LIBPROF_COLLECTOR_VERSION,
    .name = "timer",
    .flags = LIBPROF_COLLECTOR_ASYNC_SAFE,
    .init = timer_init,
};

static const char *timer_init(const struct libprof_services *services)
{
    services->set_detail(&timer_collector, "clock", ticks_are_of_counter ? CPU_COUNTER_NAME : "monotonic");
    unsigned resolution_ns = ticks_are_of_counter ? cpu_counter_resolution_ns() : 0;
    if (resolution_ns) {
        char text[sizeof "4294967295 ns"];
        snprintf(text, sizeof text, "%u ns", resolution_ns);
        services->set_detail(&timer_collector, "resolution", text);
    }
    return NULL;
}
