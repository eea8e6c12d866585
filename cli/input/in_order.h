/* Runs numbered jobs on all processors. Each has a part that runs alone, and those parts run in the order of the
 * numbers, so that the result is the same with any number of processors. */
#ifndef LIBPROF_IN_ORDER_H
#define LIBPROF_IN_ORDER_H

#include <stddef.h>

struct in_order;

/* It must call each of the two functions below, once. */
typedef void in_order_job(struct in_order *order, size_t index, void *context);

/* Returns once all jobs are done, and no thread of its own is left. */
void in_order_run(size_t count, in_order_job *job, void *context);

void in_order_await_turn(struct in_order *order, size_t index);
void in_order_end_turn(struct in_order *order);

#endif
