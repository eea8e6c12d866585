/* The calling convention, as the gate sees it. A call is known by its return slot: the place of its return address. */
#ifndef LIBPROF_ABI_H
#define LIBPROF_ABI_H

/* The return stubs; gate.S has their code. */
#define STUB_SIZE 16
#define STUB_POOL_BITS 20
#define STUB_COUNT ((1 << STUB_POOL_BITS) / STUB_SIZE)
#define STUB_INDEX_BITS 17

#ifndef __ASSEMBLER__

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

/* What compilers call with a convention of their own, on this processor alone. */
#define ABI_FOR_EACH_THUNK(X) \
    X("__x86.get_pc_thunk*") X("__x86_indirect_thunk*") X("__x86_return_thunk") X("__llvm_retpoline*")

enum { ABI_ELF_MACHINE = EM_X86_64, ABI_RELOCATION_BY_BASE = R_X86_64_RELATIVE };

/* Whether a relocation stores a symbol's address plus the addend. */
static inline bool abi_relocates_by_symbol(unsigned type)
{
    return type == R_X86_64_64 || type == R_X86_64_GLOB_DAT || type == R_X86_64_JUMP_SLOT;
}

/* Isolated. Calls an IFUNC's resolver as the loader does. */
static inline void *abi_resolve(uintptr_t resolver)
{
    return ((void *(*)(void))resolver)();
}

enum { ABI_REGISTER_ARGUMENTS = 6 };

static inline bool abi_is_on_stack(unsigned index)
{
    return index >= ABI_REGISTER_ARGUMENTS;
}

/* Where an integer or pointer argument is, counting from 0, while gate_enter has the registers saved. */
static inline const uintptr_t *abi_argument(const uintptr_t *return_slot, unsigned index)
{
    static const int saved[ABI_REGISTER_ARGUMENTS] = {-7, -6, -5, -4, -8, -9};
    return return_slot + (abi_is_on_stack(index) ? (int)(index - ABI_REGISTER_ARGUMENTS) + 1 : saved[index]);
}

/* At that same time, makes the call go on in another function. */
static inline void abi_divert(uintptr_t *return_slot, uintptr_t function)
{
    return_slot[-1] = function;
}

/* Where an integer or pointer result is, while gate_exit has the registers saved. */
static inline const uintptr_t *abi_result(const uintptr_t *return_slot)
{
    return return_slot - 1;
}

/* C++ returns an object that has a destructor through an address from the caller. How many arguments that takes. */
enum { ABI_OBJECT_RESULT_ARGUMENTS = 1 };

/* Defines the static function `name` for C++ to call with one pointer. Its result is such an object, which consists of
 * the pointer that `function` returns. */
#define ABI_DEFINE_OBJECT_RESULT(name, function) \
    static void **name(void **result, const void *argument) \
    { \
        *result = function(argument); \
        return result; \
    }

/* The return slot of the call that an unwinder is leaving, from the CFA of its stub's frame. */
static inline uintptr_t *abi_return_slot_of_stub(uintptr_t cfa)
{
    return (uintptr_t *)(cfa & ~(uintptr_t)3) - 1;
}

/* Whether the call with that return slot and caller, which the gate let pass, is still open further up the stack.
 * `read` fetches a word that may be unreadable. */
static inline bool abi_call_is_open(uintptr_t return_slot, uintptr_t caller,
                                    bool (*read)(void *context, uintptr_t address, uintptr_t *word), void *context)
{
    uintptr_t saved;
    return read(context, return_slot, &saved) && saved == caller;
}

#endif
#endif
