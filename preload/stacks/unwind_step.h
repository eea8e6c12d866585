/* From one frame's registers to its caller's, by the unwind rules. Isolated; takes no lock. */
#ifndef LIBPROF_UNWIND_STEP_H
#define LIBPROF_UNWIND_STEP_H

#include "preload/loader/object_table.h"
#include "preload/process/checked_memory.h"
#include "registers.h"

struct unwind_cursor {
    struct registers registers;
    bool was_interrupted; /* so its address is that of an instruction, and no return address */
    /* It came from a frame record, which may lie anywhere in its frame. The stack pointer is then only a lower bound.
     */
    bool has_unsure_stack;
};

enum unwind_outcome {
    UNWIND_STEPPED,
    UNWIND_AT_THREAD_START,
    UNWIND_NO_RULES, /* or ones that lead nowhere */
};

/* Before the first step. False without memory. */
bool unwind_step_init(void);

/* A return address may already belong to the next line, or the next function. */
static inline uintptr_t unwind_address(const struct unwind_cursor *cursor)
{
    return cursor->registers.values[REGISTER_PC] - !cursor->was_interrupted;
}

/* `loaded` holds the cursor's address, and is still loaded. The cursor moves only with UNWIND_STEPPED. `function` is
 * where the frame's function starts, or zero if no rules say. */
enum unwind_outcome unwind_step(struct unwind_cursor *cursor, const struct loaded_object *loaded,
                                struct checked_memory *memory, uintptr_t *function);

#endif
