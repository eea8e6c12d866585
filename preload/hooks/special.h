/* Functions that cannot be wrapped in the ordinary way, known by name. */
#ifndef LIBPROF_SPECIAL_H
#define LIBPROF_SPECIAL_H

#include <stdbool.h>

enum hook_flag {
    HOOK_NEVER = 1 << 0,
    HOOK_UNTIMED = 1 << 1,
    HOOK_LOOKS_AT_CALLER = 1 << 2, /* wrapped even if nobody asked, so that a tail call cannot mislead it */
    HOOK_FINDS_SYMBOLS = 1 << 3,
    HOOK_OPENS_NAMESPACE = 1 << 4,
    HOOK_CALLED_AT_EXIT = 1 << 5,
    HOOK_JUMPS = 1 << 6,      /* its first argument is a jmp_buf */
    HOOK_CLONES = 1 << 7,     /* its third argument is the flags of clone */
    HOOK_IN_RUNTIME = 1 << 8, /* see runtimes.h */
    HOOK_CHOSEN = 1 << 9,     /* see chosen_frames.h */
    HOOK_BUDGETED = 1 << 10,  /* its trampoline counts; see budget.h */
    HOOK_OPENS_LIBRARY = 1 << 11,
    HOOK_CLOSES_LIBRARY = 1 << 12,
    HOOK_PROTECTS_MEMORY = 1 << 13,
    HOOK_ADVISES_MEMORY = 1 << 14,
    HOOK_BEGINS_EXIT = 1 << 15,
    HOOK_ENDS_PROCESS = 1 << 16,
    HOOK_CHANGES_ROOT = 1 << 17,
    HOOK_EXECUTES_PATH = 1 << 18,
    HOOK_EXECUTES_AT = 1 << 19,
    HOOK_EXECUTES_DESCRIPTOR = 1 << 20,
    HOOK_CHANGES_PROCESS =
        HOOK_ENDS_PROCESS | HOOK_CHANGES_ROOT | HOOK_EXECUTES_PATH | HOOK_EXECUTES_AT | HOOK_EXECUTES_DESCRIPTOR,
    /* These five are the sampler's; see sampler_hooks.h. */
    HOOK_STARTS_THREAD = 1 << 21,
    HOOK_WAITS = 1 << 22,
    HOOK_WAITS_IF_LOCKED = 1 << 23, /* its first argument is a mutex */
    HOOK_IS_PRCTL = 1 << 24,
    HOOK_IS_SYSCALL = 1 << 25,
    HOOK_ENTERS_PYTHON = 1 << 26,   /* see python/entry.h */
    HOOK_READS_VARIABLE = 1 << 27,  /* see tool_search.h */
    HOOK_OF_OPENMP = 1 << 28,       /* see openmp/entries.h */
    HOOK_TAKES_MEMORY = 1 << 29,    /* see memory_hooks.h */
    HOOK_STARTS_BACKWARD = 1 << 30, /* see torch_preset.h */
    HOOK_MAY_WAIT = HOOK_WAITS | HOOK_WAITS_IF_LOCKED | HOOK_IS_SYSCALL,
    HOOK_OF_SAMPLER = HOOK_STARTS_THREAD | HOOK_IS_PRCTL | HOOK_MAY_WAIT,
    /* These describe libc's function of a name, and no other. It is wrapped even if nobody asked. */
    HOOK_OF_LIBC = HOOK_OF_SAMPLER | HOOK_CHANGES_PROCESS | HOOK_JUMPS | HOOK_CLONES | HOOK_CLOSES_LIBRARY |
                   HOOK_PROTECTS_MEMORY | HOOK_ADVISES_MEMORY | HOOK_BEGINS_EXIT | HOOK_TAKES_MEMORY |
                   HOOK_READS_VARIABLE,
    /* The gate tells its listeners of these. */
    HOOK_HAS_LISTENER = HOOK_FINDS_SYMBOLS | HOOK_OPENS_LIBRARY | HOOK_OPENS_NAMESPACE | HOOK_CLOSES_LIBRARY |
                        HOOK_PROTECTS_MEMORY | HOOK_ADVISES_MEMORY | HOOK_BEGINS_EXIT,
};

struct special_function {
    const char *name; /* or a prefix, ending in an asterisk */
    unsigned flags;
    const char *reason;
};

/* Whether functions get HOOK_TAKES_MEMORY. */
extern bool special_watches_memory;

/* Returns NULL for an ordinary function. */
const struct special_function *special_find(const char *symbol, bool is_in_libc);

/* Its flags, less those of features that are off. */
unsigned special_flags(const struct special_function *special);

/* Whether a function belongs to the inside of a sanitizer. */
bool special_is_sanitizer(const char *symbol);

/* Whether a function may be running while libc or an allocator holds a lock. */
bool special_may_hold_libc_locks(const char *name, const char *object);

/* Whether an object is a part of glibc that defines dlopen or pthread_create. */
bool special_is_libc(const char *object);

#endif
