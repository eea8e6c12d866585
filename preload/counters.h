/* Runs the collectors that measure each call, and adds their values to the call tree. */
#ifndef LIBPROF_COUNTERS_H
#define LIBPROF_COUNTERS_H

#include "collectors/collector.h"
#include "preload/thread.h"

struct metric {
    const struct libprof_collector *collector;
    char *name, *unit;
    enum libprof_combine combine;
};

/* Hook code. `frame` is about to become the thread's top frame, or still is. */
void counters_start(struct thread *thread, struct frame *frame);
void counters_stop(struct thread *thread, struct frame *frame);

/* The rest is isolated. */

/* At start-up: a collector declares its metrics, and then is enabled or not. Returns 0 or a negative errno. */
int counters_declare(const struct libprof_collector *collector, const char *name, const char *unit,
                     enum libprof_combine combine);
void counters_end_declarations(struct libprof_collector *collector, bool enable);

const struct metric *counters_metrics(size_t *count);

/* Gives a node of the calling thread's a value for each metric. False without memory. */
bool counters_add_record(struct call_node *node);

/* Sets up a new block. False without memory. */
bool counters_prepare(struct thread *thread);

/* Releases the collectors' state: on the ending thread itself, or before its block goes to another. */
void counters_thread_exit(struct thread *thread, bool on_that_thread);

#endif
