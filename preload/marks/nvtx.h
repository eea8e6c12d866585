#ifndef LIBPROF_NVTX_H
#define LIBPROF_NVTX_H

#include "collectors/collector.h"

/* A source of frames rather than of values, but turned on and off, and reported on, as a collector. */
extern struct libprof_collector nvtx_collector;

#endif
