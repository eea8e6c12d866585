/* What libprof adds to the program's environment. Isolated, at start-up. */
#ifndef LIBPROF_VARIABLES_H
#define LIBPROF_VARIABLES_H

#include <stdbool.h>

/* False without memory. */
bool variables_set(const char *name, const char *value);

/* Points a variable at this library. Returns 0; -EEXIST, and its value, if that names another tool; or -ENOMEM. */
int variables_claim(const char *name, const char **other_tool);

/* Puts `file`, which lies beside this library, at the end of a list of paths, in place of any other file of that name.
 * False without memory. */
bool variables_add_to_list(const char *name, const char *file);

/* A new string; NULL without memory, or if the library's own path cannot be found. */
char *variables_path_beside_library(const char *file);

#endif
