/* Decides which instructions of a function to move, so that a jump fits in their place.
 *
 * The window is the first instruction after any landing pad and sled. A trampoline that one instruction cannot reach
 * needs a window of three. A branch of the function's own that loops back to the entry is moved too, so that its copy
 * can lead past the gate. */
#ifndef LIBPROF_PLAN_H
#define LIBPROF_PLAN_H

#include "instructions.h"
#include "preload/hooks/selection.h"

enum { NEAR_WINDOW = INSTRUCTION_SIZE, FAR_WINDOW = 3 * INSTRUCTION_SIZE };

struct plan {
    uintptr_t window, window_end;
    ARRAY_OF(uintptr_t) loops;
};

static inline uint32_t plan_code_at(uintptr_t address)
{
    return instruction_at((const void *)address);
}

/* Fills a zeroed plan with a near window. Each returns NULL, or why the function must be left alone. */
const char *plan_make(struct plan *plan, const struct target *function);
const char *plan_widen(struct plan *plan, const struct target *function);

#endif
