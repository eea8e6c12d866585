/* Recognises the instructions of a call, for whoever must find return addresses on a stack. Hook code. */
#ifndef LIBPROF_CALL_CODE_H
#define LIBPROF_CALL_CODE_H

#include "instructions.h"

enum { CALL_CODE_LONGEST_CALL = INSTRUCTION_SIZE, CALL_CODE_LONGEST_LINK = 6 * INSTRUCTION_SIZE };

/* A saved return address, without the signature of pointer authentication. */
static inline uintptr_t call_code_plain_address(uintptr_t saved)
{
    /* xpaclri, which does nothing on a processor without signatures. Their width depends on the kernel. */
    register uintptr_t link __asm__("x30") = saved;
    __asm__("hint #7" : "+r"(link));
    return link;
}

/* Whether the bytes before a return address can be a call. `target` is where a direct one leads, and else zero. */
static inline bool call_code_is_call(const uint8_t before[CALL_CODE_LONGEST_CALL], uintptr_t return_address,
                                     uintptr_t *target)
{
    uint32_t code = instruction_at(before);
    *target = instruction_is_direct_call(code) ? instruction_branch_target(code, return_address - INSTRUCTION_SIZE) : 0;
    return return_address % INSTRUCTION_SIZE == 0 && (*target || instruction_is_indirect_call(code));
}

/* If the code at `address` is an entry of a PLT, the slot that it jumps through; else zero. */
static inline uintptr_t call_code_linked_slot(const uint8_t code[CALL_CODE_LONGEST_LINK], uintptr_t address)
{
    enum { SCRATCH = 16, JUMP_THROUGH_X17 = 0x220, AUTHENTICATE_X17 = 12 };
    unsigned start = instruction_is_landing_pad(instruction_at(code)) ? INSTRUCTION_SIZE : 0;
    uint32_t last = instruction_at(code + start + 3 * INSTRUCTION_SIZE);
    if (instruction_target_register(instruction_at(code + start)) != SCRATCH ||
        (last != (INSTRUCTION_JUMP_TO_REGISTER | JUMP_THROUGH_X17) && last != INSTRUCTION_HINT(AUTHENTICATE_X17)))
        return 0;
    return instruction_slot_loaded_by(code + start, address + start);
}

#endif
