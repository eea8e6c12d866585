#pragma once

#include <time.h>

/* Keeps a function whole, apart from its twins, and its callers ignorant of the registers that it uses. */
#define OPAQUE __attribute__((noinline, weak, aligned(64)))

static inline double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}
