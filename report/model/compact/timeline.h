#ifndef LIBPROF_MODEL_TIMELINE_H
#define LIBPROF_MODEL_TIMELINE_H

#include "report/model/profile.h"

/* Leaves, of the events of each row on each thread, the earliest and the longest that ended, in their order. They say
 * whether the slowest call was the first, which is all that a table asks. Without memory, it leaves every event. */
void timeline_thin(struct profile *profile);

#endif
