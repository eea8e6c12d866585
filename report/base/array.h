/* More for the growable arrays of memory.h. */
#ifndef LIBPROF_ARRAY_H
#define LIBPROF_ARRAY_H

#include "report/base/memory.h"

/* A loop in which `item` points at each item in turn. The array must not grow meanwhile. */
#define ARRAY_EACH(item, array) \
    for (__typeof__(*(array).items) *(item) = (array).items; (item) && (item) < (array).items + (array).count; (item)++)

/* Makes room for `wanted` items in all, if there is the memory. */
#define ARRAY_RESERVE(array, wanted) \
    array_reserve(&(array)->items, (array)->count, &(array)->capacity, sizeof *(array)->items, wanted)

bool array_reserve(void *items_pointer, size_t count, size_t *capacity, size_t item_size, size_t wanted);

/* Appends `*item` to the array, and zeroes it, so that what it owns is now the array's. Does nothing without memory. */
#define ARRAY_TAKE(array, item) \
    do { \
        __typeof__(item) place_ = ARRAY_APPEND(array); \
        if (place_) { \
            *place_ = *(item); \
            *(item) = (__typeof__(*(item))){0}; \
        } \
    } while (0)

#endif
