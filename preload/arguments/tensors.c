#include "preload/arguments/tensors.h"

/* The stable layouts of tvm/ffi/c_api.h and dlpack.h. */
enum {
    ANY_SIZE = 16,
    ANY_VALUE = 8,
    TYPE_TENSOR_POINTER = 7,
    TYPE_TENSOR_OBJECT = 70,
    OBJECT_HEADER_SIZE = 24,
    TENSOR_RANK = 16,
    TENSOR_TYPE = 20,
    TENSOR_SHAPE = 24,
    DLPACK_BOOL = 6,
};

enum { MAX_ARGUMENTS = 256, MAX_RANK = 64 };

static void add_element_type(struct group_text *text, uint32_t type)
{
    static const char *const names[] = {"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
    unsigned code = type & 0xFF, bits = type >> 8 & 0xFF, lanes = type >> 16;
    /* The later codes are all narrow floats. */
    group_text_add(text, code <= DLPACK_BOOL ? names[code] : "float");
    if (code != DLPACK_BOOL)
        group_text_add_number(text, bits);
    if (lanes > 1) {
        group_text_add_byte(text, 'x');
        group_text_add_number(text, lanes);
    }
}

static bool add_tensor(struct group_text *text, struct peek *peek, uintptr_t tensor)
{
    int64_t rank, type, shape, extent;
    if (!peek_integer(peek, tensor + TENSOR_RANK, 4, &rank) || !peek_integer(peek, tensor + TENSOR_TYPE, 4, &type) ||
        !peek_integer(peek, tensor + TENSOR_SHAPE, 8, &shape) || rank < 0 || rank > MAX_RANK)
        return false;
    add_element_type(text, (uint32_t)type);
    group_text_add_byte(text, '[');
    for (int64_t i = 0; i < rank; i++) {
        if (!peek_integer(peek, (uintptr_t)shape + (uintptr_t)i * 8, 8, &extent))
            return false;
        group_text_add(text, i ? ", " : "");
        group_text_add_number(text, extent);
    }
    group_text_add_byte(text, ']');
    return true;
}

bool tensors_describe(struct group_text *text, struct peek *peek, uintptr_t arguments, int64_t count)
{
    const char *separator = "";
    if (count < 0 || count > MAX_ARGUMENTS)
        return false;
    group_text_add_byte(text, '"');
    for (; count > 0; count--, arguments += ANY_SIZE) {
        int64_t type, value;
        if (!peek_integer(peek, arguments, 4, &type) || !peek_integer(peek, arguments + ANY_VALUE, 8, &value))
            return false;
        if (type != TYPE_TENSOR_POINTER && type != TYPE_TENSOR_OBJECT)
            continue;
        group_text_add(text, separator);
        separator = ", ";
        if (!add_tensor(text, peek, (uintptr_t)value + (type == TYPE_TENSOR_OBJECT ? OBJECT_HEADER_SIZE : 0)))
            return false;
    }
    group_text_add_byte(text, '"');
    return true;
}
