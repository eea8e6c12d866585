/* Finds the rows for a piece of GPU work, quickly when its like has been seen. Isolated, and one thread at a time. */
#ifndef LIBPROF_WORK_SITES_H
#define LIBPROF_WORK_SITES_H

#include "collectors/collector.h"

/* What a row's groups differ in. A copy uses only the last four. It has no padding, so it can be compared as bytes. */
struct work_shape {
    int32_t grid[3], block[3];
    uint32_t registers, shared_bytes;
    uint32_t stream;
    uint8_t source, destination; /* CUpti_ActivityMemoryKind */
    uint8_t is_async, has_source;
};

/* Each is NULL without memory. */
struct work_sites {
    const struct libprof_site *row, *api, *queue, *group;
};

/* False without memory. */
bool work_sites_init(void);

struct work_sites work_sites_find(enum libprof_kind kind, const char *name, uint32_t device,
                                  const struct work_shape *shape);

#endif
