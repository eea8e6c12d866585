/* Walks a native stack of another process, by its objects' unwind rules. */
#ifndef LIBPROF_NATIVE_WALK_H
#define LIBPROF_NATIVE_WALK_H

#include "cli/commands/stacks/machine_frames.h"

enum { NATIVE_WALK_DEEPEST = 8192 };

struct native_frame {
    uintptr_t address; /* inside its instruction, which for a caller is the call */
    uintptr_t stack_pointer;
    bool is_of_signal; /* the kernel made it, to call a handler */
};

/* Innermost first. */
struct native_stack {
    ARRAY_OF(struct native_frame) frames;
    bool is_whole;      /* it reaches the thread's start */
    bool lacks_link;    /* the first frame has its return address in a register that is not known */
    size_t first_guess; /* unless zero, the frames from this index on rest on a search of the stack */
};

struct native_walker;

/* NULL if no object of the process can be read. */
struct native_walker *native_walker_new(struct address_space *space);
void native_walker_free(struct native_walker *walker);

/* Needs only the address and the stack pointer, which is all that /proc gives of a blocked thread. */
void native_walk(struct native_walker *walker, const struct thread_registers *registers, struct native_stack *stack);

#endif
