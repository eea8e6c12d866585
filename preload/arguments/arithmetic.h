/* The operations of a rule that need nothing but their operands. Hook code. */
#ifndef LIBPROF_ARITHMETIC_H
#define LIBPROF_ARITHMETIC_H

#include "report/settings/compiled_rule.h"

/* Returns false for an overflow, or an operation that has no value. */
static inline __attribute__((always_inline)) bool arithmetic_calculate(enum operation operation, int64_t a, int64_t b,
                                                                       int64_t *result)
{
    switch (operation) {
    case OP_INT:
    case OP_UINT: {
        unsigned unused_bits = (unsigned)(64 - 8 * (uint64_t)b) % 64;
        uint64_t high = (uint64_t)a << unused_bits;
        *result = operation == OP_INT ? (int64_t)high >> unused_bits : (int64_t)(high >> unused_bits);
        return b >= 1 && b <= 8;
    }
    case OP_NEGATE:
        return !__builtin_sub_overflow(0, a, result);
    case OP_ADD:
        return !__builtin_add_overflow(a, b, result);
    case OP_SUBTRACT:
        return !__builtin_sub_overflow(a, b, result);
    case OP_MULTIPLY:
        return !__builtin_mul_overflow(a, b, result);
    case OP_SHIFT_LEFT:
        return b >= 0 && b < 63 && !__builtin_mul_overflow(a, 1LL << b, result);
    case OP_SHIFT_RIGHT:
        *result = a >> (b & 63);
        return b >= 0 && b < 64;
    case OP_DIVIDE:
    case OP_REMAINDER:
        if (b == 0 || (a == INT64_MIN && b == -1))
            return false;
        *result = operation == OP_DIVIDE ? a / b : a % b;
        return true;
    case OP_POW2:
        if (a < 0 || a > 1LL << 62)
            return false;
        *result = a <= 1 ? a : 1LL << (64 - __builtin_clzll((uint64_t)a - 1));
        return true;
    case OP_MIN:
    case OP_MAX:
        *result = (a < b) == (operation == OP_MIN) ? a : b;
        return true;
    case OP_AND:
    case OP_OR:
        *result = operation == OP_AND ? a & b : a | b;
        return true;
    case OP_EQUAL:
    case OP_UNEQUAL:
        *result = (a == b) == (operation == OP_EQUAL);
        return true;
    case OP_LESS:
    case OP_AT_LEAST:
        *result = (a < b) == (operation == OP_LESS);
        return true;
    default:
        *result = (a > b) == (operation == OP_GREATER);
        return true;
    }
}

#endif
