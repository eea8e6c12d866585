#include "preload/hooks/aarch64/plan.h"

#define NOP INSTRUCTION_HINT(0)
#define SIGN_WITH_ADDRESS INSTRUCTION_HINT(39) /* pacm */

enum { SMALLEST_SLED = 2 * INSTRUCTION_SIZE, XRAY_SLED = 8 * INSTRUCTION_SIZE, SCRATCH = 16, LINK = 30, SP = 31 };

static const char cannot_move[] =
    "one of its first instructions cannot be moved (a system call, a breakpoint or a call)";
static const char too_far[] =
    "no memory is free within 128 MiB of it, and its first instructions cannot make way for a longer jump";

static uintptr_t end_of(const struct target *function)
{
    return function->address + function->size;
}

static uintptr_t literal_size(uint32_t code)
{
    bool is_vector = code >> 26 & 1;
    unsigned scale = code >> 30;
    return INSTRUCTION_SIZE << (is_vector ? scale : scale & 1);
}

/* Data among the code may look like a branch. */
static bool is_literal(const struct target *function, uintptr_t word)
{
    for (uintptr_t address = function->address; address < end_of(function); address += INSTRUCTION_SIZE) {
        uint32_t code = plan_code_at(address);
        if (instruction_loads_literal(code) && word - instruction_literal_address(code, address) < literal_size(code))
            return true;
    }
    return false;
}

/* The first of the function's jumps, at or after `from`, that leads to an address from `first` to `last`; or zero. */
static uintptr_t next_jump_to(const struct target *function, uintptr_t from, uintptr_t first, uintptr_t last)
{
    for (uintptr_t address = from; address < end_of(function); address += INSTRUCTION_SIZE) {
        uint32_t code = plan_code_at(address);
        if (instruction_branch_target(code, address) - first <= last - first && !instruction_is_direct_call(code) &&
            !is_literal(function, address))
            return address;
    }
    return 0;
}

/* Tracers and live patchers write over the idle instructions that -fpatchable-function-entry and -fxray-instrument
 * leave. With the window behind them, both work. Those before a loop only align it. */
static uintptr_t skip_sled(const struct target *function, uintptr_t start)
{
    bool is_xray = plan_code_at(start) == (INSTRUCTION_JUMP | XRAY_SLED / INSTRUCTION_SIZE);
    uintptr_t end = start + (is_xray ? INSTRUCTION_SIZE : 0);
    while (end < end_of(function) && plan_code_at(end) == NOP)
        end += INSTRUCTION_SIZE;
    bool is_sled = end < end_of(function) && (is_xray ? end - start == XRAY_SLED : end - start >= SMALLEST_SLED);
    return is_sled && !next_jump_to(function, end, start, end) ? end : start;
}

/* These sign the return address with their own address. */
static bool signs_with_address(uint32_t code)
{
    return code == SIGN_WITH_ADDRESS || (code & ~0x400U) == 0xDAC1A3FE;
}

/* A moved call gets its original return address in x30, so it cannot go through that, nor authenticate. */
static bool can_move(uint32_t code)
{
    const uint32_t plain_indirect_call = 0xD63F0000;
    if (instruction_is_indirect_call(code))
        return (code & ~(31U << 5)) == plain_indirect_call && instruction_base_register(code) != LINK;
    return !instruction_traps(code) && !signs_with_address(code);
}

const char *plan_make(struct plan *plan, const struct target *function)
{
    uintptr_t entry = function->address;
    if ((entry | function->size) % INSTRUCTION_SIZE)
        return "it holds data or unknown instructions, so its branches cannot be checked";
    uintptr_t after_pad = entry + (instruction_is_landing_pad(plan_code_at(entry)) ? INSTRUCTION_SIZE : 0);
    if (after_pad == end_of(function))
        return "it is shorter than a jump, with no padding or spare bytes nearby";
    plan->window = skip_sled(function, after_pad);
    plan->window_end = plan->window + NEAR_WINDOW;
    if (!can_move(plan_code_at(plan->window)))
        return cannot_move;
    for (uintptr_t loop = plan->window;
         (loop = next_jump_to(function, loop + INSTRUCTION_SIZE, entry, plan->window));) {
        uintptr_t *place = ARRAY_APPEND(&plan->loops);
        if (!place)
            return "there was no memory";
        *place = loop;
    }
    return NULL;
}

static bool may_write_scratch(uint32_t code)
{
    bool loads_pair = (code & 0x3A400000) == 0x28400000;
    return instruction_target_register(code) == SCRATCH || (loads_pair && (code >> 10 & 31) == SCRATCH);
}

/* A subtraction from the stack pointer, a store that lowers it first, the setting of the frame pointer, or the saving
 * of a pair of registers that callees must keep. */
static bool builds_frame(uint32_t code)
{
    enum { FIRST_KEPT = 19, FRAME_POINTER = 29 };
    unsigned target = instruction_target_register(code);
    return instruction_base_register(code) == SP &&
           (((code & 0xFF800000) == 0xD1000000 && target == SP) || (code & 0x3BE00000) == 0x29A00000 ||
            (code & 0x3B700C00) == 0x38100C00 || ((code & 0xFF800000) == 0x91000000 && target == FRAME_POINTER) ||
            ((code & 0xFFC00000) == 0xA9000000 && target >= FIRST_KEPT && target <= FRAME_POINTER));
}

/* "stp x29, x30, [sp, #-N]!" and "ldp x29, x30, [sp], #N" */
static bool pushes_frame_record(uint32_t code)
{
    return (code & 0xFFE07FFF) == 0xA9A07BFD;
}

static bool pops_frame_record(uint32_t code)
{
    return (code & 0xFFE07FFF) == 0xA8C07BFD;
}

/* An indirect jump that follows the end of the frame, with at most the check of a signed address between. */
static bool is_tail_call(uintptr_t jump)
{
    uint32_t before = plan_code_at(jump - INSTRUCTION_SIZE);
    bool is_check = before == INSTRUCTION_HINT(29) || before == INSTRUCTION_HINT(31); /* autiasp, autibsp */
    return pops_frame_record(is_check ? plan_code_at(jump - 2 * INSTRUCTION_SIZE) : before);
}

/* Whether the code runs straight from the window's last instruction into the building of the frame. No loop holds that,
 * so no jump table leads there. A function without an indirect jump has no table, and a jump that is made after the
 * frame has gone cannot lead to code that runs inside it. */
static bool is_clear_of_tables(const struct target *function, uintptr_t last, bool is_in_frame)
{
    bool is_straight = true;
    for (uintptr_t address = last; address < end_of(function); address += INSTRUCTION_SIZE) {
        uint32_t code = plan_code_at(address);
        if (is_straight && builds_frame(code))
            return true;
        if (instruction_is_indirect_jump(code) && !(is_in_frame && is_tail_call(address)))
            return false;
        is_straight &= !instruction_is_indirect(code) && !instruction_branch_target(code, address);
    }
    return true;
}

/* The jumps there and back go through x16, which the calling convention gives to such jumps between functions. */
const char *plan_widen(struct plan *plan, const struct target *function)
{
    uintptr_t end = plan->window + FAR_WINDOW, last = end - INSTRUCTION_SIZE;
    bool is_in_frame = pushes_frame_record(plan_code_at(plan->window));
    if (end > end_of(function) || next_jump_to(function, plan->window, function->address, last) ||
        !is_clear_of_tables(function, last, is_in_frame))
        return too_far;
    for (uintptr_t address = plan->window; address < end; address += INSTRUCTION_SIZE) {
        uint32_t code = plan_code_at(address);
        bool leaves =
            instruction_is_indirect(code) || instruction_is_direct_jump(code) || instruction_is_direct_call(code);
        if (!can_move(code) || (leaves && address < last) || may_write_scratch(code))
            return too_far;
    }
    plan->window_end = end;
    return NULL;
}
