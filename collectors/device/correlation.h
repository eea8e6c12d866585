/* Joins a device's records to the calls that caused them, by the id that the device's API gives both. Any thread; no
 * locks. */
#ifndef LIBPROF_CORRELATION_H
#define LIBPROF_CORRELATION_H

#include "collectors/collector.h"

enum correlation_flag {
    CORRELATION_AWAITS_RECORD = 1,  /* a launch */
    CORRELATION_IS_TIMED_APART = 2, /* its kernel's time is delivered by other means */
};

/* The highest cause that there is room for, but for LIBPROF_LEFT_OUT. */
#define CORRELATION_OF_EARLIER_RECORDING (LIBPROF_LEFT_OUT - 1)

struct correlated_call {
    libprof_position cause;
    unsigned flags;
    uint64_t start_ticks, end_ticks; /* the end is zero until the call has returned */
};

struct correlation;

/* Isolated. NULL without memory. */
struct correlation *correlation_new(const struct libprof_services *services);

/* On entry, because a record can arrive before its call returns. A later entry for an id hides an earlier one. */
void correlation_begin(struct correlation *table, uint32_t id, libprof_position cause, unsigned flags,
                       uint64_t start_ticks);
void correlation_end(struct correlation *table, uint32_t id, uint64_t end_ticks);

/* An entry outlasts its first record, because all the kernels of a graph share one id. It gives way only to newer
 * calls, of which there is room for about 262,000. One thread at a time. */
bool correlation_find(struct correlation *table, uint32_t id, struct correlated_call *call);

/* Gives each call so far the cause CORRELATION_OF_EARLIER_RECORDING. */
void correlation_forget(struct correlation *table);

#endif
