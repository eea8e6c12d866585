/* What libprof keeps for each thread in thread-local storage, and the attributes that hook code is written with. */
#ifndef LIBPROF_THIS_THREAD_H
#define LIBPROF_THIS_THREAD_H

#include <stdbool.h>
#include <stdint.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define HIDDEN __attribute__((visibility("hidden")))
#define EXPORTED __attribute__((visibility("default")))
/* For hook code outside the folders that are built as such. */
#define HOOK_CODE __attribute__((target("general-regs-only")))
/* Orders stores as a signal handler, or a reader after a kill, will see them. */
#define SIGNAL_FENCE() __atomic_signal_fence(__ATOMIC_SEQ_CST)

enum { IDLE, ISOLATED };

struct this_thread {
    uintptr_t busy;        /* IDLE, ISOLATED, or the stack position of the hook that is running */
    uint64_t epoch;        /* `thread` records into the current capture while this equals process_page.epoch */
    uint64_t shared_epoch; /* nonzero once a clone shares all of this; see shared_storage.h */
    struct thread *thread;
    uint64_t quick_epoch;  /* `epoch` if all that a call needs is two readings of the TSC; else UINT64_MAX */
    uint64_t **countdowns; /* the thread's, while trampolines may count calls by themselves; else NULL */
    uint64_t refused_epoch;
    uint64_t callbacks; /* under way, that use `thread` across a call of another library's */
    int owner_tid;      /* set with shared_epoch */
    unsigned lock_depth;
    unsigned memory_failures;
};

extern __thread struct this_thread this_thread HIDDEN __attribute__((tls_model("initial-exec")));

#endif
