/* Ranges that may overlap and end on any thread, and that the program knows by a key of its own. Hook code. */
#ifndef LIBPROF_KEYED_RANGES_H
#define LIBPROF_KEYED_RANGES_H

#include "preload/store/sites.h"

/* Several may have one key. They then end in no particular order. */
void keyed_ranges_start(uint64_t key, const struct libprof_site *site);
void keyed_ranges_end(uint64_t key);

#endif
