/* Recognises the instructions of a call, for whoever must find return addresses on a stack. Hook code. */
#ifndef LIBPROF_CALL_CODE_H
#define LIBPROF_CALL_CODE_H

#include <stdbool.h>
#include <stdint.h>

enum { CALL_CODE_LONGEST_CALL = 7, CALL_CODE_LONGEST_LINK = 11 };

/* A saved return address, which this processor does not sign. */
static inline uintptr_t call_code_plain_address(uintptr_t saved)
{
    return saved;
}

/* Whether the bytes before a return address can be a call. `target` is where a direct one leads, and else zero. */
static inline bool call_code_is_call(const uint8_t before[CALL_CODE_LONGEST_CALL], uintptr_t return_address,
                                     uintptr_t *target)
{
    const uint8_t *end = before + CALL_CODE_LONGEST_CALL;
    *target = 0;
    if (end[-5] == 0xE8) {
        int32_t distance;
        __builtin_memcpy(&distance, end - 4, sizeof distance);
        *target = return_address + (uintptr_t)distance;
        return true;
    }
    for (int length = 2; length <= CALL_CODE_LONGEST_CALL; length++) {
        unsigned mode = end[1 - length] >> 6, base = end[1 - length] & 7;
        if (end[-length] != 0xFF || (end[1 - length] >> 3 & 7) != 2)
            continue;
        bool has_index = mode != 3 && base == 4;
        if (has_index && length > 2)
            base = end[2 - length] & 7;
        int displacement = mode == 1 ? 1 : 0;
        if (mode == 2 || (mode == 0 && base == 5))
            displacement = 4;
        if (length == 2 + has_index + displacement)
            return true;
    }
    return false;
}

/* If the code at `address` is an entry of a PLT, the slot that it jumps through; else zero. */
static inline uintptr_t call_code_linked_slot(const uint8_t code[CALL_CODE_LONGEST_LINK], uintptr_t address)
{
    static const uint8_t endbr64[] = {0xF3, 0x0F, 0x1E, 0xFA};
    enum { BND = 0xF2, JUMP_SIZE = 6 };
    unsigned start = __builtin_memcmp(code, endbr64, sizeof endbr64) == 0 ? sizeof endbr64 : 0;
    start += code[start] == BND;
    if (code[start] != 0xFF || code[start + 1] != 0x25)
        return 0;
    int32_t distance;
    __builtin_memcpy(&distance, code + start + 2, sizeof distance);
    return address + start + JUMP_SIZE + (uintptr_t)distance;
}

#endif
