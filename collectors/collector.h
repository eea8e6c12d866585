/* The collector interface: what is measured around each call. Built-in collectors use nothing else of libprof.
 *
 * Both structs only ever grow at the end, so check `size` before using a member that a later version added.
 * libprof runs the functions of a collector isolated: on a stack of its own, with signals blocked, errno and the
 * vector registers saved, and wrapped functions not counted. */
#ifndef LIBPROF_COLLECTOR_H
#define LIBPROF_COLLECTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes only when a collector must be built again. */
#define LIBPROF_COLLECTOR_VERSION 1

struct libprof_collector;

/* Something that can be called or run: one row of the report. It lives as long as the process. */
struct libprof_site;

/* A place in the call tree, which stays valid after its thread has ended. Zero is the top of the tree. */
typedef uint32_t libprof_position;

/* What open_frame returns for a call outside the recording window. Work that is delivered with it as the cause is only
 * counted as left out, and so are the facets that follow that work. */
#define LIBPROF_LEFT_OUT 0x3FFFFFFFU

enum libprof_kind {
    LIBPROF_KIND_FUNCTION,
    LIBPROF_KIND_RANGE,
    LIBPROF_KIND_LAUNCH,
    LIBPROF_KIND_KERNEL,
    LIBPROF_KIND_COPY
};

/* A side of a site's calls that has times of its own: those with the same arguments; the host calls that launched a
 * kernel or copy; its wait from there to its start. */
enum libprof_facet { LIBPROF_FACET_GROUP = 1, LIBPROF_FACET_API, LIBPROF_FACET_QUEUE };

/* Only values that are delivered can be a mean. */
enum libprof_combine { LIBPROF_SUM, LIBPROF_MAX, LIBPROF_MEAN };

/* Labels of a metric. Without any, it is exact, and the calling thread's. */
#define LIBPROF_METRIC_OF_PROCESS 1U  /* it counts every thread */
#define LIBPROF_METRIC_ESTIMATE 2U    /* it is scaled or sampled */
#define LIBPROF_METRIC_WITHIN_CALL 4U /* nanoseconds, which are cut to the call's duration */

/* In place of a duration: the work is counted, but not timed. */
#define LIBPROF_UNTIMED UINT64_MAX

enum { LIBPROF_MAX_SIDES = 3 };

/* What a piece of work adds to a facet of its site. A group also gets the work's bytes. */
struct libprof_side {
    const struct libprof_site *facet;
    uint64_t duration_ns;
};

/* One piece of work that had no frame. Members that are not known stay zero. */
struct libprof_work {
    uint64_t duration_ns;
    uint64_t start_ns; /* CLOCK_MONOTONIC; without it the work is not in the timeline */
    uint64_t bytes;
    uint32_t correlation; /* as given to close_frame */
    uint32_t stream;
    const double *values; /* NULL, or one for each of the collector's metrics; NaN where there is none */
    bool is_approximate;
    bool was_counted;   /* an untimed delivery counts it, and this one adds only its time and values */
    uint8_t side_count; /* sides cost less than a delivery to each facet */
    const struct libprof_side *sides;
};

/* An accelerator. It lives as long as the process. */
struct libprof_device;

/* Structs of options begin with their size, and only ever grow at the end. A member that is zero has its default. A
 * service refuses one that sets a member which it does not know. */

struct libprof_device_options {
    uint32_t size;
    int index;
    const char *api;   /* 1 to 15 small letters, such as "opencl"; the report then calls device 0 "opencl0" */
    const char *model; /* as its maker calls it */
};

/* What a site's calls are for, which changes how their time is judged. */
#define LIBPROF_ROLE_WAIT 2U          /* lasts as long as another thread makes it */
#define LIBPROF_ROLE_COMMUNICATION 4U /* between the processes of a job */
#define LIBPROF_ROLE_DEVICE_CALL 16U  /* of a device's API */
#define LIBPROF_ROLE_DEVICE_WAIT 32U  /* waits for a device */

struct libprof_site_options {
    uint32_t size;
    enum libprof_kind kind;
    const char *name; /* a C++ name is demangled */
    const char *object;
    const char *category;
    const struct libprof_device *device; /* for a kernel or copy, which must have one */
    uint64_t roles;
};

struct libprof_setting_options {
    uint32_t size;
    bool is_list;               /* of items between commas */
    const char *variable;       /* begins with LIBPROF_PLUGIN_ */
    const char *const *choices; /* the only values allowed, in any letter case, and then NULL */
};

/* Follows the calls of one API to the work that they cause on its devices. It joins the two, relates their clocks,
 * groups work by shape, finds each device's busy and idle time, and counts whatever does not add up. */
struct libprof_tracker;

enum libprof_effect { LIBPROF_CAUSES_NO_WORK, LIBPROF_CAUSES_COPY, LIBPROF_CAUSES_KERNEL };

/* A call of the API, on the host. */
struct libprof_call {
    uint32_t size;
    enum libprof_effect effect;
    const struct libprof_site *site;
    uint32_t id; /* what its work will name it by. If this is zero, begin_call chooses one */
    /* Set by begin_call. */
    libprof_position position;
    uint64_t start_ticks;
    /* For end_call. With either, the call causes no work after all. */
    int error;
    bool was_captured; /* into a graph, to run later */
};

#define LIBPROF_WORK_SHARES_CALL 1U /* with the other kernels of a graph, so the call's time is not its own */
#define LIBPROF_WORK_IS_LENGTH 2U   /* only `end - start` is known, and that roughly */

enum { LIBPROF_SHAPE_WORDS = 6 };

/* A kernel or copy that has run. Without an `end` it is counted, but not timed. */
struct libprof_device_work {
    uint32_t size;
    enum libprof_kind kind;
    const char *name;
    uint64_t start, end; /* in nanoseconds */
    /* For a device with a clock of its own: any moment during the call, on that clock. */
    uint64_t queued;
    uint64_t bytes;
    int device; /* its index */
    uint32_t call_id, stream, flags;
    uint64_t shape[LIBPROF_SHAPE_WORDS]; /* the collector's own; work with the same shape and stream is one group */
};

struct libprof_tracker_options {
    uint32_t size;
    struct libprof_collector *collector; /* which gets the counts */
    const char *api;                     /* as for a device */
    /* Writes the arguments of a group as a JSON object. Without it there are no groups. */
    void (*describe)(const struct libprof_device_work *work, char *json, size_t size);
    /* Reads the clock that all of the API's times are on, or returns false. The default is CLOCK_MONOTONIC. */
    bool (*read_clock)(uint64_t *ns);
    /* Warnings that know the API's causes, for the counts failed_launches, untimed_records, unmatched_records and
     * launches_without_records. */
    const char *if_failed, *if_untimed, *if_unmatched, *if_missing;
};

/* What libprof does for a collector. Each service may be called from any thread, and copies its strings. */
struct libprof_services {
    uint32_t size;
    uint32_t version;

    /* Runs `work` isolated; for code that is entered from elsewhere than libprof, such as a driver's callback.
     * The thread cannot be cancelled meanwhile. Returns 0, or -ENOMEM without having run it. */
    int (*isolate)(void (*work)(void *context), void *context);

    /* The next two are for the program's own thread, outside isolation. */

    /* Opens a frame under the thread's current one, and returns its position; 0 if it could only be counted.
     * With LIBPROF_STACKS, the callers in between come with it. */
    libprof_position (*open_frame)(const struct libprof_site *site);
    /* Closes the thread's latest frame from open_frame. In the timeline, `correlation` links it to the work that it
     * caused, unless that is zero. */
    void (*close_frame)(uint32_t correlation);

    /* All that follow must be called isolated. */

    /* Item `index` of a setting such as "LIBPROF_PAPI_EVENTS", or NULL past the last. A single value is item 0. */
    const char *(*setting)(const char *variable, size_t index);
    /* From init only. Adds a slot to the values of start and stop, or of deliver. Returns 0; -ENOSPC past the limit;
     * -EEXIST if the name is taken; or -EINVAL. After a failure the collector stays off. */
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

    /* Each finds or adds a site, and returns NULL without memory. A C++ name is demangled. `category` may be NULL.
     * `device` is a CUDA device's index; find_site takes any device.
     * `arguments` is a JSON object for a group, and otherwise NULL; `site` may be NULL, but not a facet. */
    const struct libprof_site *(*site)(enum libprof_kind kind, const char *name, const char *object, int device,
                                       const char *category);
    const struct libprof_site *(*facet)(const struct libprof_site *site, enum libprof_facet facet,
                                        const char *arguments);
    /* Records work that has run, under the frame that caused it. What is delivered to a facet is not added to its
     * site, and needs no cause. With a NULL site, the work is counted as lost. `self` is needed only with values. */
    void (*deliver)(struct libprof_collector *self, libprof_position cause, const struct libprof_site *site,
                    const struct libprof_work *work);
    /* Sets a figure of a CUDA device's in the report, such as "busy_ns". */
    void (*set_device_value)(int device, const char *key, uint64_t value);
    /* From init only. Adds LIBPROF_METRIC_ labels to a metric that it has declared. */
    void (*label_metric)(struct libprof_collector *self, const char *name, uint32_t labels);

    /* Check for those that follow with LIBPROF_HAS_SERVICE. The three clocks need no isolation. */

    /* CLOCK_MONOTONIC, whatever the program has done to clock_gettime. */
    uint64_t (*now_ns)(void);
    /* The clock that frames are timed with, which is cheaper to read. Its rate must be measured against now_ns. */
    uint64_t (*ticks)(void);
    /* When the thread's latest open_frame or close_frame took effect, on that clock. */
    uint64_t (*frame_ticks)(void);
    /* The path of the first loaded library that `is_wanted` accepts, or NULL. Like dlopen it takes the loader's lock,
     * which in a forked child may belong to a thread that no longer exists. */
    const char *(*find_library)(bool (*is_wanted)(const char *path, const void *context), const void *context);
    /* Whether a report will be written, as it is once any call has been recorded. */
    bool (*has_recorded)(void);
    /* Each finds or adds, and returns NULL without memory or for options that it cannot use. */
    const struct libprof_device *(*find_device)(const struct libprof_device_options *options);
    const struct libprof_site *(*find_site)(const struct libprof_site_options *options);
    /* As set_device_value, for a device of any API. `device` may be NULL. */
    void (*set_device_figure)(const struct libprof_device *device, const char *key, uint64_t value);
    /* Returns the result or a negative errno. It needs no isolation, and leaves errno alone. */
    long (*system_call)(long number, long first, long second, long third);

    /* From init only. Has `setting` answer for a variable of the plugin's own. Returns 0; -EEXIST; -ENOSPC past 64;
     * -EINVAL; or -ENOMEM. */
    int (*declare_setting)(const struct libprof_setting_options *options);
    /* From init only. Adds a file that lies beside libprof.so to a variable that lists paths between colons. */
    void (*add_to_path_list)(const char *variable, const char *file);

    /* NULL without memory, or for options that it cannot use. A tracker lives as long as the process. */
    struct libprof_tracker *(*new_tracker)(const struct libprof_tracker_options *options);
    /* In place of open_frame and close_frame, and like them outside isolation. */
    void (*begin_call)(struct libprof_tracker *tracker, struct libprof_call *call);
    void (*end_call)(struct libprof_tracker *tracker, const struct libprof_call *call);
    /* In place of deliver. A batch costs less than its pieces. The call must be among the latest 262,000 or so. */
    void (*add_work)(struct libprof_tracker *tracker, const struct libprof_device_work *works, size_t count);
    /* Brings the counts and busy times in the report up to date, as libprof does after the collector's flush. */
    void (*publish)(struct libprof_tracker *tracker);
    /* A copy that lives as long as the process, and is the same for the same text; for the name of a kernel that may be
     * unloaded before it is reported. Needs no isolation. Past 65,536 names, or without memory, gives "(other names)".
     */
    const char *(*keep_name)(const char *name);
};

#define LIBPROF_HAS_SERVICE(services, member) ((services)->size > offsetof(struct libprof_services, member))

/* Start, stop and the thread functions are safe in a signal handler and inside malloc. Without this flag they are not
 * called around functions of libc or of an allocator, and the report counts those calls. */
#define LIBPROF_COLLECTOR_ASYNC_SAFE 1U
/* With that flag, this one has start and stop called around each sample too. What they measure there is taken out of
 * the open calls' values, for the sums that are neither LIBPROF_METRIC_OF_PROCESS nor LIBPROF_METRIC_WITHIN_CALL. */
#define LIBPROF_COLLECTOR_SUBTRACTS_SAMPLES 2U
/* With the first flag, start and stop may be run without isolation, which saves most of their cost. They then use only
 * general registers and a little stack, call only services that need no isolation, and may be interrupted or repeated.
 */
#define LIBPROF_COLLECTOR_NEEDS_NO_ISOLATION 4U

/* Every function but init may be NULL. Those that return int give 0 or a negative errno. -EAGAIN leaves that call or
 * thread unmeasured, and the report counts it. Any other error turns the collector off, with that as the reason. */
struct libprof_collector {
    uint32_t size;
    uint32_t version;
    const char *name;
    uint32_t flags; /* read after init, which may set them */

    /* Runs once, before the program's constructors. Returns NULL, or the reason why this collector stays off. */
    const char *(*init)(const struct libprof_services *services);

    /* Runs on a thread before its first start. */
    int (*thread_init)(void **state);
    /* Runs on the ending thread; for an async-safe collector, possibly on another once it has ended. */
    void (*thread_exit)(void *state);

    /* `values` has a slot for each declared metric. Stop finds there what start left, and replaces it with the values
     * of the call. */
    int (*start)(void *state, uint64_t *values);
    int (*stop)(void *state, uint64_t *values);

    /* Runs once before the report is written: the last chance to deliver. At _exit it runs only for a collector
     * that has a tracker, and is abandoned if it crashes or takes long. */
    void (*flush)(void);
    /* Runs in a forked child before anything else, and must be async-safe. No thread's state is used again. */
    void (*after_fork)(void);

    /* Delivers what has finished, without waiting for more: a part of the recording is about to be read. */
    void (*catch_up)(void);
    /* For libprof's own collectors. Runs after init when a recording begins in a program that is already running. */
    void (*join)(void);
};

/* What a plugin defines. */
extern __attribute__((visibility("default"))) struct libprof_collector libprof_plugin;

#ifdef __cplusplus
}
#endif

#endif
