/* Patches the entries of an object's chosen functions. The instruction set's folder implements it. Isolated. */
#ifndef LIBPROF_PATCHER_H
#define LIBPROF_PATCHER_H

#include "preload/hooks/selection.h"

/* What is left of patching one object. */
struct patches {
    void *trampolines; /* NULL if nothing was patched */
    size_t size;
    uintptr_t witness; /* a patched address */
};

/* Loads the decoder. Returns NULL, or why nothing can be patched. */
const char *patcher_init(void);

/* Patches each target that has no skip_reason, or gives it one. No other thread may be running the object's code.
 * With `patches` NULL it only finds the reasons. */
void patcher_patch(const struct object *object, struct selection *selection, struct patches *patches);

/* Whether the object still has its patches, rather than having been loaded afresh at the same address. */
bool patcher_is_intact(const struct object *object, const struct patches *patches);

/* For after the object is unloaded. */
void patcher_release(struct patches *patches);

#endif
