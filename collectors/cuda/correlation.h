/* Joins GPU records to the calls that caused them, by CUPTI's correlation id. Any thread; no locks. */
#ifndef LIBPROF_CORRELATION_H
#define LIBPROF_CORRELATION_H

#include "collectors/collector.h"

/* Isolated. False without memory. */
bool correlation_init(void);

void correlation_note(uint32_t id, libprof_position cause, bool is_launch);

/* An entry outlasts its first record, because all the kernels of a graph share one id. It is lost only when a call
 * 262,144 ids later takes its place. */
bool correlation_find(uint32_t id, libprof_position *cause);

/* How many launches have had at least one record. */
uint64_t correlation_launches_seen(void);

#endif
