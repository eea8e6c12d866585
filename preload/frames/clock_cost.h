/* A running mean of what a reading of the clock costs, which an interrupt does not spoil. Hook code. */
#ifndef LIBPROF_CLOCK_COST_H
#define LIBPROF_CLOCK_COST_H

#include <stdint.h>

struct clock_cost {
    uint64_t eight_readings_ticks;
    uint64_t step_ticks; /* the least that was seen above zero. A coarse clock gives only that, or zero */
    uint64_t readings;
};

static inline uint64_t clock_cost_ticks(const struct clock_cost *cost)
{
    return cost->eight_readings_ticks / 8;
}

/* `ticks` lay between two readings in a row. */
static inline void clock_cost_add(struct clock_cost *cost, uint64_t ticks)
{
    enum { LEAST_MARGIN = 32 };
    uint64_t mean = clock_cost_ticks(cost);
    uint64_t most = 2 * mean + (cost->step_ticks > LEAST_MARGIN ? cost->step_ticks : LEAST_MARGIN);
    cost->eight_readings_ticks += (ticks < most ? ticks : most) - mean;
    cost->readings++;
    if (ticks && (!cost->step_ticks || ticks < cost->step_ticks))
        cost->step_ticks = ticks;
}

#endif
