/* Symbol names as people write them. Isolated: the demangler needs a deep stack. */
#ifndef LIBPROF_DEMANGLE_H
#define LIBPROF_DEMANGLE_H

#include <stdbool.h>

enum { LIMIT_NAME_LENGTH = 8192, DEMANGLED_SIZE = 2 * LIMIT_NAME_LENGTH };

struct demangled {
    char name[DEMANGLED_SIZE];      /* ns::f<int> */
    char signature[DEMANGLED_SIZE]; /* ns::f<int>(long), with a template's return type; empty if not a C++ name */
};

/* Drops a symbol version, a Rust name's hash, and the suffixes by which compilers tell copies of one function apart
 * (.isra.0). A .part keeps its suffix, because it is a piece of the function and is called from the rest of it. A name
 * that does not fit is cut, and ends in a hash of the whole. */
void demangle(const char *symbol, struct demangled *result);

/* Whether the symbol names a piece of a function that is reached by a jump. */
bool demangle_is_cold_part(const char *symbol);

/* Copies `text`, cut as above if it is longer than LIMIT_NAME_LENGTH. */
void demangle_shorten(char name[DEMANGLED_SIZE], const char *text);

#endif
