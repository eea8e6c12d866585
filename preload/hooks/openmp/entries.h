/* The part of the openmp preset that is no list of functions: the calls by which a program hands a body to the runtime.
 */
#ifndef LIBPROF_OPENMP_ENTRIES_H
#define LIBPROF_OPENMP_ENTRIES_H

#include "preload/hooks/hook.h"
#include "preload/hooks/selection.h"

/* Isolated, under the loader's lock. Gives HOOK_OF_OPENMP to such a function if the preset has matched it. It then has
 * no row unless the user's own pattern asks for one. */
void openmp_entries_adapt(struct target *target);

/* Hook code, for a hook with that flag. Returns false for a wait in a region that has no row, which is not to have one
 * either. */
bool openmp_entries_on_call(const struct hook *hook, uintptr_t *return_slot);

#endif
