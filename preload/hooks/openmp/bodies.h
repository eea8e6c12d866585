/* The functions that a compiler makes of OpenMP's regions and tasks, and hands to the runtime. */
#ifndef LIBPROF_OPENMP_BODIES_H
#define LIBPROF_OPENMP_BODIES_H

#include "preload/store/sites.h"

/* It lives as long as the process. Its sites change if other code is loaded at its address. */
struct body {
    uintptr_t function, entry;         /* the second is the runtime's function that was given it */
    uintptr_t resume;                  /* the hook's of that */
    const struct libprof_site *region; /* NULL for a task */
    const struct libprof_site *work;   /* one thread's part of the region; or the task */
    bool is_in_other_preset;           /* of a library whose calls another preset records */
    uint32_t task_number;              /* below LIMIT_OPENMP_TASK_BODIES */
    uint64_t table_version, object_id;
};

struct body_key {
    uintptr_t function, entry, caller;
    const char *source; /* LLVM's ";file;function;line;column;;", or NULL */
    bool is_task;
    bool yields; /* to other presets */
};

/* Of all their ranges; zero until there is a body. */
extern uint32_t bodies_domain HIDDEN;

/* By their numbers. */
extern const struct body *bodies_of_tasks[LIMIT_OPENMP_TASK_BODIES] HIDDEN;

/* Hook code. NULL past the limits or without memory, which is told or counted. */
struct body *bodies_find_or_add(const struct body_key *key);

#endif
