/* The callers of a device's call that Python code has led to. Isolated, on the thread that makes the call. */
#ifndef LIBPROF_PYTHON_PATH_H
#define LIBPROF_PYTHON_PATH_H

#include "preload/stacks/unwind_step.h"
#include "preload/store/locations.h"

/* Once, and not under the lock. False without memory. */
bool python_path_init(void);

/* Mixes the thread's Python frames into `*hash`, and returns whether it has any. */
bool python_path_mix(uint64_t *hash);

/* Not under the lock. Adds all native and Python frames from `cursor` outwards, but for the innermost
 * ones that are `is_of_driver`. `*innermost` is NULL if that leaves none. False without memory. */
bool python_path_add(struct unwind_cursor cursor, bool (*is_of_driver)(const struct object *object),
                     const struct location **innermost);

#endif
