/* What the parts of the event timer share. */
#ifndef LIBPROF_EVENTS_H
#define LIBPROF_EVENTS_H

#include "collectors/collector.h"

enum events_count {
    EVENTS_LAUNCHES,
    EVENTS_CAPTURED_LAUNCHES,
    EVENTS_FAILED_LAUNCHES,
    EVENTS_RECORDS,
    EVENTS_UNTIMED_RECORDS,
    EVENTS_COUNTS,
};

/* NULL without libprof.so, and then every call passes straight through. */
extern const struct libprof_services *events_services;

/* Runs `work` isolated, where the driver may be called even while a stream is being captured. Returns false without
 * having run it if the timer is off, or `may_start` is false and nothing has been launched yet. */
bool events_run(void (*work)(void *context), void *context, bool may_start);

/* The rest is isolated. */

/* The process is exiting and the driver may be gone, so no event may be used. */
bool events_are_over(void);

void events_count(enum events_count which);
void events_publish_counts(void);
uint64_t events_now_ns(void);

#endif
