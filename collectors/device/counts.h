/* A count that is kept cheaply, and put in the report now and then. */
#ifndef LIBPROF_DEVICE_COUNTS_H
#define LIBPROF_DEVICE_COUNTS_H

#include "collectors/collector.h"

struct count {
    const char *key, *warning; /* as for the service `count` */
    uint64_t value, published;
    bool is_in_report;
};

/* Any thread, isolated or not. */
static inline void counts_add(struct count *count, uint64_t amount)
{
    __atomic_fetch_add(&count->value, amount, __ATOMIC_RELAXED);
}

/* Isolated. Brings it up to date in the report, and returns it. */
uint64_t counts_publish(struct count *count, struct libprof_collector *collector);

/* For a new recording. */
void counts_restart(struct count *count);

#endif
