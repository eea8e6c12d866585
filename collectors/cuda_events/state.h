/* What the parts of the event timer share. */
#ifndef LIBPROF_EVENTS_STATE_H
#define LIBPROF_EVENTS_STATE_H

#include "collectors/collector.h"

/* NULL without libprof.so, and then every call passes straight through. */
extern const struct libprof_services *events_services;
extern struct libprof_collector *events_collector;
extern struct libprof_tracker *events_tracker;

/* The rest is isolated. */

/* The process is exiting and the driver may be gone, so no event may be used. */
bool events_are_over(void);
/* Makes it so. Returns false if it was already. */
bool events_end(void);

#endif
