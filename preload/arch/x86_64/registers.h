/* What unwinding a stack needs of the instruction set. Registers go by their numbers in DWARF. */
#ifndef LIBPROF_REGISTERS_H
#define LIBPROF_REGISTERS_H

#include "call_code.h"

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

enum { REGISTER_FP = 6, REGISTER_SP = 7, REGISTER_PC = 16, REGISTER_RETURN = REGISTER_PC, REGISTER_COUNT = 17 };

/* Those that a callee must give back, ending with the frame pointer; and the return address. */
enum { REGISTERS_PRESERVED = 7 };
static const uint8_t registers_preserved[REGISTERS_PRESERVED] = {3, 12, 13, 14, 15, REGISTER_FP, REGISTER_RETURN};

/* A call pushes its return address. */
enum { REGISTERS_HAVE_LINK = false };

struct registers {
    uintptr_t values[REGISTER_COUNT];
};

static inline void registers_from_signal(struct registers *registers, const ucontext_t *context)
{
    static const uint8_t places[REGISTER_COUNT] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                                   REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                                   REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        registers->values[i] = (uintptr_t)context->uc_mcontext.gregs[places[i]];
}

/* Hook code. Only the preserved ones, and they hold for as long as the function that this is part of has not returned.
 */
static inline __attribute__((always_inline)) void registers_from_here(struct registers *registers)
{
    __asm__ volatile("mov %%rbx, 24(%0); mov %%rbp, 48(%0); mov %%rsp, 56(%0); mov %%r12, 96(%0); mov %%r13, 104(%0); "
                     "mov %%r14, 112(%0); mov %%r15, 120(%0); lea 0(%%rip), %%rcx; mov %%rcx, 128(%0)"
                     :
                     : "a"(registers->values)
                     : "rcx", "memory");
}

/* `before` is the code that ends at the registers' address. The `syscall` instruction leaves its own end in rcx. */
static inline bool registers_follow_system_call(const struct registers *registers, uint32_t before)
{
    enum { RCX = 2 };
    (void)before;
    return registers->values[RCX] == registers->values[REGISTER_PC];
}

/* The caller's registers, for a call whose return address lies at `slot`. */
static inline void registers_return(struct registers *registers, uintptr_t slot, uintptr_t return_address)
{
    registers->values[REGISTER_SP] = slot + sizeof slot;
    registers->values[REGISTER_PC] = return_address;
}

/* Once the return address has been restored to its register, makes that the registers' address. Here they are one. */
static inline void registers_go_to_link(struct registers *registers)
{
    (void)registers;
}

/* If `code`, at the registers' address, returns from a signal and has no unwind rules to say so, where the interrupted
 * code's ucontext_t is; else zero. glibc gives it rules. */
static inline uintptr_t registers_signal_context(const struct registers *registers, uint64_t code)
{
    (void)registers, (void)code;
    return 0;
}

/* What a signal handler returns to. */
void registers_restore_from_signal(void) __attribute__((visibility("hidden")));

#endif
