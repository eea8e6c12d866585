#include "preload/list_syntax.h"

#include <string.h>

#define SPACES " \t\r\n\v\f"
#define LINE_ENDS "\r\n"

void list_append(string_list *list, char *item)
{
    char **place = item ? ARRAY_APPEND(list) : NULL;
    if (place)
        *place = item;
    else
        memory_free(item);
}

void list_free(string_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        memory_free(list->items[i]);
    memory_free(list->items);
    *list = (string_list){0};
}

/* Text copied from a web page or a document brings no-break spaces with it. */
static size_t space_length(const char *text, size_t length, bool at_end)
{
    if (length >= 1 && strchr(SPACES, text[at_end ? length - 1 : 0]))
        return 1;
    return length >= 2 && memcmp(text + (at_end ? length - 2 : 0), "\xC2\xA0", 2) == 0 ? 2 : 0;
}

char *list_trimmed(const char *text, size_t length)
{
    for (size_t space; (space = space_length(text, length, false)); length -= space)
        text += space;
    for (size_t space; (space = space_length(text, length, true));)
        length -= space;
    return length ? memory_copy_prefix(text, length) : NULL;
}

/* The signs in operator< and operator-> are not brackets. */
static size_t operator_length(const char *text)
{
    static const char word[] = "operator";
    size_t length = sizeof word - 1;
    return strncmp(text, word, length) == 0 ? length + strspn(text + length, "<>=-") : 0;
}

/* A bracket that is never closed is taken as plain text, so that `std::vector<*,main` is still two patterns. */
static size_t item_length(const char *text)
{
    size_t length = 0, depth = 0, first_inner_comma = 0;
    while (text[length] && !strchr(LINE_ENDS, text[length]) && (text[length] != ',' || depth > 0)) {
        char sign = text[length];
        if (sign == ',' && !first_inner_comma)
            first_inner_comma = length;
        if (sign == '<' || sign == '(')
            depth++;
        else if ((sign == '>' || sign == ')') && depth > 0 && --depth == 0)
            first_inner_comma = 0;
        length += operator_length(text + length) ?: 1;
    }
    return first_inner_comma ? first_inner_comma : length;
}

void list_split(string_list *list, const char *text)
{
    while (*text) {
        size_t length = item_length(text);
        list_append(list, list_trimmed(text, length));
        text += length + (text[length] != '\0');
    }
}

void list_split_file(string_list *list, char *text)
{
    if (strncmp(text, "\xEF\xBB\xBF", 3) == 0)
        text += 3;
    /* A # inside a word belongs to a name such as {lambda()#1}. */
    for (char *mark = strchr(text, '#'); mark; mark = strchr(mark + 1, '#')) {
        if (mark == text || strchr(SPACES, mark[-1]))
            memset(mark, ' ', strcspn(mark, LINE_ENDS));
    }
    list_split(list, text);
}
