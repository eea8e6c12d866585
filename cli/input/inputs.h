/* Reads reports and captures from files. */
#ifndef LIBPROF_INPUTS_H
#define LIBPROF_INPUTS_H

#include "report/merge/merge.h"

/* Fills an empty profile from a report, a capture or a report of TVM; "-" is standard input. Returns 0, or a negative
 * errno with the cause in `error`. */
int inputs_read(struct profile *profile, const char *path, char error[PROFILE_ERROR_SIZE]);
int inputs_read_open(struct profile *profile, int fd, char error[PROFILE_ERROR_SIZE]);
/* Spares the time that source lines take. */
int inputs_read_without_lines(struct profile *profile, int fd, char error[PROFILE_ERROR_SIZE]);

struct inputs_sink {
    /* May take from the profile. It runs on any thread, but alone. */
    enum merge_result (*add)(void *context, struct profile *profile);
    void *context;
    struct profile *warned; /* gets a warning for each file that is left out; may be NULL */
    bool thins_timelines;   /* what timeline_thin() leaves is enough for it */
};

/* Gives the sink a file, each report and capture in a folder, or the captures of a PID. Names every file that it must
 * leave out on standard error, and returns how many there were. Shows its progress on a terminal. Reports are read on
 * all processors, and given to the sink in order. */
unsigned inputs_visit(const struct inputs_sink *sink, const char *path);

/* The same for several paths, into a sum. */
unsigned inputs_merge(struct merge *merge, char *const *paths, size_t count);

/* For files that another user's process has named: each must be another user's, and is read with that user's rights. */
unsigned inputs_merge_foreign(struct merge *merge, char *const *paths, size_t count);

#endif
