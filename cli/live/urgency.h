/* A real-time priority for a tracer, while a delay of its own would harm the program. */
#ifndef LIBPROF_URGENCY_H
#define LIBPROF_URGENCY_H

#include <sched.h>
#include <stdbool.h>

/* For the calling thread. It takes a privilege, and does nothing without it. */
static inline void urgency_set(bool is_urgent)
{
    sched_setscheduler(0, is_urgent ? SCHED_FIFO : SCHED_OTHER, &(struct sched_param){.sched_priority = is_urgent});
}

#endif
