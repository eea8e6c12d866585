/* Finds the rows for a piece of work, quickly when its like has been seen. Isolated, and one thread at a time. */
#ifndef LIBPROF_WORK_SITES_H
#define LIBPROF_WORK_SITES_H

#include "collectors/collector.h"

/* Each is NULL without memory. */
struct work_sites {
    const struct libprof_site *row, *api, *queue, *group;
};

struct work_site_cache;

/* NULL without memory. */
struct work_site_cache *work_sites_new_cache(void);

/* Between two calls of this, names that have the same address have the same text. */
void work_sites_begin_batch(struct work_site_cache *cache);

/* `cache` may be NULL. */
struct work_sites work_sites_find(struct work_site_cache *cache, const struct libprof_tracker_options *options,
                                  const struct libprof_device_work *work);

#endif
