/* What patching needs to know of one instruction. */
#ifndef LIBPROF_DECODE_H
#define LIBPROF_DECODE_H

#include <stdbool.h>
#include <stdint.h>

enum flow {
    FLOW_ON,
    FLOW_NOP,
    FLOW_JUMP,
    FLOW_BRANCH,
    FLOW_COUNTED_BRANCH, /* jrcxz and loop, which have no long form */
    FLOW_CALL,
    FLOW_INDIRECT_CALL,
    FLOW_INDIRECT_JUMP,
    FLOW_END,  /* ret, ud2, hlt */
    FLOW_TRAP, /* int3: padding, or a debugger's breakpoint */
};

struct instruction {
    uintptr_t address;
    uintptr_t target; /* of a direct jump, branch or call */
    uintptr_t memory; /* the operand's address if it is RIP-relative, or an indexed table's if that is absolute */
    uint8_t length;
    uint8_t flow;            /* enum flow */
    uint8_t opcode;          /* the last byte of it */
    uint8_t modrm_offset;    /* of an indirect call */
    uint8_t relative_offset; /* of a RIP-relative displacement; 0 if none */
    bool must_stay;          /* it would behave differently elsewhere */
};

/* Loads Zydis. Returns NULL, or the reason why not. */
const char *decode_init(void);

/* False if no whole, valid instruction lies between `address` and `limit`. */
bool decode(uintptr_t address, uintptr_t limit, struct instruction *instruction);

static inline uintptr_t instruction_end(const struct instruction *instruction)
{
    return instruction->address + instruction->length;
}

static inline bool instruction_falls_through(const struct instruction *instruction)
{
    return instruction->flow != FLOW_JUMP && instruction->flow != FLOW_INDIRECT_JUMP && instruction->flow != FLOW_END;
}

static inline bool instruction_is_call(const struct instruction *instruction)
{
    return instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL;
}

static inline bool instruction_is_filler(const struct instruction *instruction)
{
    return instruction->flow == FLOW_NOP || instruction->flow == FLOW_TRAP;
}

#endif
