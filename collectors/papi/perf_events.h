/* The kernel's generic events, which PAPI calls perf::NAME, counted through perf_event_open. PAPI refuses even these
 * on a processor that it does not know, and is not safe inside malloc or a signal handler; this is. */
#ifndef LIBPROF_PERF_EVENTS_H
#define LIBPROF_PERF_EVENTS_H

#include "collectors/papi/descriptors.h"

struct perf_event {
    const char *name, *unit;
    uint32_t type;
    uint64_t config;
};

/* One thread's counters. Zeroed, it is closed. */
struct perf_group {
    struct descriptor descriptors[MAX_EVENTS];
    uint64_t generation;
};

/* Accepts any letter case, with or without the prefix. NULL if it is no generic event. */
const struct perf_event *perf_events_find(const char *name);

/* At start-up. Adds an event to those that every thread counts. Returns NULL, or why it cannot be counted with them. */
const char *perf_events_add(const struct perf_event *event);
size_t perf_events_count(void);

/* Each returns 0 or a negative errno. Start opens the group if need be; the values are as in collector.h. */
int perf_events_start(struct perf_group *group, uint64_t *values);
int perf_events_stop(struct perf_group *group, uint64_t *values);
void perf_events_close(struct perf_group *group);

#endif
