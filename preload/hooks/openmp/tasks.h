/* Runs each of OpenMP's tasks inside a range. The runtime copies a task's data and writes into it, so that cannot say
 * which body is meant. Each body has a function of libprof's to itself instead. */
#ifndef LIBPROF_OPENMP_TASKS_H
#define LIBPROF_OPENMP_TASKS_H

#include "preload/hooks/openmp/bodies.h"

/* Hook code. What the runtime is to call in place of the body, for as long as the process lives. */
uintptr_t tasks_runner_of(const struct body *body);

#endif
