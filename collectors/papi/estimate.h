/* Scales a counter that shares the processor with others, and so counts for only part of the time. */
#ifndef LIBPROF_ESTIMATE_H
#define LIBPROF_ESTIMATE_H

#include <stdbool.h>
#include <stdint.h>

/* Several of the kernel's turns, which last 1 to 10 ms. */
enum { ESTIMATE_LONG_NS = 50000000 };

/* As the kernel gives it. */
struct shared_reading {
    uint64_t count, enabled_ns, running_ns;
};

/* Zeroed when its counter is opened. */
struct estimate {
    struct shared_reading latest;
    uint64_t total; /* never falls */
};

/* Adds the stretch since the latest reading. False if that is long, and the counter had no turn in it.
 *
 * A long stretch is scaled by its own share of the time. A short one is counted wholly or not at all, so scaling by its
 * own share would lose those that were missed; the share over the counter's life makes up for them in the sum. */
static inline bool estimate_advance(struct estimate *estimate, struct shared_reading now)
{
    struct shared_reading before = estimate->latest;
    struct shared_reading stretch = {now.count - before.count, now.enabled_ns - before.enabled_ns,
                                     now.running_ns - before.running_ns};
    bool is_long = stretch.enabled_ns >= ESTIMATE_LONG_NS;
    const struct shared_reading *share = is_long ? &stretch : &now;
    estimate->latest = now;
    if (share->running_ns)
        estimate->total += (uint64_t)((unsigned __int128)stretch.count * share->enabled_ns / share->running_ns);
    return !is_long || stretch.running_ns;
}

#endif
