/* The driver's functions that the event timer calls for itself. Isolated. */
#ifndef LIBPROF_EVENTS_DRIVER_H
#define LIBPROF_EVENTS_DRIVER_H

#include <cuda.h>

#define DRIVER_FUNCTIONS(X) \
    X(CtxGetCurrent) \
    X(CtxGetDevice) \
    X(CtxGetId) \
    X(CtxPopCurrent_v2) \
    X(CtxPushCurrent_v2) \
    X(DevicePrimaryCtxGetState) \
    X(EventCreate) \
    X(EventDestroy_v2) \
    X(EventElapsedTime) \
    X(EventQuery) \
    X(EventRecord) \
    X(FuncGetAttribute) \
    X(FuncGetName) \
    X(KernelGetAttribute) \
    X(KernelGetName) \
    X(StreamGetCtx) \
    X(StreamGetId) \
    X(StreamIsCapturing) \
    X(ThreadExchangeStreamCaptureMode)

#define DRIVER_MEMBER(name) __typeof__(cu##name) *name; /* NOLINT(bugprone-macro-parentheses): it declares */

extern struct driver {
    DRIVER_FUNCTIONS(DRIVER_MEMBER)
} driver;

/* Returns NULL, or the name of a function that the driver lacks. */
const char *driver_load(void);

#endif
