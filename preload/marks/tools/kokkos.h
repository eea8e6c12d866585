/* The kokkos collector. It sets Kokkos's callbacks as a tool that is linked into the program would. To be loaded as a
 * tool instead would erase such a tool's callbacks, and make some builds and releases print a notice or abort. */
#ifndef LIBPROF_KOKKOS_H
#define LIBPROF_KOKKOS_H

#include "preload/loader/object_table.h"
#include "preload/process/this_thread.h"

#define KOKKOS_OLD_VARIABLE "KOKKOS_PROFILE_LIBRARY"
#define KOKKOS_NEW_VARIABLE "KOKKOS_TOOLS_LIBS"

extern bool kokkos_is_on HIDDEN;

/* Isolated. For an object that is reading one of those variables, as Kokkos does before it starts its tools. */
void kokkos_join(const struct loaded_object *asker);

#endif
