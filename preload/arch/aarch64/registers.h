/* What unwinding a stack needs of the instruction set. Registers go by their numbers in DWARF. */
#ifndef LIBPROF_REGISTERS_H
#define LIBPROF_REGISTERS_H

#include "call_code.h"

#include <signal.h>
#include <ucontext.h>

enum { REGISTER_FP = 29, REGISTER_RETURN = 30, REGISTER_SP = 31, REGISTER_PC = 32, REGISTER_COUNT = 33 };

/* Those that a callee must give back, ending with the frame pointer; and the return address. */
enum { REGISTERS_PRESERVED = 12 };
static const uint8_t registers_preserved[REGISTERS_PRESERVED] = {19, 20, 21, 22, 23,          24,
                                                                 25, 26, 27, 28, REGISTER_FP, REGISTER_RETURN};

/* A call leaves its return address in a register, and the callee saves that anywhere in its frame, or not at all. */
enum { REGISTERS_HAVE_LINK = true };

struct registers {
    uintptr_t values[REGISTER_COUNT];
};

static inline void registers_from_signal(struct registers *registers, const ucontext_t *context)
{
    for (unsigned i = 0; i <= REGISTER_RETURN; i++)
        registers->values[i] = context->uc_mcontext.regs[i];
    registers->values[REGISTER_SP] = context->uc_mcontext.sp;
    registers->values[REGISTER_PC] = context->uc_mcontext.pc;
}

/* Hook code. Only the preserved ones, and they hold for as long as the function that this is part of has not returned.
 */
static inline __attribute__((always_inline)) void registers_from_here(struct registers *registers)
{
    __asm__ volatile("stp x19, x20, [%0, #152]; stp x21, x22, [%0, #168]; stp x23, x24, [%0, #184]; "
                     "stp x25, x26, [%0, #200]; stp x27, x28, [%0, #216]; stp x29, x30, [%0, #232]; "
                     "mov x16, sp; adr x30, .; stp x16, x30, [%0, #248]"
                     :
                     : "r"(registers->values)
                     : "x16", "x30", "memory");
}

/* `before` is the code that ends at the registers' address. */
static inline bool registers_follow_system_call(const struct registers *registers, uint32_t before)
{
    (void)registers;
    return before == INSTRUCTION_SYSTEM_CALL;
}

/* The caller's registers, for a call whose return slot is `slot`. */
static inline void registers_return(struct registers *registers, uintptr_t slot, uintptr_t return_address)
{
    registers->values[REGISTER_SP] = slot + sizeof slot;
    registers->values[REGISTER_PC] = registers->values[REGISTER_RETURN] = return_address;
}

/* Once the return address has been restored to its register, makes that the registers' address. */
static inline void registers_go_to_link(struct registers *registers)
{
    registers->values[REGISTER_RETURN] = call_code_plain_address(registers->values[REGISTER_RETURN]);
    registers->values[REGISTER_PC] = registers->values[REGISTER_RETURN];
}

/* If `code`, at the registers' address, returns from a signal and has no unwind rules to say so, where the interrupted
 * code's ucontext_t is; else zero. */
static inline uintptr_t registers_signal_context(const struct registers *registers, uint64_t code)
{
    return code == INSTRUCTIONS_OF_SIGNAL_RETURN ? registers->values[REGISTER_SP] + sizeof(siginfo_t) : 0;
}

/* What a signal handler returns to. */
void registers_restore_from_signal(void) __attribute__((visibility("hidden")));

#endif
