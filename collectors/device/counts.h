/* A count that is kept cheaply, and put in the report now and then. */
#ifndef LIBPROF_DEVICE_COUNTS_H
#define LIBPROF_DEVICE_COUNTS_H

#include "collectors/collector.h"

struct count {
    const char *key, *warning; /* as for the service `count` */
    uint64_t value, published;
    /* The first thread to use counts_add_one has a part to itself, and needs no locked instruction. */
    const void *owner;
    uint64_t owners_value;
    bool is_in_report;
};

/* Any thread, isolated or not. */
static inline void counts_add(struct count *count, uint64_t amount)
{
    __atomic_fetch_add(&count->value, amount, __ATOMIC_RELAXED);
}

/* The same, for a count that is added to very often, and never from a signal handler. */
static inline void counts_add_one(struct count *count)
{
    const void *thread = __builtin_thread_pointer(), *owner = __atomic_load_n(&count->owner, __ATOMIC_RELAXED);
    if (owner == thread) {
        __atomic_store_n(&count->owners_value, count->owners_value + 1, __ATOMIC_RELAXED);
        return;
    }
    if (!owner)
        __atomic_compare_exchange_n(&count->owner, &owner, thread, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    counts_add(count, 1);
}

static inline uint64_t counts_value(const struct count *count)
{
    return __atomic_load_n(&count->value, __ATOMIC_RELAXED) + __atomic_load_n(&count->owners_value, __ATOMIC_RELAXED);
}

/* Isolated. Brings it up to date in the report, and returns it. */
uint64_t counts_publish(struct count *count, struct libprof_collector *collector);

/* For a new recording. */
void counts_restart(struct count *count);

#endif
