/* How the text of a setting becomes a list of items. */
#ifndef LIBPROF_LIST_SYNTAX_H
#define LIBPROF_LIST_SYNTAX_H

#include "preload/settings.h"

/* Takes `item`, which may be NULL. */
void list_append(string_list *list, char *item);
void list_free(string_list *list);

/* A copy without the white space at either end; NULL if nothing is left. */
char *list_trimmed(const char *text, size_t length);

/* Splits at line ends, and at commas outside <> and (). */
void list_split(string_list *list, const char *text);

/* The same, after blanking a byte order mark and comments in `text`. */
void list_split_file(string_list *list, char *text);

#endif
