/* Where libprof's own files are. They are found from the running command, so a tree works wherever it is put:
 *
 *   installed   bin/libprof, lib/libprof.so, lib/libprof-*.so, and what those load in lib/libprof/
 *   by pip      the same, with libexec for lib, which `pip install --target` would leave out
 *   flat        all of them in one folder, as in build/ */
#ifndef LIBPROF_OWN_FILES_H
#define LIBPROF_OWN_FILES_H

#include "report/settings/settings.h"

#include <linux/limits.h>

#define OWN_LIBRARY "libprof.so"
#define OWN_EVENT_TIMER "libprof-events.so"
#define OWN_ITT_ENTRY "libprof-itt.so"
#define OWN_OPENCL_LAYER "libprof-opencl.so"

/* Gives the absolute path of one of those two. False after saying why not. */
bool own_files_find(const char *name, char path[PATH_MAX]);

/* Appends the absolute paths of the command, which is first, and of every library that came with it. Copied into one
 * folder under the same names, they work there. False after saying why not. */
bool own_files_list(string_list *paths);

/* Appends the paths of the libraries that came with the libprof.so of another build. */
void own_files_list_beside(string_list *paths, const char *library);

#endif
