/* Finds other code that leads into a function past its entry and no further than the end of its window. */
#ifndef LIBPROF_INTRUDERS_H
#define LIBPROF_INTRUDERS_H

#include "preload/hooks/aarch64/plan.h"

/* Gives each such target a skip_reason. `plans` has one for each target. */
void intruders_find(const struct object *object, struct selection *selection, const struct plan *plans);

#endif
