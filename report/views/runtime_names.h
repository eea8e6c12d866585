/* libprof records the CUDA driver's calls, and readers of PyTorch's traces know only the runtime's. */
#ifndef LIBPROF_RUNTIME_NAMES_H
#define LIBPROF_RUNTIME_NAMES_H

#include "report/model/row.h"

/* The name of the runtime's call that does what the row's does, or NULL if the row is no such call of the driver's. */
const char *runtime_name_of(const struct profile_row *row);

#endif
