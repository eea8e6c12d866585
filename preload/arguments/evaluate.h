/* Works out a rule's values for one call, and remembers which group they make. Hook code, between frames_enter() and
 * frames_leave(). */
#ifndef LIBPROF_EVALUATE_H
#define LIBPROF_EVALUATE_H

#include "abi.h"
#include "preload/arguments/group_text.h"
#include "preload/arguments/peek.h"
#include "preload/arguments/recent_groups.h"

/* One for each thread's block. It starts as zeros, and most of it is never touched. */
struct evaluation {
    struct amount flops, bytes;
    enum precision precision; /* if it depends on the call */
    bool is_whole;            /* no amount is zero, and no member of the group null, for lack of a value */
    struct peek peek;
    struct steady_memory steady;
    struct group_text group;
    char string[LIMIT_STRING_ARGUMENT + 5];
    struct value results[RULE_MAX_INSTRUCTIONS];
    struct recent_groups recent;
};

/* Reads an integer that lies within one aligned word. */
ALWAYS_INLINE bool evaluate_peek_quickly(const struct steady_memory *steady, const uintptr_t *return_slot,
                                         uintptr_t address, unsigned unused_bits, uint64_t *bits)
{
    unsigned bits_before = address % sizeof *bits * 8;
    if (UNLIKELY(bits_before > unused_bits || !peek_word_quickly(steady, return_slot, address & -sizeof *bits, bits)))
        return false;
    *bits >>= bits_before;
    return true;
}

ALWAYS_INLINE bool evaluate_input(const struct steady_memory *steady, const struct rule_input *input,
                                  const uintptr_t *return_slot, int64_t *number)
{
    uint64_t bits;
    const uintptr_t *place = abi_argument(return_slot, input->argument);
    if (!abi_is_on_stack(input->argument))
        bits = *place;
    else if (UNLIKELY(!peek_word_quickly(steady, return_slot, (uintptr_t)place, &bits)))
        return false;
    if (input->is_pointer &&
        !evaluate_peek_quickly(steady, return_slot, bits + input->offset, input->unused_bits, &bits))
        return false;
    *number = (int64_t)(bits << input->unused_bits) >> input->unused_bits;
    return true;
}

/* What the rule made of an earlier call of `row` with the inputs of the one that is entering the gate; or NULL, and
 * then the steps below are needed. It calls nothing. */
ALWAYS_INLINE struct call_outcome *evaluate_recall(struct evaluation *evaluation, const struct bound_rule *bound,
                                                   const struct libprof_site *row, const uintptr_t *return_slot)
{
    struct recent_key key;
    key.meaning = bound->inputs;
    key.row = row;
    unsigned count = bound->input_count;
    for (unsigned i = 0; i < count; i++) {
        if (UNLIKELY(!evaluate_input(&evaluation->steady, &bound->inputs[i], return_slot, &key.numbers[i])))
            return NULL;
    }
    return recent_groups_find(&evaluation->recent, &key, count);
}

/* The first step, for a call that is entering the gate on `thread`. Sets `precision`, `flops` and `bytes`. `is_whole`
 * is settled once the call's group has been found. */
void evaluate_call(struct evaluation *evaluation, const struct bound_rule *bound, const uintptr_t *return_slot,
                   const struct capture_thread *thread);

/* The second. Returns false unless evaluate_remember_group() was given a group for these keys and this row. */
bool evaluate_find_group(struct evaluation *evaluation, const struct bound_rule *bound, const struct libprof_site *row,
                         struct call_group *group);

/* If that found nothing: the text that names the group, valid until the next call. */
const char *evaluate_group_text(struct evaluation *evaluation, const struct bound_rule *bound);
void evaluate_remember_group(struct evaluation *evaluation, const struct bound_rule *bound,
                             const struct libprof_site *row, struct call_group group);

/* The last, for evaluate_recall(). `row` is the one from before any choice of precision. */
void evaluate_remember_outcome(struct evaluation *evaluation, const struct bound_rule *bound,
                               const struct libprof_site *row, struct call_group group);

#endif
