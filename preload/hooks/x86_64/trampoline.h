/* Writes the machine code for a plan. */
#ifndef LIBPROF_TRAMPOLINE_H
#define LIBPROF_TRAMPOLINE_H

#include "preload/hooks/x86_64/plan.h"

size_t trampoline_size(const struct plan *plan, const struct target *function);

/* Writes the hook, the way into the gate and the moved instructions at `place`, which is where they will run.
 * False if something is out of a 32-bit displacement's reach. */
bool trampoline_write(uint8_t *place, struct plan *plan, const struct target *function);

/* Overwrites the function's windows with jumps. Its code must be writable. Calls nothing that may be half patched. */
void trampoline_divert(const struct plan *plan);

/* Whether the long jump that was written at `entry`, a function or its island, is still there. */
bool trampoline_is_diverted(uintptr_t entry, uintptr_t trampolines, size_t size);

#endif
