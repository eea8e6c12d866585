#include "report/base/array.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

void *memory_alloc_array(size_t count, size_t item_size)
{
    size_t size;
    /* A size that cannot be had is counted among the failures like any other. */
    return memory_alloc(__builtin_mul_overflow(count, item_size, &size) ? PTRDIFF_MAX : size);
}

char *memory_copy_prefix(const char *text, size_t length)
{
    char *copy = memory_alloc(length + 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

char *memory_copy_text(const char *text)
{
    return memory_copy_prefix(text, strlen(text));
}

char *memory_format(const char *format, ...)
{
    char start[256];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(start, sizeof start, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? NULL : memory_alloc((size_t)length + 1);
    if (text && (size_t)length < sizeof start)
        return memcpy(text, start, (size_t)length);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    return text;
}

/* The command has its own, since realloc moves a large block without copying it. */
__attribute__((weak)) bool memory_enlarge(void *block_pointer, size_t used, size_t size)
{
    void *old, *larger = memory_alloc(size);
    if (!larger)
        return false;
    memcpy(&old, block_pointer, sizeof old);
    if (used)
        memcpy(larger, old, used);
    memcpy(block_pointer, &larger, sizeof larger);
    memory_free(old);
    return true;
}

bool array_reserve(void *items_pointer, size_t count, size_t *capacity, size_t item_size, size_t wanted)
{
    if (wanted <= *capacity)
        return true;
    size_t size;
    if (!memory_enlarge(items_pointer, count * item_size,
                        __builtin_mul_overflow(wanted, item_size, &size) ? SIZE_MAX : size))
        return false;
    *capacity = wanted;
    return true;
}

bool memory_grow(void *items_pointer, size_t count, size_t *capacity, size_t item_size)
{
    if (count >= *capacity && !array_reserve(items_pointer, count, capacity, item_size, *capacity ? *capacity * 2 : 4))
        return false;
    char *items;
    memcpy(&items, items_pointer, sizeof items);
    memset(items + count * item_size, 0, item_size);
    return true;
}
