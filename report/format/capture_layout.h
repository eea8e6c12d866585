/* The capture: the file that a running program aggregates into. docs/architecture.md describes the format.
 *
 * A header is followed by records, which are appended and then updated in place. Records name each other by id, and
 * only ever an earlier record. A record may be longer than its struct: the writer keeps pointers there.
 * A new type of record, fact or loss needs no new version, since readers skip those that they do not know. */
#ifndef LIBPROF_CAPTURE_LAYOUT_H
#define LIBPROF_CAPTURE_LAYOUT_H

#include "report/format/row_traits.h"

#include <stdint.h>

#define CAPTURE_MAGIC "LPROFCAP"
#define CAPTURE_SUFFIX ".capture"

enum {
    CAPTURE_VERSION = 2,
    CAPTURE_ALIGNMENT = 64, /* a cache line, so that threads never share one */
    CAPTURE_MAX_BYTES = 1 << 30,
    CAPTURE_MAX_METRICS = 32,
    CAPTURE_METRIC_OF_GPU = 1 << 16,
};

enum capture_ending {
    CAPTURE_NOT_ENDED,
    CAPTURE_EXIT,
    CAPTURE_RAW_EXIT,
    CAPTURE_SIGNAL,
    CAPTURE_EXEC,
    CAPTURE_STOPPED, /* the recording ended, and the program went on */
};

/* What ticks are. Version 1 does not say. */
enum capture_clock { CAPTURE_CLOCK_UNSTATED, CAPTURE_CLOCK_COUNTER, CAPTURE_CLOCK_MONOTONIC };

/* Events that the profile is the poorer for. The reader words a warning for each. */
enum capture_loss {
    LOSS_INTERRUPTED_HOOK,
    LOSS_CALLERS,
    LOSS_THREADS,
    LOSS_STACK,
    LOSS_MEMORY,
    LOSS_UNRECORDED,
    LOSS_NAMES,
    LOSS_OPEN_RANGES,
    LOSS_UNMATCHED_END,
    LOSS_DURATION,
    LOSS_COUNTERS,
    LOSS_DOMAINS,
    LOSS_NATIVE_STACKS,
    LOSS_GENERATED_CALLER,
    LOSS_ARGUMENTS,
    LOSS_NOTES,
    LOSS_CALLS_LEFT_OUT, /* beside those that each thread counts */
    LOSS_GPU_WORK_LEFT_OUT,
    LOSS_SUSPENDED,
    LOSS_CAUSE,
    LOSS_SAMPLES,
    LOSS_SAMPLED_STACKS,
    LOSS_UNSAMPLED_THREADS,
    LOSS_OVERLAPPING_RANGES,
    LOSS_PYTHON_FUNCTIONS,
    CAPTURE_LOSS_SLOTS = 32,
};

/* Bits of the header's pause word. While none is set, every call is recorded with no further test. Two processes write
 * the word, so each bit is changed by an atomic operation. */
enum capture_pause {
    PAUSE_BY_PROFILER_API = 1,
    PAUSE_FROM_OUTSIDE = 2,
    PAUSE_BY_PROGRAM = 4,
    PAUSE_CALL_BY_CALL = 8, /* settings decide for each call */
};

/* Tells a folder from one that took its name later, and finds it after a rename. Each is zero if it is not known. */
struct capture_folder_id {
    uint64_t device, inode, birth_unix_ns;
};

struct capture_header {
    char magic[8];
    uint32_t version;
    uint32_t header_size;
    uint64_t file_size; /* the part in use: a shorter file was cut, and the rest of a longer one is a hole */
    uint32_t pause;     /* enum capture_pause */
    uint32_t spilled;   /* the file could not grow, so later records exist only in the process's memory */
    uint32_t ending;    /* enum capture_ending */
    int32_t signal;
    int32_t pid;
    int32_t rank; /* negative if none */
    uint64_t ticks_per_second;
    uint64_t start_ticks;
    uint64_t start_ns; /* CLOCK_MONOTONIC at start_ticks */
    uint64_t start_unix_ns;
    uint64_t alive_ns;            /* the latest CLOCK_MONOTONIC at which the process is known to have run */
    uint32_t call_cost_ticks;     /* what libprof adds to a call */
    uint32_t inside_cost_ticks;   /* the part of that which falls inside the call's own time */
    uint64_t dropped_events;      /* of the timeline */
    uint64_t dropped_until_ticks; /* every dropped event had ended by then */
    uint64_t paused_ns;           /* from outside, in the pauses that have ended */
    uint64_t paused_since_ns;     /* CLOCK_MONOTONIC, while PAUSE_FROM_OUTSIDE is set */
    char architecture[16];        /* as `uname -m` prints it */
    uint32_t clock;               /* enum capture_clock */
    uint32_t is_reported;         /* its report is written, but the process may have lost the right to remove it */
    struct capture_folder_id report_folder;
    uint64_t journal_key; /* journal_key() of the `libprof run` that started the process; else zero */
    uint32_t is_first;    /* of its run */
    uint32_t has_only_samples;
    uint32_t has_all_device_work; /* though it ended by _exit */
    uint32_t reserved[15];
    uint64_t losses[CAPTURE_LOSS_SLOTS];
};

enum capture_record_type {
    RECORD_UNUSED, /* padding, or a record that is still being filled */
    RECORD_FACT,
    RECORD_FUNCTION,
    RECORD_THREAD,
    RECORD_NODE,
    RECORD_TOTALS,
    RECORD_HISTOGRAM_BLOCK,
    RECORD_STACK,
    RECORD_COUNTERS,
    RECORD_SPANS,
    RECORD_EVENTS,
    RECORD_COUNTDOWN,
    RECORD_SPOT_CHECKS,
    /* From version 2. */
    RECORD_DEVICE,
    RECORD_MAPPING,
    RECORD_LOCATIONS,
    RECORD_SAMPLER, /* these three are in capture_samples.h */
    RECORD_SAMPLED_THREAD,
    RECORD_SAMPLES,
    RECORD_PYTHON_CODE,
    RECORD_TYPE_COUNT,
};

struct capture_record {
    uint32_t type;
    uint32_t size; /* of the whole record; zero ends the list */
};

/* What a fact's key, detail, extra and number hold is given beside each kind. */
enum capture_fact_kind {
    FACT_PROCESS,      /* a key of the process, such as "id"; its text; -; or its number */
    FACT_ARGUMENT,     /* position; text */
    FACT_SETTING,      /* variable; value */
    FACT_METRIC,       /* name; unit; "sum", "max" or "mean"; index, plus CAPTURE_METRIC_OF_GPU */
    FACT_COLLECTOR,    /* name; state; reason */
    FACT_DETAIL,       /* item; collector; text */
    FACT_COUNT,        /* item; collector; a warning, or empty; how many */
    FACT_PATTERN,      /* pattern; a message, or empty; -; functions wrapped */
    FACT_SKIPPED,      /* name; object; reason */
    FACT_LATE,         /* object; reason */
    FACT_WARNING,      /* text; its code, from version 2 */
    FACT_UNTIMED,      /* name; object; reason */
    FACT_DEVICE,       /* item; device; -; its value */
    FACT_OBJECT,       /* only in version 1 */
    FACT_DEVICE_MODEL, /* device; model */
    FACT_KIND_COUNT,
};

/* Everything that is not a measurement. A later fact replaces an earlier one about the same thing. */
struct capture_fact {
    struct capture_record record;
    uint32_t kind;
    uint32_t reserved;
    uint64_t number;
    char text[]; /* key, detail and extra, each terminated */
};

/* No capture has a function of the last two kinds. The reader makes callers from native stacks, and only a view has
 * sampled rows. */
enum capture_kind {
    KIND_FUNCTION,
    KIND_RANGE,
    KIND_LAUNCH,
    KIND_KERNEL,
    KIND_COPY,
    KIND_CALLER,
    KIND_SAMPLED,
    KIND_COUNT
};

/* A sub-row records one side of a function's calls, in nodes and totals of its own. */
enum capture_sub_row {
    SUB_ROW_NONE,
    /* These are recorded beside the function, outside the tree. */
    SUB_ROW_GROUP, /* calls with the same arguments; its text is a JSON object */
    SUB_ROW_API,   /* how long the calls took that launched a kernel or copy */
    SUB_ROW_QUEUE, /* how long it then waited */
    /* These are recorded in place of the function. */
    SUB_ROW_STACK,           /* calls from one stack, whose innermost caller is its `location` */
    SUB_ROW_ARGUMENTS,       /* as SUB_ROW_GROUP */
    SUB_ROW_INNER_ARGUMENTS, /* the same, for calls inside a call of the function that had other arguments */
    SUB_ROW_LEFT_OUT, /* calls outside the recording window that need a frame all the same; no report shows them */
    SUB_ROW_COUNT,
};

static inline int capture_sub_row_is_arguments(enum capture_sub_row sub_row)
{
    return sub_row == SUB_ROW_ARGUMENTS || sub_row == SUB_ROW_INNER_ARGUMENTS;
}

#define CAPTURE_OTHER_GROUP "{\"other\":true}"

/* An accelerator. Its model, figures and peaks are facts, under the name that its API and index make: "cuda0". */
struct capture_device {
    struct capture_record record;
    uint32_t id; /* ids of each type count from 1 */
    int32_t index;
    char text[]; /* its API */
};

/* An object file, for as long as it stayed loaded at one address. */
struct capture_mapping {
    struct capture_record record;
    uint32_t id;
    uint32_t reserved;
    uint64_t generation; /* of two mappings of one address, the later has the higher */
    uint64_t start, end;
    uint64_t file_address; /* what the file's own symbols and segments call `start` */
    char text[];           /* its path; and its build id, or else its size and time */
};

enum capture_language {
    LANGUAGE_NATIVE,
    LANGUAGE_PYTHON,
    LANGUAGE_GENERATED,
    LANGUAGE_LIBPROF,
    LANGUAGE_INTERPRETER, /* native code in the file that holds a CPython whose frames are read */
};

/* A Python function that a stack has; or a generated one, with its symbol and no file. */
struct capture_python_code {
    struct capture_record record;
    uint32_t id;
    uint32_t first_line;
    char text[]; /* its qualified name; and its file */
};

/* One frame of a stack, under its caller's: stacks share their outer frames. */
struct capture_location {
    uint32_t parent;   /* zero for the outermost */
    uint32_t language; /* enum capture_language */
    /* Native code has a mapping, and an address in that file; or neither, for callers that are not known. Python has a
     * capture_python_code, and a line. Generated code has its address, and may have a capture_python_code.
     * libprof's own code has nothing. */
    uint32_t source;
    /* Which byte of its function the address is, counting from 1, by the unwind table; zero if that does not say. */
    uint32_t byte_of_function;
    uint64_t offset;
};

struct capture_locations {
    struct capture_record record;
    uint32_t first_id;
    uint32_t count;
    struct capture_location locations[];
};

/* Times of kernels and copies, and of their sub-rows, are in nanoseconds wherever the records below say ticks. */
struct capture_function {
    struct capture_record record;
    uint32_t id;
    uint32_t kind;   /* enum capture_kind; with a base, enum capture_sub_row */
    uint32_t device; /* zero for the host */
    uint32_t base;   /* the function that this is a sub-row of, or zero */
    uint64_t untimed_calls;
    uint32_t location; /* of a SUB_ROW_STACK */
    uint32_t line;     /* where it is defined, or zero */
    uint16_t roles;    /* enum row_role. The reader adds those of well-known names, such as MPI_Send's */
    uint8_t precision; /* enum precision */
    uint8_t language;  /* enum capture_language */
    char text[];       /* name or a sub-row's text, signature, object, category and source file; each may be empty */
};

struct capture_thread {
    struct capture_record record;
    uint32_t id;
    int32_t tid;      /* of the latest thread to use this block */
    uint64_t threads; /* how many have */
    char name[16];
    uint64_t calls_left_out; /* outside the recording window */
};

#define CAPTURE_NO_PARENT 0U
#define CAPTURE_FOLDED 0xFFFFFFFFU   /* a limit was reached, so the position in the tree is not kept */
#define CAPTURE_DETACHED 0xFFFFFFFEU /* a range that does not nest */

struct capture_node {
    struct capture_record record;
    uint32_t id;
    uint32_t parent; /* may belong to another thread, for values that were delivered late */
    uint32_t function;
    uint32_t thread;
    uint64_t calls;
    uint64_t total_ticks;
    int64_t self_ticks;
};

#define CAPTURE_NO_DURATION UINT64_MAX

/* One function's durations on one thread. */
struct capture_totals {
    struct capture_record record;
    uint32_t id;
    uint32_t function;
    uint64_t outermost_ticks;
    uint64_t pending_ticks; /* the latest duration, which is not yet in the histogram, min or max */
    uint64_t min_ticks;
    uint64_t max_ticks;
    uint64_t resumed;     /* calls that returned after they had left the thread's stack of frames */
    uint64_t setup_ticks; /* of its self time, what libprof spent on new paths, new libraries and flushes */
    uint64_t bytes;       /* that its completed calls moved */
    uint64_t flops;
    uint64_t approximate; /* completed calls whose time is only that */
};

/* Block 0 holds the values 0 to 15, and histogram block n the values from 2^(n+3), in 16 equal steps. */
enum { CAPTURE_STEP_BITS = 4, CAPTURE_STEPS = 1 << CAPTURE_STEP_BITS, CAPTURE_HISTOGRAM_BLOCKS = 52 };

/* A record holds as many as fit in it, all of one thread, since one alone would be a quarter padding. */
struct capture_histogram_block {
    struct capture_record record; /* only in the first */
    uint32_t totals;              /* zero in one that is not yet in use */
    uint32_t block;
    uint64_t counts[CAPTURE_STEPS];
};

struct capture_frame {
    uint64_t start_ticks; /* in a closed frame: when it closed */
    uint64_t child_ticks;
    uint64_t carried_ticks; /* time that this call has already been charged for, under another parent */
    uint32_t node;          /* zero once closed */
    uint32_t writer_flags;
    uint64_t writer[4];
};

/* A thread's open frames, outermost first, from index 1. A later stack of the same thread replaces it. */
struct capture_stack {
    struct capture_record record;
    uint32_t thread;
    uint32_t reserved[13];
    struct capture_frame frames[];
};

/* For a metric that is a mean, `all` holds the bits of a double: the sum of its values. */
struct capture_counter {
    uint64_t all;
    uint64_t outermost;
    uint64_t measured_calls;
};

struct capture_counters {
    struct capture_record record;
    uint32_t node;
    uint32_t count;
    struct capture_counter values[]; /* by metric index */
};

/* A range that stands outside the tree. It is open while its handle exceeds CAPTURE_SPAN_CLAIMED. */
enum { CAPTURE_SPAN_FREE, CAPTURE_SPAN_CLAIMED };

struct capture_span {
    uint64_t handle;
    uint64_t start_ticks;
    uint64_t node;
    uint64_t writer;
};

enum { CAPTURE_SPANS_PER_RECORD = 64 };

struct capture_spans {
    struct capture_record record;
    struct capture_span spans[CAPTURE_SPANS_PER_RECORD];
};

/* One finished call, kernel or copy of the timeline. */
struct capture_event {
    uint64_t start_ticks; /* on a GPU, CLOCK_MONOTONIC */
    uint64_t ticks;
    uint32_t node;
    uint32_t correlation; /* shared by a call and the GPU work that it caused; or zero */
    uint32_t stream;
    uint32_t reserved;
};

enum { CAPTURE_EVENTS_PER_RECORD = 127 };

/* One thread fills it at a time. Once the timeline is full, the oldest is emptied and used again. */
struct capture_events {
    struct capture_record record;
    uint32_t count;
    int32_t tid;
    uint64_t last_ticks; /* when its latest event was written */
    uint64_t is_in_use;
    struct capture_event events[CAPTURE_EVENTS_PER_RECORD];
};

/* Counts the calls of one function on one thread that the overhead budget leaves untimed. */
struct capture_countdown {
    struct capture_record record;
    uint32_t id;
    uint32_t node; /* one of the function's on that thread */
    uint64_t word; /* how many calls were let pass so far; and in the low bits, signed, how many of them are to come */
    uint64_t is_recursive;
};

enum { CAPTURE_COUNTDOWN_BITS = 16 };

static inline uint64_t capture_untimed_calls(uint64_t word)
{
    return (word >> CAPTURE_COUNTDOWN_BITS) - (uint64_t)(int16_t)word;
}

/* Sums over spot checks of x ticks, each of which stands for w untimed calls. */
struct capture_sums {
    int64_t weighted;        /* w x */
    uint64_t clock_ticks;    /* w, times the cost of reading the clock that was taken out of x */
    __int128 spread;         /* w (w + 1) x */
    __int128 spread_squares; /* w (w + 1) x x */
};

/* The timed calls of a node that stand for untimed ones. */
struct capture_spot_checks {
    struct capture_record record;
    uint32_t countdown;
    uint32_t node;
    uint64_t count;
    uint64_t weight;        /* w */
    uint64_t spread_weight; /* w (w + 1) */
    uint64_t reserved;
    struct capture_sums total, self;
};

_Static_assert(sizeof(struct capture_header) == 512, "every version has a header of one size");

/* Returns the histogram block of a duration, and its step within it. */
static inline unsigned capture_histogram_block_of(uint64_t ticks, unsigned *step)
{
    unsigned shift = 63 - CAPTURE_STEP_BITS - (unsigned)__builtin_clzll(ticks | CAPTURE_STEPS);
    unsigned block = shift + (ticks >= CAPTURE_STEPS);
    *step = (ticks >> shift) % CAPTURE_STEPS;
    return block < CAPTURE_HISTOGRAM_BLOCKS ? block : CAPTURE_HISTOGRAM_BLOCKS - 1;
}

/* The middle of a step, which is within 3.2% of every value in it. */
static inline uint64_t capture_step_middle(unsigned block, unsigned step)
{
    if (block == 0)
        return step;
    uint64_t width = 1ULL << (block - 1);
    return (CAPTURE_STEPS + step) * width + width / 2;
}

#endif
