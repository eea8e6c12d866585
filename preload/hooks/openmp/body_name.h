/* What to call a function that a compiler has made of a region or a task. Isolated. */
#ifndef LIBPROF_OPENMP_BODY_NAME_H
#define LIBPROF_OPENMP_BODY_NAME_H

#include "preload/loader/object_table.h"

/* Returns a new string; NULL without memory. `caller` is the return address of the call that handed it to the runtime.
 * `source` is as in struct body_key. `loaded` holds the function, and is NULL for generated code. */
char *body_name(uintptr_t function, uintptr_t caller, const char *source, const struct loaded_object *loaded);

#endif
