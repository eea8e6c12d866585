/* What the sampler keeps for one thread, and the sums of its time. Isolated unless noted. */
#ifndef LIBPROF_SAMPLED_THREAD_H
#define LIBPROF_SAMPLED_THREAD_H

#include "preload/process/this_thread.h"
#include "preload/stacks/perf_clock.h"
#include "preload/stacks/sample_records.h"

struct thread_clocks {
    uint64_t wall_ns, cpu_ns;
};

/* A blocking call of libc's that the thread is in. */
struct open_wait {
    uintptr_t return_slot; /* zero if there is none */
    uintptr_t function, caller;
    uint64_t start_ns;
    uint64_t quick_epoch; /* the thread's, while that is withheld */
    bool has_frame;       /* it is wrapped too, or a wrapped function has jumped to it */
};

struct thread_waits {
    struct open_wait open;
    uint64_t brief_ns, next_sample_ns; /* the sum of all brief calls; and that at which one is next sampled */
    uint64_t settled_brief_ns, switches;
    struct thread_clocks settled;
    uint64_t owed_ns; /* off the processor in brief calls, and not yet in a sample */
};

struct sampled_thread {
    struct sampled_thread *next, **link; /* among the live ones, under the lock */
    int tid, timer;                      /* the timer is negative if it has none */
    uint64_t epoch;                      /* in which the timer was started */
    void *signal_stack;
    uint64_t random;
    uint64_t tick_cpu_ns;       /* at its latest tick */
    uint64_t kernel_ticks_ns;   /* the same, by the ticks that found it in the kernel */
    uint64_t rest_until_cpu_ns; /* after a sample that took most of a period */
    struct perf_clock perf;
    struct thread_clocks counted;
    uint64_t run_queue_ns_before;
    bool was_outside_window; /* at some time since `counted` */
    struct thread_account account;
    struct thread_waits waits;
};

/* NULL on a thread that is not sampled. */
extern __thread struct sampled_thread *sampled_thread HIDDEN __attribute__((tls_model("initial-exec")));

/* The clock of any thread of this process. */
enum cpu_clock { CPU_CLOCK_TICKS, CPU_CLOCK_USER_TICKS, CPU_CLOCK_EXACT };
int sampled_thread_clock_id(int tid, enum cpu_clock clock);
struct thread_clocks sampled_thread_read_clocks(const struct sampled_thread *thread);

/* Hook code. From 0 to `bound` - 1. */
uint64_t sampled_thread_draw(struct sampled_thread *thread, uint64_t bound);

/* Hook code. Whether the recording window is open, which it notes in the thread if not. */
bool sampled_thread_is_in_window(struct sampled_thread *thread);

/* Under the lock. Adds the time since the last call to the thread's record, which it makes if need be. False without
 * memory. */
bool sampled_thread_count_time(struct sampled_thread *thread, struct thread_clocks now);

/* Under the lock, for the last time. Does nothing to a thread that has no record. */
void sampled_thread_close_account(struct sampled_thread *thread);
/* Brings its record up to now, and makes one if it has none. */
void sampled_thread_catch_up(struct sampled_thread *thread);

/* Starts the sums afresh. */
void sampled_thread_open_account(struct sampled_thread *thread, bool is_new, bool may_use_perf);

/* On the thread itself. How long the kernel has run for it since the last call, by its ticks. */
uint64_t sampled_thread_take_kernel_ns(struct sampled_thread *thread);

/* On the thread itself, without the lock. */
void sampled_thread_add_sample(struct sampled_thread *thread, const struct walked_stack *stack,
                               struct thread_clocks now, struct sample_amounts amounts);

#endif
