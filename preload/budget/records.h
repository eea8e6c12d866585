/* The budget's records in the capture. Hook code, for the owning thread. */
#ifndef LIBPROF_BUDGET_RECORDS_H
#define LIBPROF_BUDGET_RECORDS_H

#include "preload/thread.h"

struct timing {
    int64_t ticks;
    uint64_t corrections; /* how many timed calls' costs were taken out of it */
};

/* Gives the node's function a countdown, at zero, where its trampolines will find it. Each returns false without
 * memory. */
bool records_add_countdown(struct thread *thread, const struct call_node *node);
bool records_add_samples(struct call_node *node);

void records_add_sample(struct capture_samples *samples, uint32_t weight, struct timing total, struct timing self);

/* Under the lock. */
void records_after_fork(void);

#endif
