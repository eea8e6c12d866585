#include "preload/arguments/evaluate.h"

#include "preload/arguments/tensors.h"

static bool add_string(struct evaluation *evaluation, const struct value *value)
{
    unsigned char *copy = (unsigned char *)evaluation->string;
    int64_t length = 0;
    for (; length < value->length && length < (int64_t)sizeof evaluation->string - 1; length++) {
        if (!peek_byte(&evaluation->peek, (uintptr_t)value->number + (uintptr_t)length, &copy[length]))
            return false;
        if (!copy[length])
            break;
    }
    copy[length] = '\0';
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
        evaluation->is_whole &=
            add_member(evaluation, bound->rule, key->name, evaluate_operand(evaluation, bound, key->value));
    return group_text_end(&evaluation->group);
}

void evaluate_remember_group(struct evaluation *evaluation, const struct bound_rule *bound,
                             const struct libprof_site *row, struct call_group group)
{
    if (!bound->has_plain_keys)
        return;
    struct recent_group *first = evaluate_first_recent(evaluation, bound, row), *place = first;
    while (place < first + RECENT_GROUP_PROBES && place->bound)
        place++;
    if (place == first + RECENT_GROUP_PROBES)
        place = first + evaluation->replacements++ % RECENT_GROUP_PROBES;
    /* A signal handler may jump out of this hook at any point. */
    place->bound = NULL;
    SIGNAL_FENCE();
    place->row = row;
    place->group = group;
    place->unknown_keys = 0;
    for (unsigned i = 0; i < bound->key_count; i++) {
        const struct value *value = evaluate_operand(evaluation, bound, bound->keys[i].value);
        place->unknown_keys |= (uint64_t)(value->kind == VALUE_UNKNOWN) << i;
        place->keys[i] = value->number;
    }
    SIGNAL_FENCE();
    place->bound = bound;
}
