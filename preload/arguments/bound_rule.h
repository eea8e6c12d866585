/* A rule as it applies to one function: all that is the same in every call is worked out, and the rest is a list of
 * instructions. */
#ifndef LIBPROF_BOUND_RULE_H
#define LIBPROF_BOUND_RULE_H

#include "report/settings/compiled_rule.h"

/* Operands of arithmetic are of the first two kinds, so a result's kind is the OR of theirs. */
enum { VALUE_NUMBER, VALUE_UNKNOWN, VALUE_LITERAL, VALUE_STRING, VALUE_TENSORS };

struct amount {
    uint64_t number;
    enum value_type type;
};

struct value {
    int64_t number; /* or the literal's index, or an address; zero if it is unknown */
    int32_t kind;
    int32_t length; /* of what is at that address */
};

/* The index of an earlier instruction, for its result; or if negative, that of a constant before the first. */
typedef int16_t rule_operand;

/* Each step of a rule makes at most one, and one more if it is a choice of pick(). */
enum { RULE_MAX_INSTRUCTIONS = 2 * RULE_MAX_STEPS, RULE_MAX_NUMBERS = 6 };

/* OP_ARGUMENT reads the argument `index`, and keeps the sign and the bits below its `unused_bits` highest. OP_PICK
 * gives `b` if `a` is `index`, and else `c`. The others are as in a rule, on `a` and `b`. */
struct instruction {
    uint8_t operation; /* enum operation */
    uint8_t index, unused_bits;
    rule_operand a, b, c;
};

struct rule_key {
    const char *name;
    rule_operand value;
};

struct rule_amount {
    rule_operand value; /* a constant zero if the rule gives none */
    enum value_type type;
};

/* An argument, or the integer at an argument plus `offset`. */
struct rule_input {
    uint8_t argument, unused_bits;
    bool is_pointer;
    rule_operand instruction; /* whose result it is */
    uint64_t offset;
};

/* All that a rule can ask about the function. */
struct rule_subject {
    uint32_t matched_globs;
    bool hides_arguments; /* the compiler made this copy of the function, with parameters of its own choosing */
};

struct bound_rule {
    const struct instruction *instructions, *instructions_end;
    const struct value *constants_end;
    const struct rule_key *keys;
    unsigned key_count;
    bool has_amounts, has_precision_of_call;
    bool has_few_inputs; /* those below decide all that the rule makes of a call */
    unsigned input_count;
    struct rule_input inputs[RULE_MAX_NUMBERS];
    rule_operand precision;
    struct rule_amount flops, bytes;
    const struct rule *rule;
    struct rule_subject subject;
    const char *row_name;         /* or NULL */
    enum precision row_precision; /* if it holds for all calls */
    struct bound_rule *next;
};

/* Isolated. Functions that are alike to `rule` share one. Returns NULL without memory. */
const struct bound_rule *bound_rule_find_or_add(struct rule *rule, struct rule_subject subject);

/* Whether it follows a pointer, or takes an argument from the stack. */
bool bound_rule_may_read_memory(const struct rule *rule);

/* Isolated, before the rule itself is freed. */
void bound_rule_free_all(struct rule *rule);

#endif
