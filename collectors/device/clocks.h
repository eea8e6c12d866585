/* Relates three clocks: the ticks that calls are timed in, CLOCK_MONOTONIC, and a device's own. Isolated; any thread.
 */
#ifndef LIBPROF_CLOCKS_H
#define LIBPROF_CLOCKS_H

#include <stdbool.h>
#include <stdint.h>

/* Good for moments of the last few seconds. */
struct clocks {
    uint64_t ticks, ns; /* one moment */
    double ns_per_tick;
    uint64_t api_ahead_ns; /* modulo 2^64 */
    uint64_t earliest_ns;  /* likewise. Work before this, or longer than `span_ns` after it, has garbage for times */
    uint64_t span_ns;
};

/* How far a device's clock is ahead of CLOCK_MONOTONIC, as far as its work has shown. */
struct clock_lead {
    uint64_t ns; /* modulo 2^64 */
    bool is_known;
};

/* Before the first reading. Only the first call counts. */
void clocks_init(void);
void clocks_after_fork(void);

/* `read_api_clock` may be NULL. If it fails, no time is plausible. */
struct clocks clocks_read(bool (*read_api_clock)(uint64_t *ns));

static inline int64_t clocks_length_ns(const struct clocks *clocks, uint64_t from_ticks, uint64_t to_ticks)
{
    return (int64_t)((double)(int64_t)(to_ticks - from_ticks) * clocks->ns_per_tick);
}

static inline uint64_t clocks_ns_at(const struct clocks *clocks, uint64_t ticks)
{
    return clocks->ns + (uint64_t)clocks_length_ns(clocks, clocks->ticks, ticks);
}

static inline bool clocks_find_plausible(const struct clocks *clocks, uint64_t ns)
{
    return ns - clocks->earliest_ns < clocks->span_ns;
}

/* Moves the lead as little as will put `queued`, on the device's clock, within its call. The end may be zero. */
void clocks_fit(struct clock_lead *lead, const struct clocks *clocks, uint64_t queued, uint64_t start_ticks,
                uint64_t end_ticks);

#endif
