/* The itt collector: the tasks of Intel's ITT, which oneDNN and PyTorch's emit_itt() use. */
#ifndef LIBPROF_ITT_H
#define LIBPROF_ITT_H

#include "preload/loader/object.h"
#include "preload/process/this_thread.h"

#define ITT_VARIABLE "INTEL_LIBITTNOTIFY64"
/* oneDNN reads it unless ONEDNN_ITT_TASK_LEVEL is set. */
#define ITT_LEVEL_VARIABLE "DNNL_ITT_TASK_LEVEL"

extern bool itt_is_on HIDDEN;

/* Isolated. Each returns the value that its variable is to have for the object, or NULL to leave that to the
 * environment. */
const char *itt_library_for(const struct object *asker);
const char *itt_level(void);

#endif
