/* Kokkos and ITT look for a tool by calling getenv. libprof watches those calls instead of setting their variables.
 * So a child inherits nothing, a tool that the program names later meets no conflict, and each library that asks can be
 * given an answer of its own. */
#ifndef LIBPROF_TOOL_SEARCH_H
#define LIBPROF_TOOL_SEARCH_H

#include <stdbool.h>
#include <stdint.h>

/* Whether a collector has a use for getenv; and whether libc is to be wrapped for that alone. */
bool tool_search_is_on(void);
bool tool_search_warrants_patches(void);

/* Hook code. Returns what getenv is to give the code at `caller`, or NULL if it is to do its own work. */
const char *tool_search_on_getenv(const char *name, uintptr_t caller);

/* Isolated. Turns off the collectors that needed getenv, with a warning if they were asked for. */
void tool_search_give_up(const char *reason);

#endif
