/* The generic events, counted over every thread of the process. Isolated, and async-safe. */
#ifndef LIBPROF_PROCESS_EVENTS_H
#define LIBPROF_PROCESS_EVENTS_H

#include "collectors/collector.h"

/* At start-up, once the events are added. */
void process_events_init(const struct libprof_services *services);

/* Each returns 0 or a negative errno; the values are as in collector.h. */
int process_events_start(uint64_t *values);
int process_events_stop(uint64_t *values);

void process_events_after_fork(void);

/* Fills in the ids of up to `capacity` of the process's threads. Returns how many it has, or a negative errno. */
long process_events_list_threads(int *threads, size_t capacity);

#endif
