/* One item of LIBPROF_FUNCTIONS: glob, glob@objectglob or !glob. */
#ifndef LIBPROF_PATTERN_H
#define LIBPROF_PATTERN_H

#include "report/elf/demangle.h"

#include <stddef.h>

struct pattern {
    const char *text; /* as the user wrote it */
    char *glob;
    char *object_glob; /* NULL for every object */
    char *needle;      /* letters that the raw name of any match contains, or NULL */
    bool excludes;
};

/* A symbol, demangled only if some pattern comes close. Set `raw`, and clear `is_demangled`. */
struct symbol_names {
    const char *raw;
    bool is_demangled;
    struct demangled readable;
};

/* `text` must outlive the pattern. False without memory. */
bool pattern_parse(struct pattern *pattern, const char *text);
void pattern_free(struct pattern *pattern);

bool pattern_covers_object(const struct pattern *pattern, const char *name, const char *path);

/* Tries the raw name, the readable one, that with its parameter list, and the shorter forms that people write. */
bool pattern_matches(const struct pattern *pattern, struct symbol_names *names);

#endif
