/* What follows a pattern in braces, `{m=int(arg4), flops=2*m}`, once it is compiled. */
#ifndef LIBPROF_COMPILED_RULE_H
#define LIBPROF_COMPILED_RULE_H

#include "report/base/list.h"
#include "report/format/recording_limits.h"
#include "report/format/row_traits.h"

#include <stdint.h>

enum { RULE_ERROR_SIZE = 256, RULE_MAX_GLOBS = 32, RULE_MAX_DEPTH = 64, RULE_MAX_STEPS = 1024 };

enum operation {
    OP_NUMBER,
    OP_TEXT,
    OP_UNKNOWN,
    OP_ARGUMENT,
    OP_VARIABLE,
    OP_MATCHES,
    OP_CHOOSE,
    OP_PICK,
    OP_INT,
    OP_UINT,
    OP_INT_AT,
    OP_LONG_AT,
    OP_STRING,
    OP_TENSORS,
    OP_POW2,
    OP_MIN,
    OP_MAX,
    OP_NEGATE,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_REMAINDER,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_AND,
    OP_OR,
    OP_EQUAL,
    OP_UNEQUAL,
    OP_LESS,
    OP_AT_MOST,
    OP_GREATER,
    OP_AT_LEAST,
};

/* Replaces the top `operands` values of a stack with one. */
struct step {
    enum operation operation;
    unsigned operands;
    int64_t number; /* the constant; or the index of the argument, definition, text or glob */
};

/* An amount that depends on the call's result is worked out for a result of 1, and multiplied at the return. */
enum value_type { TYPE_NUMBER, TYPE_TEXT, TYPE_PER_LONG_RESULT, TYPE_PER_INT_RESULT, TYPE_ANY };

enum role { ROLE_KEY, ROLE_HELPER, ROLE_FLOPS, ROLE_BYTES, ROLE_NAME, ROLE_PRECISION };

struct definition {
    char *name;
    enum role role;
    enum value_type type;
    bool depends_on_call;
    size_t first_step, end_step;
};

struct rule {
    ARRAY_OF(struct step) steps;
    ARRAY_OF(struct definition) definitions;
    string_list texts, globs;
    enum precision *precisions;  /* what each text means as one */
    bool examines_calls;         /* it does more than to name the row */
    struct bound_rule *bindings; /* the library's, which frees them */
};

#endif
