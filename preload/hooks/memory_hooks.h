/* Follows libc's functions that take memory away, so that rules can read steady memory directly. They are wrapped only
 * if some rule reads memory. */
#ifndef LIBPROF_MEMORY_HOOKS_H
#define LIBPROF_MEMORY_HOOKS_H

#include "preload/hooks/hook.h"
#include "preload/hooks/selection.h"

/* Isolated: once the patterns are known, and then after each object has been patched. */
void memory_hooks_init(void);
void memory_hooks_note_patches(const struct selection *selection, const struct object *object);

/* Hook code, for a hook with HOOK_TAKES_MEMORY. */
void memory_hooks_on_entry(const struct hook *hook, const uintptr_t *return_slot);

#endif
