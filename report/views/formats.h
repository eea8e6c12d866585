/* The views of a profile. Each is one row of the table in formats.c, and one file. For the command only. */
#ifndef LIBPROF_FORMATS_H
#define LIBPROF_FORMATS_H

#include "report/profile.h"
#include "report/views/terminal.h"

struct format {
    const char *name;
    /* Returns 0 or a negative errno. An error of the stream may instead show in ferror(). */
    int (*write)(const struct profile *profile, const struct terminal *terminal);
};

/* Ends with a NULL name. The first is the default. */
extern const struct format formats[];

int format_table(const struct profile *profile, const struct terminal *terminal);
int format_tree(const struct profile *profile, const struct terminal *terminal);

#endif
