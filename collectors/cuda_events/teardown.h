/* Events end with their context, so they are read before any call that may end one, and left alone during it. */
#ifndef LIBPROF_EVENTS_TEARDOWN_H
#define LIBPROF_EVENTS_TEARDOWN_H

#include <cuda.h>
#include <stdint.h>

enum teardown_kind {
    TEARDOWN_CONTEXT,
    TEARDOWN_RESET,   /* of a device's primary context */
    TEARDOWN_RELEASE, /* the same, but only if this is the last reference */
    TEARDOWN_ANY,     /* of a context whose handle is not given */
};

struct teardown {
    enum teardown_kind kind;
    CUcontext context;
    CUdevice device;
    uint64_t held; /* starts as zero */
};

/* Around the driver's function, on the program's thread. */
void teardown_begin(struct teardown *teardown);
void teardown_end(struct teardown *teardown, CUresult result);

#endif
