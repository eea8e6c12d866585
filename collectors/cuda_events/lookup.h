/* Finds the driver's functions, and hands out ours in their place. Any thread, at any time, and with no lock. */
#ifndef LIBPROF_EVENTS_LOOKUP_H
#define LIBPROF_EVENTS_LOOKUP_H

#include "collectors/cuda_events/entry_points.h"

#include <stdbool.h>

typedef void *dlsym_function(void *handle, const char *name);

/* The function that dlsym jumps to for these arguments. */
dlsym_function *lookup_route(void *handle, const char *name);

/* What to give a program that has looked up `name`, and got `found`. */
void *lookup_substitute(const char *name, void *found);

/* Each gives NULL if there is no such function, or the program has not loaded the driver. */
void *lookup_driver_symbol(const char *name);
void *lookup_in_driver(enum entry entry);
/* The definition that a linked program would have called without this library. */
void *lookup_next(enum entry entry);

bool lookup_was_substituted(enum entry entry);
/* Whether a look-up of a launch has given some other library's function, whose calls may go unseen. */
bool lookup_met_stranger(void);

#endif
