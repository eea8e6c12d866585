/* The few kinds of instruction that libprof must tell apart. Hook code. */
#ifndef LIBPROF_INSTRUCTIONS_H
#define LIBPROF_INSTRUCTIONS_H

#include <stdbool.h>
#include <stdint.h>

enum { INSTRUCTION_SIZE = 4 };

#define INSTRUCTION_HINT(number) (0xD503201FU | (number) << 5)
#define INSTRUCTION_JUMP 0x14000000U
#define INSTRUCTION_JUMP_TO_REGISTER 0xD61F0000U
#define INSTRUCTION_SYSTEM_CALL 0xD4000001U
/* mov x8, #SYS_rt_sigreturn; svc #0 */
#define INSTRUCTIONS_OF_SIGNAL_RETURN ((uint64_t)INSTRUCTION_SYSTEM_CALL << 32 | 0xD2801168U)

static inline uint32_t instruction_at(const void *place)
{
    uint32_t code;
    __builtin_memcpy(&code, place, sizeof code);
    return code;
}

static inline int64_t instruction_signed_field(uint32_t code, unsigned lowest, unsigned width)
{
    return (int64_t)((uint64_t)code << (64 - lowest - width)) >> (64 - width);
}

static inline unsigned instruction_target_register(uint32_t code)
{
    return code & 31;
}

static inline unsigned instruction_base_register(uint32_t code)
{
    return code >> 5 & 31;
}

/* b, bl */
static inline bool instruction_is_direct_jump(uint32_t code)
{
    return (code & 0xFC000000) == INSTRUCTION_JUMP;
}

static inline bool instruction_is_direct_call(uint32_t code)
{
    return (code & 0xFC000000) == 0x94000000;
}

/* br, blr and ret, and their forms that authenticate. */
static inline bool instruction_is_indirect(uint32_t code)
{
    return (code & 0xFE000000) == 0xD6000000;
}

static inline bool instruction_is_indirect_call(uint32_t code)
{
    return (code & 0xFEFF0000) == 0xD63F0000;
}

static inline bool instruction_is_indirect_jump(uint32_t code)
{
    return (code & 0xFEFF0000) == INSTRUCTION_JUMP_TO_REGISTER;
}

/* Of a conditional branch, how many bits from bit 5 hold its distance; else zero. b.cond, cbz, tbz and their kin. */
static inline unsigned instruction_branch_width(uint32_t code)
{
    if ((code & 0xFF000000) == 0x54000000 || (code & 0x7E000000) == 0x34000000)
        return 19;
    if ((code & 0x7E000000) == 0x36000000)
        return 14;
    return (code & 0x7E000000) == 0x74000000 ? 9 : 0;
}

/* Where a direct jump, call or conditional branch at `address` leads; else zero. */
static inline uintptr_t instruction_branch_target(uint32_t code, uintptr_t address)
{
    if (instruction_is_direct_jump(code) || instruction_is_direct_call(code))
        return address + (uintptr_t)(instruction_signed_field(code, 0, 26) * INSTRUCTION_SIZE);
    unsigned width = instruction_branch_width(code);
    return width ? address + (uintptr_t)(instruction_signed_field(code, 5, width) * INSTRUCTION_SIZE) : 0;
}

/* adr, adrp */
static inline bool instruction_makes_address(uint32_t code)
{
    return (code & 0x1F000000) == 0x10000000;
}

static inline uintptr_t instruction_address_made(uint32_t code, uintptr_t address)
{
    enum { PAGE = 4096 };
    uintptr_t distance = (uintptr_t)(instruction_signed_field(code, 5, 19) * 4) | (code >> 29 & 3);
    return code >> 31 ? (address & -(uintptr_t)PAGE) + distance * PAGE : address + distance;
}

/* A load, or a prefetch, from an address that is relative to the instruction's. */
static inline bool instruction_loads_literal(uint32_t code)
{
    return (code & 0x3B000000) == 0x18000000;
}

static inline uintptr_t instruction_literal_address(uint32_t code, uintptr_t address)
{
    return address + (uintptr_t)(instruction_signed_field(code, 5, 19) * INSTRUCTION_SIZE);
}

/* If the two instructions at `code`, which run at `address`, are adrp and a load from that page, what they load from;
 * else zero. */
static inline uintptr_t instruction_slot_loaded_by(const uint8_t *code, uintptr_t address)
{
    uint32_t page = instruction_at(code), load = instruction_at(code + INSTRUCTION_SIZE);
    if (!instruction_makes_address(page) || (load & 0xFFC00000) != 0xF9400000 ||
        instruction_base_register(load) != instruction_target_register(page))
        return 0;
    return instruction_address_made(page, address) + (load >> 10 & 0xFFF) * sizeof(uintptr_t);
}

/* paciasp, pacibsp */
static inline bool instruction_signs_return(uint32_t code)
{
    return code == INSTRUCTION_HINT(25) || code == INSTRUCTION_HINT(27);
}

/* Where branch target identification lets an indirect call or jump arrive: bti, or one of the above. */
static inline bool instruction_is_landing_pad(uint32_t code)
{
    return (code & ~0xC0U) == INSTRUCTION_HINT(32) || instruction_signs_return(code);
}

/* svc, brk, hlt and udf. */
static inline bool instruction_traps(uint32_t code)
{
    return (code & 0xFF000000) == 0xD4000000 || code >> 16 == 0;
}

static inline bool instruction_is_breakpoint(uint32_t code)
{
    return (code & 0xFFE0001F) == 0xD4200000;
}

#endif
