/* What hook code needs of the instruction set. */
#ifndef LIBPROF_MACHINE_H
#define LIBPROF_MACHINE_H

#include <cpuid.h>
#include <stdbool.h>
#include <stdint.h>

/* The least that the kernel moves the stack pointer to run a handler: the red zone and a signal frame. */
enum { MACHINE_SIGNAL_FRAME_SIZE = 1024 };

/* Memory that must fill whole pages is aligned to the largest size that a kernel may use. */
enum { MACHINE_SMALLEST_PAGE_SIZE = 4096, MACHINE_LARGEST_PAGE_SIZE = 4096 };

/* The bytes of the longest jump that a patch writes at once, and of a debugger's breakpoint. */
enum { MACHINE_LONGEST_JUMP = 5, MACHINE_BREAKPOINT_SIZE = 1 };

static inline bool machine_is_breakpoint(const uint8_t *code)
{
    return *code == 0xCC;
}

#define MACHINE_VDSO_CLOCK "__vdso_clock_gettime"

/* Before anything else, as ordinary code. */
static inline void machine_init(void)
{
}

static inline uintptr_t machine_page_size(void)
{
    return MACHINE_SMALLEST_PAGE_SIZE;
}

/* Faults now if the stack has no room for a few small calls. */
static inline void machine_probe_stack(void)
{
    __asm__ volatile("cmpb $0, -128(%%rsp)" : : : "cc", "memory");
}

/* Compare and swap for a word of the calling thread's. One instruction, so no signal comes between; but no bus lock. */
static inline bool machine_replace(uintptr_t *word, uintptr_t expected, uintptr_t wanted)
{
    bool is_replaced;
    __asm__ volatile("cmpxchg %3, %1" : "=@ccz"(is_replaced), "+m"(*word), "+a"(expected) : "r"(wanted) : "memory");
    return is_replaced;
}

/* The stack pointer in a jmp_buf. glibc hides it with the thread's pointer guard and a rotation. */
static inline uintptr_t machine_jump_target(const uintptr_t *jump_buffer)
{
    enum { STACK_POINTER = 6 };
    uintptr_t target = jump_buffer[STACK_POINTER];
    __asm__("ror $17, %0; xor %%fs:0x30, %0" : "+r"(target) : : "cc");
    return target;
}

static inline bool machine_has_xsave(void)
{
    /* In a virtual machine cpuid takes microseconds. */
    static enum { UNKNOWN, NO, YES } answer;
    if (answer == UNKNOWN) {
        unsigned eax, ebx, ecx, edx;
        __cpuid(1, eax, ebx, ecx, edx);
        answer = ecx & bit_OSXSAVE ? YES : NO;
    }
    return answer == YES;
}

void machine_switch_stack(void (*work)(void *context), void *context, char *stack_top, bool has_xsave);

/* Calls `work` on another stack with the default floating-point state, and puts the caller's back afterwards. */
static inline void machine_call_on_stack(void (*work)(void *context), void *context, char *stack_top)
{
    machine_switch_stack(work, context, stack_top, machine_has_xsave());
}

#endif
