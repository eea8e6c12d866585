#ifndef LIBPROF_HEAVY_ROWS_H
#define LIBPROF_HEAVY_ROWS_H

#include "report/model/profile.h"

/* Returns a new flag for each row, or NULL without memory. It is false only if no rank, and no process without one,
 * spent in the row both LEAST_STAKE_NS and `wall_percent` of the wall time of any of its processes. It needs no memory
 * for each rank and row, so a rule that does can first rule out most rows of a large job. */
bool *heavy_rows_find(const struct profile *profile, unsigned wall_percent);

#endif
