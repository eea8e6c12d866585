/* The views of a profile. Each is one row of the table in formats.c, and one file. For the command only. */
#ifndef LIBPROF_FORMATS_H
#define LIBPROF_FORMATS_H

#include "report/model/profile.h"
#include "report/views/terminal.h"

enum format_trait {
    FORMAT_SHOWS_ROWS = 1 << 0,
    FORMAT_SHOWS_PATHS = 1 << 1,
    FORMAT_SHOWS_THREADS = 1 << 2,  /* always, so that there is nothing to group */
    FORMAT_SHOWS_WARNINGS = 1 << 3, /* otherwise the command prints them */
    FORMAT_IS_BINARY = 1 << 4,
    FORMAT_SHOWS_PATH_COUNTERS = 1 << 5,
    FORMAT_WEAVES_SAMPLES = 1 << 6, /* it is given them as rows and nodes */
    FORMAT_STORES_SAMPLES = 1 << 7,
    FORMAT_SHOWS_LINES = 1 << 8,   /* of every sampled frame */
    FORMAT_PREFERS_EXACT = 1 << 9, /* by default it has samples only if there are no exact rows */
    FORMAT_FOLDS_IMPORTS = 1 << 10,
    FORMAT_SHOWS_TIMELINE = 1 << 11, /* otherwise it is given only what timeline_thin() leaves */
    FORMAT_READS_PIECES = 1 << 12,   /* it can do with the tree as pieces.h keeps it */
};

struct format {
    const char *name, *summary;
    /* Returns 0 or a negative errno; -ENODATA after saying what the profile lacks. An error of the stream may instead
     * show in ferror(). */
    int (*write)(const struct profile *profile, const struct terminal *terminal);
    unsigned traits;
    /* Returns a new sentence on what is in the profile that the format cannot hold, or NULL. May itself be NULL. */
    char *(*omission)(const struct profile *profile);
};

/* Ends with a NULL name. The first is the default. */
extern const struct format formats[];

#endif
