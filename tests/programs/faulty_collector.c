/* A plugin that gives each call the value 7, and has the fault that the variable FAULT names. */
#include "collectors/collector.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { GOOD_CALLS = 128 + 10 }; /* the first measure the cost of a call */

static bool has(const char *fault)
{
    return strcmp(getenv("FAULT") ?: "", fault) == 0;
}

static const char *init(const struct libprof_services *services)
{
    services->declare_metric(&libprof_plugin, has("metric") ? "rusage::CPU-TIME" : "sevens", "count", LIBPROF_SUM);
    return has("init") ? "the meter is unplugged" : NULL;
}

static int thread_init(void **state)
{
    *state = &libprof_plugin;
    return has("thread_init") ? -ENODEV : 0;
}

static int start(void *state, uint64_t *values)
{
    static int calls;
    values[0] = state == &libprof_plugin ? 3 : 0;
    return ++calls <= GOOD_CALLS ? 0 : has("start") ? -EIO : has("skip") && calls % 2 ? -EAGAIN : 0;
}

static int stop(void *state, uint64_t *values)
{
    static int calls;
    values[0] += state == &libprof_plugin ? 4 : 0;
    return ++calls > GOOD_CALLS && has("stop") ? -EPIPE : 0;
}

struct libprof_collector libprof_plugin = {sizeof libprof_plugin, LIBPROF_COLLECTOR_VERSION,  "faulty",
                                           .init = init,          .thread_init = thread_init, .start = start,
                                           .stop = stop};

__attribute__((constructor)) static void spoil(void)
{
    libprof_plugin.version += has("version");
    libprof_plugin.size = has("size") ? 8 : libprof_plugin.size;
    libprof_plugin.name = has("name") ? "timer" : has("no name") ? NULL : libprof_plugin.name;
    libprof_plugin.stop = has("no stop") ? NULL : libprof_plugin.stop;
}
