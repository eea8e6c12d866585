/* One JSON value, scanned into a flat list that is used again for the next. A report has millions of small entries, and
 * making jansson's tree of each takes twenty times as long. Only punctuation, plain ASCII strings and plain integers
 * are scanned here: jansson decodes every other string and number, so the two accept the same texts.
 *
 * Like jansson's functions, those that read an item accept NULL, or an item of another type. */
#ifndef LIBPROF_JSON_ITEMS_H
#define LIBPROF_JSON_ITEMS_H

#include "report/base/hash.h"
#include "report/io/json_values.h"

#include <string.h>

#define ITEMS_INLINE static inline __attribute__((always_inline))

/* How many bytes past the end of a text a scan may read, or write. */
enum { ITEMS_PADDING = 16 };

/* What an array or object holds comes straight after it. */
struct json_item {
    json_type type;
    uint32_t span; /* how many items it takes, with all that it holds */
    union {
        int64_t integer;
        double real;
        const char *text;
        const char *source; /* of an array or object */
    };
    /* Of an object. */
    const struct json_item *last_member;
    uint64_t key_bits; /* item_key_bit() of each member */
    /* Of a member of an object. */
    const struct json_item *previous_member;
    const char *key;
    uint64_t key_start; /* its first 8 bytes, padded with zeros */
};

struct item_list {
    struct json_item *items;
    size_t capacity;
    char *texts; /* room for the strings: as large as the source, and the padding */
};

enum scan_result { SCAN_DONE, SCAN_INVALID, SCAN_NEEDS_MORE_ITEMS };

/* Scans the value at the start of `source`, which ends with a NUL, into the first of the items. They point into
 * `source`. `*stop` is then the value's end, or else the end of the token that is at fault. */
enum scan_result items_scan(const struct item_list *list, const char *source, const char **stop);

static inline bool item_is(const struct json_item *item, json_type type)
{
    return item && item->type == type;
}

static inline const struct json_item *item_first(const struct json_item *holder, json_type type)
{
    return item_is(holder, type) && holder->span > 1 ? holder + 1 : NULL;
}

static inline const struct json_item *item_next(const struct json_item *holder, const struct json_item *item)
{
    return item && item + item->span < holder + holder->span ? item + item->span : NULL;
}

#define ITEM_EACH(element, array) \
    for (const struct json_item *element##_holder = (array), *(element) = item_first(element##_holder, JSON_ARRAY); \
         (element); (element) = item_next(element##_holder, element))

static inline uint64_t item_key_bit(uint64_t key_start)
{
    return 1ULL << hash_number(key_start, 6);
}

/* For a literal key, the compiler works it out. */
ITEMS_INLINE uint64_t item_key_start(const char *key)
{
    uint64_t start = 0;
#pragma GCC unroll 8
    for (unsigned i = 0; i < sizeof start; i++) {
        if (!key[i])
            break;
        start |= (uint64_t)(unsigned char)key[i] << 8 * i;
    }
    return start;
}

ITEMS_INLINE const struct json_item *item_search_back(const struct json_item *member, const char *key,
                                                      uint64_t key_start)
{
    bool is_short = key_start >> 56 == 0;
    for (; member; member = member->previous_member) {
        if (member->key_start == key_start && (is_short || strcmp(member->key, key) == 0))
            break;
    }
    return member;
}

/* The last member with that key, or NULL. */
ITEMS_INLINE const struct json_item *item_member(const struct json_item *object, const char *key)
{
    uint64_t key_start = item_key_start(key);
    if (!item_is(object, JSON_OBJECT) || !(object->key_bits & item_key_bit(key_start)))
        return NULL;
    return item_search_back(object->last_member, key, key_start);
}

/* Gives each key once, in the order of first use, with its last value. `*place` is NULL at first. NULL at the end. */
const struct json_item *item_next_member(const struct json_item *object, const struct json_item **place);

/* NULL unless it is a string. */
static inline const char *item_text(const struct json_item *item)
{
    return item_is(item, JSON_STRING) ? item->text : NULL;
}

/* A member's text; "" if it is missing or of another type. */
ITEMS_INLINE const char *item_string(const struct json_item *object, const char *key)
{
    return item_text(item_member(object, key)) ?: "";
}

/* As values_read_count(). */
static inline bool item_read_count(const struct json_item *item, uint64_t *count)
{
    if (!item_is(item, JSON_INTEGER) || item->integer < 0)
        return item_is(item, JSON_REAL) && values_real_to_count(item->real, count);
    *count = (uint64_t)item->integer;
    return true;
}

/* Reads the first `wanted` elements of an array in that way. */
static inline bool item_read_counts(const struct json_item *array, uint64_t *counts, size_t wanted)
{
    if (!item_is(array, JSON_ARRAY) || array->span <= wanted)
        return false;
    for (size_t i = 0; i < wanted; i++) {
        if (!item_read_count(array + 1 + i, &counts[i]))
            return false;
    }
    return true;
}

/* Returns a new value of jansson's, or NULL unless it is an object. */
json_t *item_to_object(const struct json_item *item);

#endif
