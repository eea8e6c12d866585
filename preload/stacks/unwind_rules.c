#include "preload/stacks/unwind_rules.h"

#include <dwarf.h>
#include <string.h>

enum { REMEMBERED_STATES = 4, LOW_BITS = 0x3F };

struct interpreter {
    uint64_t code_factor;
    int64_t data_factor;
    uintptr_t place, wanted;
    struct unwind_rules *rules;
    struct unwind_rules initial, remembered[REMEMBERED_STATES];
    unsigned remembered_count;
};

/* The body of a CIE or an FDE. */
static struct dwarf_cursor entry_at(const struct object *object, uintptr_t address)
{
    uint32_t length = 0;
    if (address && object_segment_at(object, address, sizeof length, PF_R))
        memcpy(&length, (const void *)address, sizeof length);
    if (!length || !object_segment_at(object, address, sizeof length + (size_t)length, PF_R))
        return (struct dwarf_cursor){.has_overrun = true};
    const uint8_t *body = (const uint8_t *)address + sizeof length;
    return (struct dwarf_cursor){body, body + length, false};
}

/* Leaves the cursor at the CIE's instructions. */
static bool read_common_entry(struct interpreter *state, struct dwarf_cursor *cie)
{
    bool is_cie = dwarf_unsigned(cie, 4) == 0;
    uint64_t version = dwarf_unsigned(cie, 1);
    if (!is_cie || dwarf_unsigned(cie, 1) != 'z')
        return false;
    for (uint64_t letter; (letter = dwarf_unsigned(cie, 1));)
        state->rules->is_signal_frame |= letter == 'S';
    state->code_factor = dwarf_uleb(cie);
    state->data_factor = dwarf_sleb(cie);
    uint64_t return_column = version == 1 ? dwarf_unsigned(cie, 1) : dwarf_uleb(cie);
    dwarf_take(cie, dwarf_uleb(cie));
    return return_column == REGISTER_RETURN && !cie->has_overrun;
}

/* Vector registers have rules too, which no walk needs. */
static void set_rule(struct interpreter *state, uint64_t number, struct unwind_rule rule)
{
    if (number < REGISTER_COUNT)
        state->rules->registers[number] = rule;
}

static void restore_rule(struct interpreter *state, uint64_t number)
{
    if (number < REGISTER_COUNT)
        state->rules->registers[number] = state->initial.registers[number];
}

static int64_t read_offset(const struct interpreter *state, struct dwarf_cursor *code, bool is_signed)
{
    return (int64_t)(dwarf_leb128(code, is_signed) * (uint64_t)state->data_factor);
}

static struct unwind_rule read_expression(enum rule_kind kind, struct dwarf_cursor *code)
{
    return (struct unwind_rule){.kind = kind, .expression = dwarf_take(code, dwarf_uleb(code))};
}

/* Each of these three returns false if the instruction is not of its sort. */
static bool define_register(struct interpreter *state, unsigned instruction, struct dwarf_cursor *code)
{
    struct dwarf_cursor operands = *code;
    uint64_t number = dwarf_uleb(&operands);
    struct unwind_rule rule = {0};
    switch (instruction) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        rule = (struct unwind_rule){RULE_AT_OFFSET,
                                    .offset = read_offset(state, &operands, instruction != DW_CFA_offset_extended)};
        break;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        rule = (struct unwind_rule){RULE_IS_OFFSET,
                                    .offset = read_offset(state, &operands, instruction != DW_CFA_val_offset)};
        break;
    case DW_CFA_restore_extended:
        rule = number < REGISTER_COUNT ? state->initial.registers[number] : rule;
        break;
    case DW_CFA_undefined:
        rule.kind = RULE_UNDEFINED;
        break;
    case DW_CFA_same_value:
        break;
    case DW_CFA_register:
        rule = (struct unwind_rule){RULE_IN_REGISTER, .source = (unsigned)dwarf_uleb(&operands)};
        break;
    case DW_CFA_expression:
        rule = read_expression(RULE_AT_EXPRESSION, &operands);
        break;
    case DW_CFA_val_expression:
        rule = read_expression(RULE_IS_EXPRESSION, &operands);
        break;
    default:
        return false;
    }
    set_rule(state, number, rule);
    *code = operands;
    return true;
}

static bool define_cfa(struct interpreter *state, unsigned instruction, struct dwarf_cursor *code)
{
    struct unwind_rule *cfa = &state->rules->cfa;
    if (instruction == DW_CFA_def_cfa_expression) {
        cfa->kind = RULE_IS_EXPRESSION;
        cfa->expression = read_expression(cfa->kind, code).expression;
        return true;
    }
    bool has_register =
        instruction == DW_CFA_def_cfa || instruction == DW_CFA_def_cfa_sf || instruction == DW_CFA_def_cfa_register;
    if (has_register) {
        cfa->kind = RULE_IN_REGISTER;
        cfa->source = (unsigned)dwarf_uleb(code);
    }
    if (instruction == DW_CFA_def_cfa || instruction == DW_CFA_def_cfa_offset)
        cfa->offset = (int64_t)dwarf_uleb(code);
    else if (instruction == DW_CFA_def_cfa_sf || instruction == DW_CFA_def_cfa_offset_sf)
        cfa->offset = read_offset(state, code, true);
    else
        return has_register;
    return true;
}

static bool move_on(struct interpreter *state, unsigned instruction, struct dwarf_cursor *code)
{
    switch (instruction) {
    case DW_CFA_nop:
    case DW_CFA_GNU_window_save: /* on aarch64, the return address is now signed or now plain */
        return true;
    case DW_CFA_GNU_args_size:
        dwarf_uleb(code);
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        state->place += dwarf_unsigned(code, 1U << (instruction - DW_CFA_advance_loc1)) * state->code_factor;
        return true;
    case DW_CFA_remember_state:
        if (state->remembered_count == REMEMBERED_STATES)
            return false;
        state->remembered[state->remembered_count++] = *state->rules;
        return true;
    case DW_CFA_restore_state:
        if (state->remembered_count == 0)
            return false;
        *state->rules = state->remembered[--state->remembered_count];
        return true;
    default:
        return false;
    }
}

static bool interpret(struct interpreter *state, struct dwarf_cursor code)
{
    while (dwarf_has_more(&code) && state->place <= state->wanted) {
        unsigned instruction = (unsigned)dwarf_unsigned(&code, 1), operand = instruction & LOW_BITS;
        if (instruction - operand == DW_CFA_advance_loc)
            state->place += operand * state->code_factor;
        else if (instruction - operand == DW_CFA_offset)
            set_rule(state, operand, (struct unwind_rule){RULE_AT_OFFSET, .offset = read_offset(state, &code, false)});
        else if (instruction - operand == DW_CFA_restore)
            restore_rule(state, operand);
        else if (!define_cfa(state, instruction, &code) && !move_on(state, instruction, &code) &&
                 !define_register(state, instruction, &code))
            return false;
    }
    return !code.has_overrun;
}

bool unwind_rules_find(const struct object *object, uintptr_t address, struct unwind_rules *rules)
{
    struct unwind_entry entry;
    if (!object_find_unwind_entry(object, address, &entry) || address >= entry.end)
        return false;
    *rules = (struct unwind_rules){.function = entry.start};
    /* Not all zeroed, since the remembered states are large. */
    struct interpreter state;
    state.place = entry.start;
    state.wanted = address;
    state.rules = rules;
    state.initial = *rules;
    state.remembered_count = 0;

    struct dwarf_cursor fde = entry_at(object, entry.fde);
    uintptr_t pointer_to_cie = (uintptr_t)fde.next;
    struct dwarf_cursor cie = entry_at(object, pointer_to_cie - dwarf_unsigned(&fde, 4));
    if (!read_common_entry(&state, &cie) || !interpret(&state, cie))
        return false;
    state.initial = *rules;
    dwarf_take(&fde, 2 * sizeof(uint32_t));
    dwarf_take(&fde, dwarf_uleb(&fde));
    return interpret(&state, fde) && rules->cfa.kind != RULE_UNCHANGED;
}
