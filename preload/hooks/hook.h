/* What a trampoline hands to the gate. */
#ifndef LIBPROF_HOOK_H
#define LIBPROF_HOOK_H

#include <stdint.h>

/* One for each wrapped function; constant once installed. */
struct hook {
    uintptr_t resume;                /* the moved first instructions of the function */
    const struct libprof_site *site; /* NULL if libprof wraps it only for its own needs */
    unsigned flags;                  /* enum hook_flag */
    const struct bound_rule *bound;  /* NULL unless its arguments are read */
    uintptr_t function;
};

#endif
