/* Works out a rule's values for one call, and remembers which group they make. Hook code, between frames_enter() and
 * frames_leave(). */
#ifndef LIBPROF_EVALUATE_H
#define LIBPROF_EVALUATE_H

#include "abi.h"
#include "preload/arguments/arithmetic.h"
#include "preload/arguments/bound_rule.h"
#include "preload/arguments/group_text.h"
#include "preload/arguments/peek.h"
#include "preload/process/this_thread.h"
#include "report/base/hash.h"

enum { RECENT_GROUP_BITS = 9, RECENT_GROUP_PROBES = 4 };

struct call_group {
    const struct libprof_site *site;
    struct function_totals *row_totals; /* the thread's, of the row that it is a group of */
};

/* Values never come to mean another group, so an entry goes only to make room. */
struct recent_group {
    const struct bound_rule *bound; /* NULL if it is empty */
    const struct libprof_site *row;
    struct call_group group;
    uint64_t unknown_keys; /* a bit for each */
    int64_t keys[RULE_MAX_PLAIN_KEYS];
};

/* One for each thread's block. It starts as zeros, and most of it is never touched. */
struct evaluation {
    struct amount flops, bytes;
    enum precision precision; /* if it depends on the call */
    bool is_whole;            /* no amount is zero, and no member of the group null, for lack of a value */
    unsigned replacements;
    struct peek peek;
    struct group_text group;
    char string[LIMIT_STRING_ARGUMENT + 5];
    struct value results[RULE_MAX_INSTRUCTIONS];
    struct recent_group recent[(1 << RECENT_GROUP_BITS) + RECENT_GROUP_PROBES - 1];
};

ALWAYS_INLINE const struct value *evaluate_operand(const struct evaluation *evaluation, const struct bound_rule *bound,
                                                   rule_operand operand)
{
    return (operand < 0 ? bound->constants_end : evaluation->results) + operand;
}

ALWAYS_INLINE void evaluate_set_number(struct value *result, bool is_known, int64_t number)
{
    result->number = is_known ? number : 0;
    result->kind = is_known ? VALUE_NUMBER : VALUE_UNKNOWN;
}

ALWAYS_INLINE void evaluate_argument(struct evaluation *evaluation, const struct instruction *instruction,
                                     const uintptr_t *return_slot, struct value *result)
{
    const uintptr_t *place = abi_argument(return_slot, instruction->index);
    int64_t word = 0;
    bool is_known = true;
    /* A function that has no such argument may be at the very end of its stack. */
    if (abi_is_on_stack(instruction->index))
        is_known = peek_integer(&evaluation->peek, (uintptr_t)place, sizeof *place, &word);
    else
        word = (int64_t)*place;
    evaluate_set_number(result, is_known,
                        (int64_t)((uint64_t)word << instruction->unused_bits) >> instruction->unused_bits);
}

ALWAYS_INLINE void evaluate_operation(struct evaluation *evaluation, const struct bound_rule *bound,
                                      const struct instruction *instruction, struct value *result)
{
    enum operation operation = instruction->operation;
    const struct value *a = evaluate_operand(evaluation, bound, instruction->a);
    const struct value *b = evaluate_operand(evaluation, bound, instruction->b);
    int64_t number = 0;
    /* A choice needs only what it chooses to be known. */
    if (operation == OP_PICK && a->kind == VALUE_NUMBER) {
        const struct value *picked =
            a->number == instruction->index ? b : evaluate_operand(evaluation, bound, instruction->c);
        result->number = picked->number;
        result->kind = picked->kind;
        if (UNLIKELY(picked->kind >= VALUE_STRING))
            result->length = picked->length;
    } else if (UNLIKELY(a->kind | b->kind)) {
        evaluate_set_number(result, false, 0);
    } else if (operation == OP_MULTIPLY) {
        bool is_known = arithmetic_calculate(OP_MULTIPLY, a->number, b->number, &number);
        evaluate_set_number(result, is_known, number);
    } else if (operation == OP_INT_AT) {
        bool is_known = (uint64_t)b->number - 1 < sizeof number &&
                        peek_integer(&evaluation->peek, (uintptr_t)a->number, (unsigned)b->number, &number);
        evaluate_set_number(result, is_known, number);
    } else if (operation == OP_STRING || operation == OP_TENSORS) {
        result->number = a->number;
        result->kind = operation == OP_STRING ? VALUE_STRING : VALUE_TENSORS;
        result->length = b->number < 0 ? -1 : b->number > INT32_MAX ? INT32_MAX : (int32_t)b->number;
    } else {
        bool is_known = arithmetic_calculate(operation, a->number, b->number, &number);
        evaluate_set_number(result, is_known, number);
    }
}

ALWAYS_INLINE struct amount evaluate_amount(struct evaluation *evaluation, const struct bound_rule *bound,
                                            const struct rule_amount *amount)
{
    const struct value *value = evaluate_operand(evaluation, bound, amount->value);
    if (LIKELY(value->kind == VALUE_NUMBER && value->number >= 0))
        return (struct amount){(uint64_t)value->number, amount->type};
    evaluation->is_whole = false;
    return (struct amount){0, TYPE_NUMBER};
}

/* The first step, for a call that is entering the gate on the thread `tid`. Sets `precision`; and if the rule has
 * amounts, `flops` and `bytes`. `is_whole` is settled once the call's group has been found. */
ALWAYS_INLINE void evaluate_call(struct evaluation *evaluation, const struct bound_rule *bound,
                                 const uintptr_t *return_slot, int tid)
{
    peek_begin(&evaluation->peek, tid, (uintptr_t)return_slot);
    struct value *result = evaluation->results;
    for (const struct instruction *next = bound->instructions; next < bound->instructions_end; next++, result++) {
        if (next->operation == OP_ARGUMENT)
            evaluate_argument(evaluation, next, return_slot, result);
        else
            evaluate_operation(evaluation, bound, next, result);
    }
    evaluation->is_whole = true;
    if (bound->has_amounts) {
        evaluation->flops = evaluate_amount(evaluation, bound, &bound->flops);
        evaluation->bytes = evaluate_amount(evaluation, bound, &bound->bytes);
    }
    evaluation->precision = PRECISION_NONE;
    if (UNLIKELY(bound->has_precision_of_call)) {
        const struct value *text = evaluate_operand(evaluation, bound, bound->precision);
        evaluation->precision = text->kind == VALUE_LITERAL ? bound->rule->precisions[text->number] : PRECISION_NONE;
    }
}

ALWAYS_INLINE struct recent_group *evaluate_first_recent(struct evaluation *evaluation, const struct bound_rule *bound,
                                                         const struct libprof_site *row)
{
    uint64_t hash = (uintptr_t)row;
    for (unsigned i = 0; i < bound->key_count; i++)
        hash = hash * HASH_MULTIPLIER + (uint64_t)evaluate_operand(evaluation, bound, bound->keys[i].value)->number;
    return &evaluation->recent[hash_number(hash, RECENT_GROUP_BITS)];
}

ALWAYS_INLINE bool evaluate_has_keys_of(const struct evaluation *evaluation, const struct bound_rule *bound,
                                        const struct recent_group *recent)
{
    for (unsigned i = 0; i < bound->key_count; i++) {
        const struct value *value = evaluate_operand(evaluation, bound, bound->keys[i].value);
        if (value->number != recent->keys[i] || (value->kind == VALUE_UNKNOWN) != (recent->unknown_keys >> i & 1))
            return false;
    }
    return true;
}

/* The second. Returns the group that evaluate_remember_group() was given for these values and this row; or NULL. */
ALWAYS_INLINE const struct call_group *
evaluate_find_group(struct evaluation *evaluation, const struct bound_rule *bound, const struct libprof_site *row)
{
    if (UNLIKELY(!bound->has_plain_keys))
        return NULL;
    const struct recent_group *first = evaluate_first_recent(evaluation, bound, row);
    for (const struct recent_group *recent = first; recent < first + RECENT_GROUP_PROBES; recent++) {
        if (LIKELY(recent->bound == bound && recent->row == row && evaluate_has_keys_of(evaluation, bound, recent))) {
            if (UNLIKELY(recent->unknown_keys))
                evaluation->is_whole = false;
            return &recent->group;
        }
    }
    return NULL;
}

/* The third, if the second found nothing: the text that names the group, valid until the next call. */
const char *evaluate_group_text(struct evaluation *evaluation, const struct bound_rule *bound);

void evaluate_remember_group(struct evaluation *evaluation, const struct bound_rule *bound,
                             const struct libprof_site *row, struct call_group group);

#endif
