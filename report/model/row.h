/* One function, range or kernel of a profile, with its numbers. docs/report.md gives the meaning of each. */
#ifndef LIBPROF_ROW_H
#define LIBPROF_ROW_H

#include "report/format/capture_layout.h"
#include "report/model/arguments.h"
#include "report/model/compact/shares.h"
#include "report/model/device.h"
#include "report/model/histogram.h"
#include "report/model/metrics.h"

/* What tells rows apart. Strings are valid UTF-8. */
struct row_key {
    const char *name;      /* with no parameter list */
    const char *signature; /* empty unless the name is a C++ one */
    const char *object;
    struct device_id device;
    enum capture_kind kind;
};

/* Places in profile_share_fields. */
enum share_field { SHARE_CALLS, SHARE_TOTAL, SHARE_SELF, SHARE_GPU, SHARE_BYTES, SHARE_FLOPS, SHARE_FIELD_COUNT };

/* One field of a row's shares, over the ranks. */
struct rank_range {
    bool is_known;
    uint64_t min, max, min_rank, max_rank;
    double mean;
};

struct row_ranks {
    uint64_t count;
    struct rank_range ranges[SHARE_FIELD_COUNT];
};

/* How long the calls took that launched a kernel or copy, and how long it then waited. */
enum launch_time { LAUNCH_API, LAUNCH_QUEUE, LAUNCH_TIME_COUNT };

enum { ROW_MAX_LABELS = 4 };

/* A row with no key holds the numbers of a group or of a launch time. */
struct profile_row {
    struct row_key key;
    uint64_t calls, completed, untimed, resumed, approximate;
    uint64_t estimated, total_error_ns, self_error_ns; /* under the overhead budget */
    uint64_t total_ns, self_ns, gpu_ns, overhead_ns, detached_ns;
    uint64_t bytes, flops; /* of completed calls, as are the next three */
    uint64_t min_ns, max_ns;
    struct histogram histogram;
    share_list shares;
    ARRAY_OF(struct row_group) groups;
    struct map group_places; /* for measures_add_group() */
    /* Each of these may be NULL. */
    struct profile_counters *counters;
    struct profile_row *launch_times[LAUNCH_TIME_COUNT];
    struct row_ranks *ranks; /* as ranks_conclude() left them */
    char *category;          /* a collector's word for it */
    /* In "gemm [warm-up] [thread 7]", where each " [" is. What comes before one names a row that this is a part of.
     * A zero ends them. */
    uint16_t label_starts[ROW_MAX_LABELS];
    enum precision precision;
    uint16_t roles;   /* of enum row_role */
    bool is_gathered; /* a selection made it out of other rows */
    bool overloaded;  /* another row has the same name, so this one goes by its signature */
};

#define MEASURES_EMPTY ((struct profile_row){.min_ns = UINT64_MAX})

/* The calls of a row that had the same arguments. */
struct row_group {
    argument_list arguments;
    bool is_labelled; /* the program's labels made it, so its calls may also be in a group of arguments */
    struct profile_row measures;
};

/* A number that is stored under `key`, and summed in a merge. */
struct profile_field {
    const char *key;
    size_t offset;
    bool always; /* otherwise stored only when it is not zero */
};

enum { ROW_FIELD_COUNT = 15 };

/* Each list ends with a NULL key. */
extern const struct profile_field profile_row_fields[ROW_FIELD_COUNT + 1], profile_share_fields[SHARE_FIELD_COUNT + 1];
extern const char *const profile_kind_names[KIND_COUNT], *const profile_precision_names[PRECISION_COUNT];
extern const char *const profile_launch_time_names[LAUNCH_TIME_COUNT];

static inline uint64_t *profile_field_in(const void *row_or_node, const struct profile_field *field)
{
    return (uint64_t *)((uintptr_t)row_or_node + field->offset);
}

static inline bool profile_kind_is_gpu(enum capture_kind kind)
{
    return kind == KIND_KERNEL || kind == KIND_COPY;
}

void profile_row_free(struct profile_row *row);
void profile_row_add_extremes(struct profile_row *row, uint64_t min_ns, uint64_t max_ns);

/* What a report stores as its category: its precision, if it has no other. NULL if it has neither. */
const char *profile_row_category(const struct profile_row *row);
/* An empty one if it has none. */
const struct profile_row *profile_row_launch_time(const struct profile_row *row, enum launch_time which);
/* Zero if no call has completed. */
uint64_t profile_row_median(const struct profile_row *row);

const char *profile_row_name(const struct profile_row *row);
uint64_t profile_row_percentile(const struct profile_row *row, unsigned percent);
/* The time in which its FLOPs and bytes were done: the GPU time that it caused, if any, or else that of its completed
 * calls. Zero if it is not known, as when some of the GPU time is that of calls which are still open. */
uint64_t profile_row_working_ns(const struct profile_row *row);
/* Over that time, or zero. */
uint64_t profile_row_bytes_per_second(const struct profile_row *row);
/* Whether a time of the row comes in part from the overhead budget's spot checks. */
static inline bool profile_row_is_estimate(const struct profile_row *row)
{
    return row->estimated || row->self_error_ns;
}
/* Whether libprof's own cost is more than a tenth of the row's self time. */
bool profile_row_is_distorted(const struct profile_row *row);

#endif
