/* What /proc says of a process and its descendants. */
#ifndef LIBPROF_PROCESSES_H
#define LIBPROF_PROCESSES_H

#include <linux/limits.h>
#include <stdbool.h>

struct process_maps {
    bool has_library;
    char capture[PATH_MAX]; /* the process's own, or empty */
};

/* Calls `visit` for `root` and then for each of its descendants. Returns false if `root` is not running. */
bool processes_visit(int root, void (*visit)(void *context, int pid), void *context);

/* Returns 0 or a negative errno. */
int processes_read_maps(int pid, struct process_maps *maps);

#endif
