#include "preload/arguments/evaluate.h"

#include "preload/arguments/arithmetic.h"
#include "preload/arguments/tensors.h"

static const struct value *value_of(const struct evaluation *evaluation, const struct bound_rule *bound,
                                    rule_operand operand)
{
    return (operand < 0 ? bound->constants_end : evaluation->results) + operand;
}

static void set_number(struct value *result, bool is_known, int64_t number)
{
    result->number = is_known ? number : 0;
    result->kind = is_known ? VALUE_NUMBER : VALUE_UNKNOWN;
}

static void read_argument(struct evaluation *evaluation, const struct instruction *instruction,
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
    set_number(result, is_known, (int64_t)((uint64_t)word << instruction->unused_bits) >> instruction->unused_bits);
}

static void operate(struct evaluation *evaluation, const struct bound_rule *bound,
                    const struct instruction *instruction, struct value *result)
{
    enum operation operation = instruction->operation;
    const struct value *a = value_of(evaluation, bound, instruction->a);
    const struct value *b = value_of(evaluation, bound, instruction->b);
    int64_t number = 0;
    /* A choice needs only what it chooses to be known. */
    if (operation == OP_PICK && a->kind == VALUE_NUMBER) {
        const struct value *picked = a->number == instruction->index ? b : value_of(evaluation, bound, instruction->c);
        result->number = picked->number;
        result->kind = picked->kind;
        if (UNLIKELY(picked->kind >= VALUE_STRING))
            result->length = picked->length;
    } else if (UNLIKELY(a->kind | b->kind)) {
        set_number(result, false, 0);
    } else if (operation == OP_INT_AT) {
        bool is_known = (uint64_t)b->number - 1 < sizeof number &&
                        peek_integer(&evaluation->peek, (uintptr_t)a->number, (unsigned)b->number, &number);
        set_number(result, is_known, number);
    } else if (operation == OP_STRING || operation == OP_TENSORS) {
        result->number = a->number;
        result->kind = operation == OP_STRING ? VALUE_STRING : VALUE_TENSORS;
        result->length = b->number < 0 ? -1 : b->number > INT32_MAX ? INT32_MAX : (int32_t)b->number;
    } else {
        bool is_known = arithmetic_calculate(operation, a->number, b->number, &number);
        set_number(result, is_known, number);
    }
}

static struct amount amount_of(struct evaluation *evaluation, const struct bound_rule *bound,
                               const struct rule_amount *amount)
{
    const struct value *value = value_of(evaluation, bound, amount->value);
    if (LIKELY(value->kind == VALUE_NUMBER && value->number >= 0))
        return (struct amount){(uint64_t)value->number, amount->type};
    evaluation->is_whole = false;
    return (struct amount){0, TYPE_NUMBER};
}

void evaluate_call(struct evaluation *evaluation, const struct bound_rule *bound, const uintptr_t *return_slot,
                   const struct capture_thread *thread)
{
    peek_begin(&evaluation->peek, thread, return_slot, &evaluation->steady);
    struct value *result = evaluation->results;
    for (const struct instruction *next = bound->instructions; next < bound->instructions_end; next++, result++) {
        if (next->operation == OP_ARGUMENT)
            read_argument(evaluation, next, return_slot, result);
        else
            operate(evaluation, bound, next, result);
    }
    evaluation->is_whole = true;
    evaluation->flops = amount_of(evaluation, bound, &bound->flops);
    evaluation->bytes = amount_of(evaluation, bound, &bound->bytes);
    evaluation->precision = PRECISION_NONE;
    if (UNLIKELY(bound->has_precision_of_call)) {
        const struct value *text = value_of(evaluation, bound, bound->precision);
        evaluation->precision = text->kind == VALUE_LITERAL ? bound->rule->precisions[text->number] : PRECISION_NONE;
    }
}

static bool add_string(struct evaluation *evaluation, const struct value *value)
{
    size_t length = value->length < 0 ? 0 : (size_t)value->length, most = sizeof evaluation->string - 1;
    if (!peek_string(&evaluation->peek, (uintptr_t)value->number, length < most ? length : most, evaluation->string))
        return false;
    group_text_add_string(&evaluation->group, evaluation->string);
    return true;
}

static bool add_member(struct evaluation *evaluation, const struct rule *rule, const char *key,
                       const struct value *value)
{
    struct group_text *group = &evaluation->group;
    /* A name in a rule needs no escapes. */
    group_text_add(group, group->length > 1 ? ",\"" : "\"");
    group_text_add(group, key);
    group_text_add(group, "\":");
    size_t start = group->length;
    bool is_known = value->kind != VALUE_UNKNOWN;
    if (value->kind == VALUE_NUMBER)
        group_text_add_number(group, value->number);
    else if (value->kind == VALUE_LITERAL)
        group_text_add_string(group, rule->texts.items[value->number]);
    else if (value->kind == VALUE_STRING)
        is_known = add_string(evaluation, value);
    else if (value->kind == VALUE_TENSORS)
        is_known = tensors_describe(group, &evaluation->peek, (uintptr_t)value->number, value->length);
    if (!is_known) {
        group->length = start;
        group_text_add(group, "null");
    }
    /* A null pointer is a value that many functions take for a string. */
    return is_known || (value->kind == VALUE_STRING && value->number == 0);
}

const char *evaluate_group_text(struct evaluation *evaluation, const struct bound_rule *bound)
{
    group_text_begin(&evaluation->group);
    for (const struct rule_key *key = bound->keys; key < bound->keys + bound->key_count; key++)
        evaluation->is_whole &= add_member(evaluation, bound->rule, key->name, value_of(evaluation, bound, key->value));
    return group_text_end(&evaluation->group);
}

/* Returns false unless the keys' numbers alone tell the group. */
static bool take_keys(const struct evaluation *evaluation, const struct bound_rule *bound,
                      const struct libprof_site *row, struct recent_key *key)
{
    if (bound->key_count > RULE_MAX_NUMBERS)
        return false;
    key->meaning = &bound->keys;
    key->row = row;
    for (unsigned i = 0; i < bound->key_count; i++) {
        const struct value *value = value_of(evaluation, bound, bound->keys[i].value);
        if (value->kind != VALUE_NUMBER && value->kind != VALUE_LITERAL)
            return false;
        key->numbers[i] = value->number;
    }
    return true;
}

bool evaluate_find_group(struct evaluation *evaluation, const struct bound_rule *bound, const struct libprof_site *row,
                         struct call_group *group)
{
    struct recent_key key;
    const struct call_outcome *recent = take_keys(evaluation, bound, row, &key)
                                            ? recent_groups_find(&evaluation->recent, &key, bound->key_count)
                                            : NULL;
    if (recent)
        *group = recent->group;
    return recent != NULL;
}

void evaluate_remember_group(struct evaluation *evaluation, const struct bound_rule *bound,
                             const struct libprof_site *row, struct call_group group)
{
    struct recent_key key;
    if (take_keys(evaluation, bound, row, &key))
        recent_groups_add(&evaluation->recent, &key, bound->key_count, &(struct call_outcome){.group = group});
}

void evaluate_remember_outcome(struct evaluation *evaluation, const struct bound_rule *bound,
                               const struct libprof_site *row, struct call_group group)
{
    if (!bound->has_few_inputs || !evaluation->is_whole)
        return;
    struct recent_key key = {bound->inputs, row, {0}};
    for (unsigned i = 0; i < bound->input_count; i++) {
        const struct value *value = &evaluation->results[bound->inputs[i].instruction];
        if (value->kind != VALUE_NUMBER)
            return;
        key.numbers[i] = value->number;
    }
    if (!recent_groups_find(&evaluation->recent, &key, bound->input_count))
        recent_groups_add(&evaluation->recent, &key, bound->input_count,
                          &(struct call_outcome){group, evaluation->flops.number, evaluation->bytes.number, NULL});
}
