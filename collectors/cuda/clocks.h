/* Relates three clocks: the ticks that calls are timed in, CLOCK_MONOTONIC, and CUPTI's own. CUPTI is not given ours,
 * because releases from 12.6 to 13.0 then get kernels' times wrong. Isolated; any thread. */
#ifndef LIBPROF_CLOCKS_H
#define LIBPROF_CLOCKS_H

#include <stdint.h>

/* Good for moments of the last few seconds. */
struct clocks {
    uint64_t ticks, ns; /* one moment */
    double ns_per_tick;
    uint64_t cupti_ahead_ns;   /* modulo 2^64 */
    uint64_t earliest, latest; /* on CUPTI's clock; a time outside these is garbage */
};

/* Once CUPTI is subscribed to. Returns NULL, or why not. */
const char *clocks_init(void);

struct clocks clocks_read(void);

static inline int64_t clocks_length_ns(const struct clocks *clocks, uint64_t from_ticks, uint64_t to_ticks)
{
    return (int64_t)((double)(int64_t)(to_ticks - from_ticks) * clocks->ns_per_tick);
}

static inline uint64_t clocks_ns_at(const struct clocks *clocks, uint64_t ticks)
{
    return clocks->ns + (uint64_t)clocks_length_ns(clocks, clocks->ticks, ticks);
}

#endif
