/* A thread's block: its call tree and its stack of open frames. Only the thread itself changes it. */
#ifndef LIBPROF_THREAD_BLOCK_H
#define LIBPROF_THREAD_BLOCK_H

#include "preload/frames/clock_cost.h"
#include "preload/store/sites.h"
#include "report/format/recording_limits.h"

/* How often the overhead budget times a function. */
struct pace {
    struct capture_countdown *countdown; /* NULL until it is first estimated */
    uint64_t timed_calls, reviewed_calls, reviewed_ticks;
    uint16_t untimed_per_spot_check; /* on average */
    uint16_t calls_since_review;
    bool is_exempt, is_recursive;
    bool found_hooks_cold, is_rehearsed; /* of the call that its countdown last chose */
};

/* The time that the program ran between hooks, and in how many stretches. */
struct stretches {
    uint64_t ticks, count;
};

struct thread_budget {
    struct stretches program;
    struct clock_cost clock_cost;
    uint64_t left_ticks;   /* when the latest hook ended */
    uint64_t idle_ticks;   /* from the hook before this one */
    uint64_t **countdowns; /* the word of each, by the id of its site */
    uint64_t timed_calls, random;
    uint64_t reviewed_ticks, reviewed_program_ticks, call_cost_ticks; /* at the latest review */
    uint64_t gap_ticks; /* the least time from one timed call of a function to its next */
};

struct function_totals {
    struct capture_totals stored;
    uint64_t open; /* how many of the thread's frames are this function's */
    struct capture_histogram_block *histogram[CAPTURE_HISTOGRAM_BLOCKS];
    const struct libprof_site *site;
    struct function_totals *next;
    const struct function_totals *outermost_group; /* that of the latest outermost call, if calls are grouped */
    struct pace pace;
};

struct call_node {
    struct capture_node stored;
    struct function_totals *totals;
    /* The budget is off while calls have counters, and never estimates what is delivered. */
    union {
        struct capture_counters *counters;
        struct capture_spot_checks *spot_checks;
    };
};
_Static_assert(sizeof(struct call_node) <= CAPTURE_ALIGNMENT, "a larger node would use only half of the cache's sets");

struct frame {
    union {
        struct capture_frame stored;
        struct {
            char stored_part[offsetof(struct capture_frame, writer)];
            struct call_node *node;
            /* Where the call's return address is; a range takes its parent's. It falls from each frame to the next,
             * and is zero on an alternate signal stack, which may lie anywhere. */
            uintptr_t position;
            uint64_t tag;              /* what frames_close() finds it by */
            struct frame_notes *notes; /* NULL in most frames, and in every closed one */
        };
    };
};

struct child_slot {
    uint64_t key; /* parent and site; zero if empty */
    struct call_node *node;
};

struct overlapping_range {
    uint64_t tag;
    uint64_t span;
    struct function_totals *totals;
    uint64_t start_ticks;
    struct frame_notes *notes;
};

enum { RECENT_NAME_BITS = 6 };

struct thread {
    char apart_from_neighbour[CAPTURE_ALIGNMENT];
    struct frame *top; /* frames[0], which is never closed, if none is open */
    struct frame *last;
    struct child_slot *children;
    uint32_t child_mask;
    uint32_t child_count;
    struct thread_counters *counters; /* NULL unless a collector measures each call */
    struct capture_events *events;    /* being filled; NULL unless the timeline is on */
    uint32_t correlation;             /* for the next event */
    struct frame *frames;
    struct function_totals *totals_by_site;
    struct suspended_table *suspended;
    struct capture_thread *stored;
    struct evaluation *evaluation;
    struct frame_notes *spare_notes;
    struct thread_budget budget;
    uint64_t step_start_ticks; /* zero unless a step is being timed */
    int64_t result;            /* of the call that is being closed, if it is on a slow path */
    uint32_t range_depths[LIMIT_DOMAINS];
    uint32_t overlapping_count;
    struct overlapping_range overlapping[LIMIT_OVERLAPPING_RANGES];
    uint32_t team_node;         /* see loans_join_team() */
    struct torch_thread *torch; /* NULL until PyTorch reports something on this thread */
    struct capture_histogram_block *spare_histogram_blocks;
    uint32_t spare_histogram_block_count;
    const struct site_entry *recent_names[1 << RECENT_NAME_BITS]; /* of ranges, by the address of the program's copy */
};

#endif
