/* A launch is a frame, with an event recorded on its stream before it and another after. */
#ifndef LIBPROF_EVENTS_LAUNCHES_H
#define LIBPROF_EVENTS_LAUNCHES_H

#include "collectors/collector.h"
#include "collectors/cuda_events/entry_names.h"

#include <cuda.h>

/* What the call does not tell stays zero. A graph has only a stream. */
struct kernel {
    CUfunction function;
    unsigned grid[3], block[3], dynamic_shared_bytes;
    CUstream stream;
};

struct launch {
    enum entry entry;
    CUstream default_stream;
    struct kernel kernel;
    const CUDA_LAUNCH_PARAMS *list; /* in place of `kernel`, for a launch on several devices */
    unsigned list_count;

    /* The rest starts as zero. */
    bool is_seen;
    struct libprof_call call;
    struct timing *timing;
};

/* From the collector's init. False without memory. */
bool launches_init(const struct libprof_services *services);

/* Around the driver's function, on the program's thread. They call libc only isolated, since it may be wrapped. */
void launches_begin(struct launch *launch);
void launches_end(struct launch *launch, CUresult result);

#endif
