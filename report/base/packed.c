/* A record is a mask of the numbers that are not zero, and then those. Each is in LEB128. */
#include "report/base/packed.h"

#include <string.h>

enum { MOST_BYTES_OF_NUMBER = 10, MORE_FOLLOWS = 0x80 };

static unsigned char *put_number(unsigned char *next, uint64_t number)
{
    for (; number >= MORE_FOLLOWS; number >>= 7)
        *next++ = (unsigned char)(number | MORE_FOLLOWS);
    *next = (unsigned char)number;
    return next + 1;
}

static uint64_t take_number(const unsigned char **next)
{
    uint64_t number = 0;
    for (unsigned shift = 0, byte = MORE_FOLLOWS; byte & MORE_FOLLOWS; shift += 7) {
        byte = *(*next)++;
        number |= (uint64_t)(byte & (MORE_FOLLOWS - 1)) << shift;
    }
    return number;
}

bool packed_append(packed_records *records, const uint64_t *numbers, size_t count)
{
    size_t needed = records->count + (count + 1) * MOST_BYTES_OF_NUMBER;
    if (needed > records->capacity && !ARRAY_RESERVE(records, needed + records->count / 2))
        return false;
    uint64_t mask = 0;
    for (size_t i = 0; i < count; i++)
        mask |= (uint64_t)(numbers[i] != 0) << i;
    unsigned char *next = put_number(records->items + records->count, mask);
    for (; mask; mask &= mask - 1)
        next = put_number(next, numbers[__builtin_ctzll(mask)]);
    records->count = (size_t)(next - records->items);
    return true;
}

size_t packed_read(const packed_records *records, size_t offset, uint64_t *numbers, size_t count)
{
    const unsigned char *next = records->items + offset;
    memset(numbers, 0, count * sizeof *numbers);
    for (uint64_t mask = take_number(&next); mask; mask &= mask - 1)
        numbers[__builtin_ctzll(mask)] = take_number(&next);
    return (size_t)(next - records->items);
}
