/* The collector interface: what is measured around each call. Built-in collectors use nothing else of libprof.
 *
 * Both structs only ever grow at the end, so check `size` before using a member that a later version added.
 * libprof runs every function of a collector isolated: on a stack of its own, with signals blocked, errno and the
 * vector registers saved, and wrapped functions not counted. */
#ifndef LIBPROF_COLLECTOR_H
#define LIBPROF_COLLECTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LIBPROF_COLLECTOR_VERSION 1

struct libprof_collector;

/* Something that can be called or run: one row of the report. It lives as long as the process. */
struct libprof_site;

/* A place in the call tree, which stays valid after its thread has ended. Zero is the top of the tree. */
typedef uint32_t libprof_position;

enum libprof_kind { LIBPROF_RANGE = 1, LIBPROF_LAUNCH, LIBPROF_KERNEL, LIBPROF_COPY };
enum libprof_combine { LIBPROF_SUM, LIBPROF_MAX };

/* In place of a duration: the work is counted, but not timed. */
#define LIBPROF_UNTIMED UINT64_MAX

/* What libprof does for a collector. Each service may be called from any thread, and copies its strings. */
struct libprof_services {
    uint32_t size;
    uint32_t version;

    /* Runs `work` isolated; for code that is entered from elsewhere than libprof, such as a driver's callback.
     * Returns 0, or -ENOMEM without having run it. */
    int (*isolate)(void (*work)(void *context), void *context);

    /* The next three are for the program's own thread, outside isolation. */

    /* Opens a frame under the thread's current one, and returns its position; 0 if it could only be counted. */
    libprof_position (*open_frame)(const struct libprof_site *site);
    /* Closes the thread's latest frame from open_frame. */
    void (*close_frame)(void);
    libprof_position (*current_position)(void);

    /* All that follow must be called isolated. */

    /* Item `index` of a setting such as "LIBPROF_PAPI_EVENTS", or NULL past the last. A single value is item 0. */
    const char *(*setting)(const char *variable, size_t index);
    /* From init only. Adds a slot to the values of start and stop. Returns 0, or -ENOSPC past the limit. */
    int (*declare_metric)(struct libprof_collector *self, const char *name, const char *unit,
                          enum libprof_combine combine);
    /* From init only. Points an injection variable at libprof. Returns NULL, or the other tool that it names. */
    const char *(*claim_variable)(const char *variable);

    /* Sets the state in the report: "active" if `reason` is NULL, and otherwise "unavailable". */
    void (*set_state)(struct libprof_collector *self, const char *reason);
    void (*set_detail)(struct libprof_collector *self, const char *key, const char *text);
    /* Adds to a count in the report. Unless `warning` is NULL, a count above zero is also a warning. */
    void (*count)(struct libprof_collector *self, const char *key, uint64_t amount, const char *warning);
    void (*warn)(const char *format, ...) __attribute__((format(printf, 1, 2)));
    /* Has a report written even if no call is recorded. */
    void (*keep_report)(void);
    bool (*is_first_process)(void);

    /* Zeroed memory from outside the program's heap, or NULL. */
    void *(*allocate)(size_t size);
    void (*release)(void *memory);

    /* Finds or adds a site; NULL without memory. A C++ name is demangled. `arguments` is NULL or a JSON object: sites
     * that differ only in it are one row, with a group for each. */
    const struct libprof_site *(*site)(enum libprof_kind kind, const char *name, const char *object, int device,
                                       const char *arguments);
    /* Records one kernel or copy that has run, under the frame that caused it. */
    void (*deliver)(libprof_position cause, const struct libprof_site *site, uint64_t duration_ns);
};

/* Start, stop and the thread functions are safe in a signal handler and inside malloc. Without this flag they are not
 * called around functions of libc or of an allocator, and the report counts those calls. */
#define LIBPROF_COLLECTOR_ASYNC_SAFE 1U

/* Every function but init may be NULL. Those that return int give 0 or a negative errno. */
struct libprof_collector {
    uint32_t size;
    uint32_t version;
    const char *name;
    uint32_t flags; /* read after init, which may set them */

    /* Runs once, before the program's constructors. Returns NULL, or the reason why this collector stays off. */
    const char *(*init)(const struct libprof_services *services);

    /* Runs on a thread before its first start. After a failure the thread's calls are counted as unmeasured. */
    int (*thread_init)(void **state);
    /* Runs on the ending thread; for an async-safe collector, possibly on another once it has ended. */
    void (*thread_exit)(void *state);

    /* `values` has a slot for each declared metric. Stop finds there what start left, and replaces it with the values
     * of the call. A failure of either leaves that call unmeasured. */
    int (*start)(void *state, uint64_t *values);
    int (*stop)(void *state, uint64_t *values);

    /* Runs once before the report is written: the last chance to deliver. */
    void (*flush)(void);
    /* Runs in a forked child before anything else, and must be async-safe. No thread's state is used again. */
    void (*after_fork)(void);
};

#endif
