/* What hook code needs of the instruction set. */
#ifndef LIBPROF_MACHINE_H
#define LIBPROF_MACHINE_H

#include "instructions.h"

/* The least that the kernel moves the stack pointer to run a handler: a signal frame. */
enum { MACHINE_SIGNAL_FRAME_SIZE = 4096 };

/* Memory that must fill whole pages is aligned to the largest size that a kernel may use. */
enum { MACHINE_SMALLEST_PAGE_SIZE = 4096, MACHINE_LARGEST_PAGE_SIZE = 65536 };

/* The bytes of the longest jump that a patch writes at once, and of a debugger's breakpoint. */
enum { MACHINE_LONGEST_JUMP = INSTRUCTION_SIZE, MACHINE_BREAKPOINT_SIZE = INSTRUCTION_SIZE };

static inline bool machine_is_breakpoint(const uint8_t *code)
{
    return instruction_is_breakpoint(instruction_at(code));
}

#define MACHINE_VDSO_CLOCK "__kernel_clock_gettime"

/* Before anything else, as ordinary code. */
void machine_init(void);

extern uintptr_t machine_known_page_size __attribute__((visibility("hidden")));

static inline uintptr_t machine_page_size(void)
{
    return machine_known_page_size;
}

/* Faults now if the stack has no room for a few small calls. */
static inline void machine_probe_stack(void)
{
    __asm__ volatile("ldur wzr, [sp, #-256]" : : : "memory");
}

/* Compare and swap for a word of the calling thread's. A signal between the load and the store makes it start again. */
static inline bool machine_replace(uintptr_t *word, uintptr_t expected, uintptr_t wanted)
{
    uintptr_t found;
    unsigned has_failed;
    __asm__ volatile("1: ldxr %0, %2; cmp %0, %3; b.ne 2f; stxr %w1, %4, %2; cbnz %w1, 1b; 2:"
                     : "=&r"(found), "=&r"(has_failed), "+Q"(*word)
                     : "r"(expected), "r"(wanted)
                     : "cc", "memory");
    return found == expected;
}

/* Isolated, before machine_jump_target() is used and before libc's setjmp is wrapped. */
void machine_learn_pointer_guard(void);
extern uintptr_t machine_pointer_guard __attribute__((visibility("hidden")));

/* The stack pointer in a jmp_buf. glibc hides it with the process's pointer guard. */
static inline uintptr_t machine_jump_target(const uintptr_t *jump_buffer)
{
    enum { STACK_POINTER = 13 };
    return jump_buffer[STACK_POINTER] ^ machine_pointer_guard;
}

/* Calls `work` on another stack with the default floating-point state, and puts the caller's back afterwards. */
void machine_call_on_stack(void (*work)(void *context), void *context, char *stack_top);

#endif
