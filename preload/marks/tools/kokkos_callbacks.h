/* What Kokkos calls around its kernels, regions, fences and copies. Hook code. */
#ifndef LIBPROF_KOKKOS_CALLBACKS_H
#define LIBPROF_KOKKOS_CALLBACKS_H

#include <stdbool.h>

/* The places in Kokkos's table of callbacks, since 3.4. It has kept its size, and new ones take spare places. */
enum kokkos_callback {
    KOKKOS_BEGIN_FOR = 4,
    KOKKOS_END_FOR,
    KOKKOS_BEGIN_REDUCE,
    KOKKOS_END_REDUCE,
    KOKKOS_BEGIN_SCAN,
    KOKKOS_END_SCAN,
    KOKKOS_PUSH_REGION,
    KOKKOS_POP_REGION,
    KOKKOS_CREATE_SECTION = 14,
    KOKKOS_START_SECTION,
    KOKKOS_STOP_SECTION,
    KOKKOS_EVENT = 18,
    KOKKOS_BEGIN_DEEP_COPY,
    KOKKOS_END_DEEP_COPY,
    KOKKOS_BEGIN_FENCE,
    KOKKOS_END_FENCE,
    KOKKOS_REQUEST_SETTINGS = 27,
    KOKKOS_CALLBACK_COUNT = 275,
};

struct kokkos_table {
    void *callbacks[KOKKOS_CALLBACK_COUNT];
};

/* Isolated. Fills an empty table; false without memory. */
bool kokkos_callbacks_fill(struct kokkos_table *table);

#endif
