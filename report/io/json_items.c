#include "report/io/json_items.h"

/* Nesting is limited to JSON_PARSER_MAX_DEPTH, as in jansson. NOLINTBEGIN(misc-no-recursion) */

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "strings are scanned a word at a time");

#define EACH_BYTE(byte) (0x0101010101010101ULL * (byte))

enum { MOST_PLAIN_DIGITS = 18 };

struct scanner {
    struct json_item *next_item, *items_end;
    char *next_text;
    const char *fault;
    bool is_full;
};

/* Each scan_ function returns the end of what it scanned, or this. */
static const char *fail_at(struct scanner *scanner, const char *place)
{
    scanner->fault = place;
    return NULL;
}

ITEMS_INLINE const char *skip_space(const char *next)
{
    next += *next == ' ';
    while ((unsigned char)*next <= ' ' && (*next == ' ' || *next == '\n' || *next == '\t' || *next == '\r'))
        next++;
    return next;
}

ITEMS_INLINE bool is_digit(char letter)
{
    return (unsigned char)(letter - '0') < 10;
}

static const char *scan_other_number(struct scanner *scanner, const char *start, struct json_item *item)
{
    size_t length = strspn(start, "0123456789+-.eE");
    json_t *value = json_loadb(start, length, JSON_DECODE_ANY, NULL);
    if (!value)
        return fail_at(scanner, start + length);
    item->type = json_typeof(value);
    if (json_is_real(value))
        item->real = json_real_value(value);
    else
        item->integer = json_integer_value(value);
    json_decref(value);
    return start + length;
}

ITEMS_INLINE const char *scan_number(struct scanner *scanner, const char *start, struct json_item *item)
{
    const char *next = start;
    uint64_t value = 0;
    do
        value = value * 10 + (uint64_t)(*next++ - '0');
    while (is_digit(*next));
    if (*next == '.' || (*next | 0x20) == 'e' || next - start > (*start == '0' ? 1 : MOST_PLAIN_DIGITS))
        return scan_other_number(scanner, start, item);
    item->type = JSON_INTEGER;
    item->integer = (int64_t)value;
    return next;
}

static const char *scan_other_string(struct scanner *scanner, const char *quote, uint64_t *key_start)
{
    const char *end = quote + 1;
    while (*end && *end != '"')
        end += *end == '\\' && end[1] ? 2 : 1;
    json_t *value = *end ? json_loadb(quote, (size_t)(end + 1 - quote), JSON_DECODE_ANY, NULL) : NULL;
    if (!value)
        return fail_at(scanner, end);
    *key_start = item_key_start(json_string_value(value));
    scanner->next_text = stpcpy(scanner->next_text, json_string_value(value)) + 1;
    json_decref(value);
    return end + 1;
}

/* The lowest bit that is set is in the first byte that is a quote, a backslash, a control character or not ASCII. */
ITEMS_INLINE uint64_t find_special_bytes(uint64_t word)
{
    uint64_t quotes = (word ^ EACH_BYTE('"')) - EACH_BYTE(1), backslashes = (word ^ EACH_BYTE('\\')) - EACH_BYTE(1);
    return (quotes | backslashes | (word - EACH_BYTE(' ')) | word) & EACH_BYTE(0x80);
}

/* Copies it to the next of the texts. */
ITEMS_INLINE const char *scan_string(struct scanner *scanner, const char *quote, uint64_t *key_start)
{
    const char *source = quote + 1;
    char *copy = scanner->next_text;
    uint64_t word, special;
    size_t length = 0;
    for (;; length += sizeof word) {
        memcpy(&word, source + length, sizeof word);
        memcpy(copy + length, &word, sizeof word);
        if ((special = find_special_bytes(word)))
            break;
    }
    length += (size_t)__builtin_ctzll(special) / 8;
    if (source[length] != '"')
        return scan_other_string(scanner, quote, key_start);
    copy[length] = '\0';
    scanner->next_text = copy + length + 1;
    memcpy(&word, source, sizeof word);
    *key_start = length < sizeof word ? word & ((1ULL << 8 * length) - 1) : word;
    return source + length + 1;
}

ITEMS_INLINE const char *scan_word(struct scanner *scanner, const char *start, const char *word, struct json_item *item,
                                   json_type type)
{
    item->type = type;
    return memcmp(start, word, strlen(word)) == 0 ? start + strlen(word) : fail_at(scanner, start);
}

/* Most of a report is pairs of integers, as in histograms. NULL, with no item taken, for anything else. */
ITEMS_INLINE const char *scan_pair(struct scanner *scanner, const char *start, struct json_item *array)
{
    struct json_item *items = array + 1;
    const char *next = start + 1;
    if (scanner->items_end - items < 2 || !is_digit(*next) || !(next = scan_number(scanner, next, &items[0])) ||
        *next != ',')
        return NULL;
    next += 1 + (next[1] == ' ');
    if (!is_digit(*next) || !(next = scan_number(scanner, next, &items[1])) || *next != ']')
        return NULL;
    array->type = JSON_ARRAY;
    array->source = start;
    array->span = 3;
    items[0].span = items[1].span = 1;
    scanner->next_item = items + 2;
    return next + 1;
}

static const char *scan_array(struct scanner *scanner, const char *start, struct json_item *array, unsigned depth);
static const char *scan_object(struct scanner *scanner, const char *start, struct json_item *object, unsigned depth);

ITEMS_INLINE const char *scan_value(struct scanner *scanner, const char *start, unsigned depth)
{
    if (scanner->next_item == scanner->items_end || depth > JSON_PARSER_MAX_DEPTH) {
        scanner->is_full = depth <= JSON_PARSER_MAX_DEPTH;
        return fail_at(scanner, start);
    }
    struct json_item *item = scanner->next_item++;
    item->span = 1;
    if (is_digit(*start))
        return scan_number(scanner, start, item);
    if (*start == '[')
        return (depth < JSON_PARSER_MAX_DEPTH ? scan_pair(scanner, start, item) : NULL)
                   ?: scan_array(scanner, start, item, depth);
    switch (*start) {
    case '"':
        item->type = JSON_STRING;
        item->text = scanner->next_text;
        return scan_string(scanner, start, &(uint64_t){0});
    case '{':
        return scan_object(scanner, start, item, depth);
    case 'n':
        return scan_word(scanner, start, "null", item, JSON_NULL);
    case 't':
        return scan_word(scanner, start, "true", item, JSON_TRUE);
    case 'f':
        return scan_word(scanner, start, "false", item, JSON_FALSE);
    default:
        return scan_other_number(scanner, start, item);
    }
}

static const char *scan_array(struct scanner *scanner, const char *start, struct json_item *array, unsigned depth)
{
    array->type = JSON_ARRAY;
    array->source = start;
    const char *next = skip_space(start + 1);
    for (bool has_more = *next != ']'; has_more;) {
        if (!(next = scan_value(scanner, next, depth + 1)))
            return NULL;
        next = *next == ',' ? next : skip_space(next);
        if ((has_more = *next == ','))
            next = skip_space(next + 1);
    }
    array->span = (uint32_t)(scanner->next_item - array);
    return *next == ']' ? next + 1 : fail_at(scanner, next);
}

static const char *scan_object(struct scanner *scanner, const char *start, struct json_item *object, unsigned depth)
{
    const struct json_item *last = NULL;
    uint64_t key_bits = 0;
    const char *next = skip_space(start + 1);
    for (bool has_more = *next != '}'; has_more;) {
        struct json_item *member = scanner->next_item;
        const char *key = scanner->next_text;
        uint64_t key_start = 0;
        if (!(next = *next == '"' ? scan_string(scanner, next, &key_start) : fail_at(scanner, next)))
            return NULL;
        if (*next != ':' && *(next = skip_space(next)) != ':')
            return fail_at(scanner, next);
        if (!(next = scan_value(scanner, skip_space(next + 1), depth + 1)))
            return NULL;
        member->key = key;
        member->key_start = key_start;
        member->previous_member = last;
        last = member;
        key_bits |= item_key_bit(key_start);
        next = *next == ',' ? next : skip_space(next);
        if ((has_more = *next == ','))
            next = skip_space(next + 1);
    }
    object->type = JSON_OBJECT;
    object->source = start;
    object->last_member = last;
    object->key_bits = key_bits;
    object->span = (uint32_t)(scanner->next_item - object);
    return *next == '}' ? next + 1 : fail_at(scanner, next);
}

enum scan_result items_scan(const struct item_list *list, const char *source, const char **stop)
{
    struct scanner scanner = {
        .next_item = list->items, .items_end = list->items + list->capacity, .next_text = list->texts};
    const char *end = scan_value(&scanner, skip_space(source), 1);
    *stop = end ? end : scanner.fault;
    return end ? SCAN_DONE : scanner.is_full ? SCAN_NEEDS_MORE_ITEMS : SCAN_INVALID;
}

/* NOLINTEND(misc-no-recursion) */

const struct json_item *item_next_member(const struct json_item *object, const struct json_item **place)
{
    const struct json_item *member = *place ? item_next(object, *place) : item_first(object, JSON_OBJECT);
    while (member && item_search_back(member->previous_member, member->key, member->key_start))
        member = item_next(object, member);
    *place = member;
    return member ? item_search_back(object->last_member, member->key, member->key_start) : NULL;
}

json_t *item_to_object(const struct json_item *item)
{
    return item_is(item, JSON_OBJECT) ? json_loads(item->source, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
}
