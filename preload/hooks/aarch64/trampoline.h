/* Writes the machine code for a plan. */
#ifndef LIBPROF_TRAMPOLINE_H
#define LIBPROF_TRAMPOLINE_H

#include "preload/hooks/aarch64/plan.h"
#include "preload/hooks/patches.h"

/* How far the jump in a near window reaches, and that in a far one. */
#define TRAMPOLINE_NEAR_REACH ((uintptr_t)128 << 20)
#define TRAMPOLINE_FAR_REACH (((uintptr_t)4 << 30) - 4096)

/* The most that it takes, with its jumps within that reach or not. */
size_t trampoline_size(const struct plan *plan, const struct target *function);

/* Writes the hook, the way into the gate and the moved instructions at `place`, which is where they will run, and adds
 * the jumps that are to lead there. `is_guarded` tells that the function's pages check the targets of indirect jumps.
 * Returns the bytes that it took; or zero without memory, having added no jump. */
size_t trampoline_write(uint8_t *place, const struct plan *plan, const struct target *function, bool is_guarded,
                        struct patches *patches);

#endif
