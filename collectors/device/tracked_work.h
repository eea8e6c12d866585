/* The device's side: turns kernels and copies that have run into rows. Isolated; any thread. */
#ifndef LIBPROF_TRACKED_WORK_H
#define LIBPROF_TRACKED_WORK_H

#include "collectors/collector.h"

/* The service add_work. */
void tracked_work_add(struct libprof_tracker *tracker, const struct libprof_device_work *works, size_t count);

#endif
