/* The calling convention, as the gate sees it. A call is known by its return slot: the word below the caller's stack
 * pointer. The return address comes in a register, so it is in that slot only while the gate runs. */
#ifndef LIBPROF_ABI_H
#define LIBPROF_ABI_H

/* The return stubs; gate.S has their code. */
#define STUB_SIZE 16
#define STUB_POOL_BITS 20
#define STUB_COUNT ((1 << STUB_POOL_BITS) / STUB_SIZE)
#define STUB_INDEX_BITS 17

/* A trampoline takes this much of the stack: for x16, x17, the address to resume at, and the return slot. The gate
 * takes more below it, for x0 to x15, x18 and the flags. */
#define ABI_TRAMPOLINE_FRAME 32
#define ABI_GATE_FRAME 144

#ifndef __ASSEMBLER__

#include "call_code.h"

#include <elf.h>

/* What compilers call with a convention of their own, on this processor alone. */
#define ABI_FOR_EACH_THUNK(X) \
    X("__call_indirect_x*") \
    X("__llvm_slsblr_thunk*") \
    X("__hwasan_check_*") \
    X("__arm_sme_state") X("__arm_tpidr2_*") X("__arm_za_disable") X("__libc_arm_za_disable") X("__startcontext")

enum { ABI_ELF_MACHINE = EM_AARCH64, ABI_RELOCATION_BY_BASE = R_AARCH64_RELATIVE };

/* Whether a relocation stores a symbol's address plus the addend. */
static inline bool abi_relocates_by_symbol(unsigned type)
{
    return type == R_AARCH64_ABS64 || type == R_AARCH64_GLOB_DAT || type == R_AARCH64_JUMP_SLOT;
}

/* Isolated. Calls an IFUNC's resolver as the loader does. */
void *abi_resolve(uintptr_t resolver);

enum { ABI_REGISTER_ARGUMENTS = 8 };

static inline bool abi_is_on_stack(unsigned index)
{
    return index >= ABI_REGISTER_ARGUMENTS;
}

/* Where an integer or pointer argument is, counting from 0, while gate_enter has the registers saved. */
static inline const uintptr_t *abi_argument(const uintptr_t *return_slot, unsigned index)
{
    const uintptr_t *stack = return_slot + 1, *saved = stack - (ABI_TRAMPOLINE_FRAME + ABI_GATE_FRAME) / sizeof *stack;
    return abi_is_on_stack(index) ? stack + (index - ABI_REGISTER_ARGUMENTS) : saved + index;
}

/* The gate goes on at the instruction before a resume address, which pops x16 and x17. This one then jumps to x17. */
extern const char abi_resume_at_x17[] __attribute__((visibility("hidden")));

/* At that same time, makes the call go on in another function. */
static inline void abi_divert(uintptr_t *return_slot, uintptr_t function)
{
    return_slot[-1] = (uintptr_t)abi_resume_at_x17;
    return_slot[-2] = function;
}

/* Where an integer or pointer result is, while gate_exit has the registers saved. */
static inline const uintptr_t *abi_result(const uintptr_t *return_slot)
{
    return abi_argument(return_slot, 0);
}

/* C++ returns an object that has a destructor through an address from the caller. How many arguments that takes: none,
 * for it is in x8. */
enum { ABI_OBJECT_RESULT_ARGUMENTS = 0 };

/* Defines the static function `name` for C++ to call with one pointer. Its result is such an object, which consists of
 * the pointer that `function` returns. C passes x8 only for a result of over 16 bytes, which would overrun this one. */
#define ABI_DEFINE_OBJECT_RESULT(name, function) \
    __attribute__((used, noipa)) static void name##_into(const void *argument, void **result) \
    { \
        *result = function(argument); \
    } \
    void name(void) __attribute__((visibility("hidden"))); \
    __asm__(".pushsection .text\n.p2align 2\n.type " #name ", %function\n" #name \
            ":\n.cfi_startproc\nmov x1, x8\nb " #name "_into\n.cfi_endproc\n.size " #name ", . - " #name \
            "\n.popsection");

/* The return slot of the call that an unwinder is leaving, from the CFA of its stub's frame; or NULL if it has none. */
static inline uintptr_t *abi_return_slot_of_stub(uintptr_t cfa)
{
    (void)cfa;
    return 0;
}

/* Whether the call with that return slot and caller, which the gate let pass, is still open further up the stack.
 * `read` fetches a word that may be unreadable. The function has kept its return address in a frame record, if it makes
 * any. */
static inline bool abi_call_is_open(uintptr_t return_slot, uintptr_t caller,
                                    bool (*read)(void *context, uintptr_t address, uintptr_t *word), void *context)
{
    uintptr_t record = (uintptr_t)__builtin_frame_address(0), next, saved;
    while (read(context, record, &next) && next > record && next < return_slot)
        record = next;
    return record < return_slot && read(context, record + sizeof record, &saved) &&
           call_code_plain_address(saved) == caller;
}

#endif
#endif
