/* One item of LIBPROF_FUNCTIONS: glob, glob@objectglob or !glob, without any braces after it. */
#ifndef LIBPROF_PATTERN_H
#define LIBPROF_PATTERN_H

#include "report/elf/demangle.h"
#include "report/settings/settings.h"

#include <stddef.h>
#include <stdint.h>

/* How a symbol begins: a plain one's first byte, or one of these. */
enum { PATTERN_SCOPED = 256, PATTERN_MANGLED, PATTERN_OPENINGS };

static inline unsigned pattern_opening_of(const char *symbol)
{
    if (symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R'))
        return (unsigned char)symbol[0];
    /* In a class or namespace, in std, or in a function. */
    bool is_scoped = symbol[1] == 'Z' && (symbol[2] == 'N' || symbol[2] == 'S' || symbol[2] == 'Z');
    return is_scoped ? PATTERN_SCOPED : PATTERN_MANGLED;
}

enum { PATTERN_LEADING_LETTERS = 12 };

struct pattern {
    char *text; /* as the user wrote it */
    char *glob;
    string_list globs, needles; /* one of each for every choice among the (a|b) in it; a needle may be empty */
    string_list object_globs;
    char *object_glob; /* NULL for every object */
    char *scope;       /* mangled */
    string_list words; /* that the raw name of any match contains */
    bool excludes;
    bool is_of_python; /* its objects are .py files */
    bool allows_opening[PATTERN_OPENINGS];
    /* For each place in a plain symbol, a bit for its end and for each letter of an identifier that may be there. */
    uint64_t leading_letters[PATTERN_LEADING_LETTERS];
};

/* A symbol, demangled only if some pattern comes close. Set `raw`, and clear `is_demangled`. */
struct symbol_names {
    const char *raw;
    bool is_demangled;
    struct demangled readable;
};

enum pattern_match {
    PATTERN_MISSES,
    PATTERN_MATCHES,
    PATTERN_MATCHES_WHOLE, /* not the symbol, but the function that it is a part of */
};

/* False without memory. */
bool pattern_parse(struct pattern *pattern, const char *text);
void pattern_free(struct pattern *pattern);

/* Whether an object, or a glob of them, ends in .py. */
bool pattern_is_python_file(const char *object);

bool pattern_covers_object(const struct pattern *pattern, const char *name, const char *path);

/* False only if pattern_matches() would miss. It looks at the symbol's first bytes. */
bool pattern_may_match(const struct pattern *pattern, const char *symbol);

/* Tries the raw name, the readable one, that with its parameter list, and the shorter forms that people write. */
enum pattern_match pattern_matches(const struct pattern *pattern, struct symbol_names *names);

/* For a name that has only one form, such as a range's. */
bool pattern_matches_name(const char *glob, const char *name);

/* As fnmatch() in the C locale. In another it would call malloc for a long name. */
bool pattern_glob_matches(const char *glob, const char *name);

/* The next word of `glob`, from `start` on, that is a whole identifier in the symbol of any match; or NULL. */
const char *pattern_find_whole_word(const char *glob, const char *start, size_t *length);

/* The part of a matching name that the pattern's only asterisk stands for, or its only choice; or else all of it. */
const char *pattern_varying_part(const struct pattern *pattern, const char *name, size_t *length);

#endif
