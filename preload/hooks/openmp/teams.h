/* Starts a parallel region with a body of libprof's, which runs the program's on each thread inside a range. That range
 * stands under the region's own, which is open on the thread that started it.
 *
 * These are called as the program's code, in place of the runtime's function, with a struct body in place of the
 * program's. Whoever sends a call here has added one to `this_thread.callbacks`, which keeps `resume` mapped. */
#ifndef LIBPROF_OPENMP_TEAMS_H
#define LIBPROF_OPENMP_TEAMS_H

#include "preload/hooks/openmp/bodies.h"

/* For GOMP_parallel and its like, which have up to six more arguments. */
uintptr_t teams_start_gnu(const struct body *body, void *data, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d,
                          uintptr_t e, uintptr_t f);
uintptr_t teams_start_gnu_with_reductions(const struct body *body, void *const *data, uintptr_t threads,
                                          uintptr_t flags);

/* For __kmpc_fork_call, with at most LIMIT_OPENMP_SHARED_VARIABLES. */
void teams_start_llvm(const void *place, int32_t count, const struct body *body, ...);

#endif
