/* The kernel's generic events, which PAPI calls perf::NAME, counted through perf_event_open. PAPI refuses even these
 * on a processor that it does not know, and is not safe inside malloc or a signal handler; this is. */
#ifndef LIBPROF_PERF_EVENTS_H
#define LIBPROF_PERF_EVENTS_H

#include "collectors/papi/core_kinds.h"
#include "collectors/papi/descriptors.h"
#include "collectors/papi/estimate.h"

struct perf_event {
    const char *name, *unit;
    uint32_t type;
    uint64_t config;
};

/* One thread's counters. Zeroed, it is closed. */
struct perf_group {
    struct descriptor descriptors[MAX_EVENTS][MAX_CORE_KINDS]; /* a software event has only the first */
    struct estimate estimates[MAX_EVENTS];
    uint64_t generation;
};

/* Accepts any letter case, with or without the prefix. NULL if it is no generic event. */
const struct perf_event *perf_events_find(const char *name);

/* At start-up, first. Returns whether the processor has several kinds of core, over which its events are then summed.
 */
bool perf_events_init(void);

/* At start-up, before any event is added: a group will also count the threads that its thread starts. False if this
 * kernel can only do that together with the processes that it starts. */
bool perf_events_include_new_threads(void);

/* At start-up. Adds an event to those that every group counts. If it does not fit beside them and `may_share`, the
 * processor's events take turns from then on. Returns NULL, or why it cannot be counted. */
const char *perf_events_add(const struct perf_event *event, bool may_share);
size_t perf_events_count(void);
const struct perf_event *perf_events_at(size_t index);
bool perf_events_is_estimate(const struct perf_event *event);

/* Those that return int give 0 or a negative errno. */

/* For the calling thread. Start opens the group if need be; the values are as in collector.h. */
int perf_events_start(struct perf_group *group, uint64_t *values);
int perf_events_stop(struct perf_group *group, uint64_t *values);
void perf_events_close(struct perf_group *group);

/* The parts of those. `thread` is the kernel's id, or zero for the calling thread. Reading adds to `sums`. */
int perf_events_open(struct perf_group *group, int thread);
int perf_events_read(struct perf_group *group, uint64_t *sums);
/* Marks a reading with the opening that it came from, so that subtracting fails for readings of different ones. */
void perf_events_mark(uint64_t *values, uint64_t generation);
int perf_events_subtract(uint64_t *values, const uint64_t *later);

#endif
