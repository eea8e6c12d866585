/* Works out how to divert an object's chosen functions. The instruction set's folder implements it. Isolated. */
#ifndef LIBPROF_PATCHER_H
#define LIBPROF_PATCHER_H

#include "preload/hooks/patches.h"
#include "preload/hooks/selection.h"

/* Before the first patch. Returns NULL, or why nothing can be patched. */
const char *patcher_init(void);

/* Writes a trampoline for each target that has no skip_reason, or gives it one. The object's code does not change until
 * patches_commit(). With `patches` NULL it only finds the reasons. */
void patcher_prepare(const struct object *object, struct selection *selection, struct patches *patches);

#endif
