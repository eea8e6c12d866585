/* The profile: what a capture or a report holds, and what every format is a view of. docs/report.md gives the meaning
 * of each field.
 *
 * Nothing here is thread-safe. Functions that allocate survive a failure, which shows in memory_failures(). */
#ifndef LIBPROF_PROFILE_H
#define LIBPROF_PROFILE_H

#include "report/base/text.h"
#include "report/model/coverage.h"
#include "report/model/job_summary.h"
#include "report/model/row.h"
#include "report/model/sampled/sampled.h"
#include "report/model/warnings.h"

enum { PROFILE_VERSION = 1, PROFILE_ERROR_SIZE = 256 };

/* Where a caller made its call. It owns its strings. */
struct code_location {
    char *path, *identity; /* of the object's file */
    uint64_t address;
    char *file; /* of the source; NULL if it is not known */
    uint64_t line;
    stored_remainder remainder;
};

struct profile_node {
    size_t parent; /* an id, which is an index plus one; zero for a root. Always less than the node's own id */
    size_t row;
    size_t process;
    int64_t thread;
    bool folded;
    /* Only in a tree that has samples woven into it. */
    bool is_shared_out; /* it stands under several sampled callers, with its numbers divided by their samples */
    bool is_inlined;
    uint64_t calls, estimated, total_ns, self_ns, gpu_ns;
    struct profile_counters *counters; /* may be NULL; none is a mean */
    struct code_location *location;    /* of a caller; else NULL */
};

typedef ARRAY_OF(struct profile_node) node_list;

struct packed_piece {
    packed_records records;
    size_t node_count;
};

/* pieces.h explains them. */
struct tree_pieces {
    ARRAY_OF(struct packed_piece) packed;
    node_list last;
    size_t node_count;   /* in all */
    size_t nodes_before; /* only in what a visitor is given: added to an id, it gives the id in the whole tree */
};

struct profile_event {
    uint32_t row, process;
    int32_t thread; /* zero on a GPU */
    uint32_t stream, correlation;
    bool is_open;
    uint64_t start_ns; /* from the start of its process */
    uint64_t duration_ns;
};

/* How `libprof run` was asked to start the program. It does not own its strings. */
struct invocation {
    char *const *argv;     /* NULL if it is not known */
    const char *transport; /* of --via, or NULL */
};

struct profile {
    ARRAY_OF(struct profile_process) processes;
    struct metrics metrics;
    ARRAY_OF(struct profile_row) rows;
    struct map row_index; /* each row's index plus one */
    node_list nodes;      /* empty if the tree is in `pieces` */
    struct tree_pieces pieces;
    ARRAY_OF(struct profile_event) events; /* the timeline, in no order */
    bool thins_timeline;   /* set before it is filled, if timeline_thin() would leave all that is needed */
    size_t thinned_events; /* how many that has removed */
    struct sampled sampled;
    struct profile_coverage coverage;
    struct warnings warnings;
    struct invocation invocation; /* never stored */
    /* A merge sets these. */
    struct job_summary job;
    struct clock_summary clock;
    /* A selection sets these. */
    bool is_sorted; /* the rows of each section are in the wanted order already */
    const struct profile_field *unknown_fields[ROW_FIELD_COUNT + 1]; /* which must not be shown; NULL ends them */
};

/* Ends with a NULL key. */
extern const struct profile_field profile_node_fields[];

void profile_init(struct profile *profile);
void profile_free(struct profile *profile);

/* Adds a warning that counts nothing. `text` may be any bytes, or NULL for none. */
void profile_warn(struct profile *profile, const char *text);
/* Returns a new list of the warnings, led by those about patterns that wrapped nothing. Those are derived each time,
 * since a pattern that is idle in one process of a merged report may match in another. */
struct warnings profile_all_warnings(const struct profile *profile);

/* Returns the row for `key`, adding it on first use; NULL without memory. Adding a row moves the others. */
struct profile_row *profile_row(struct profile *profile, const struct row_key *key);
/* The same, and quicker if the row has that index. */
struct profile_row *profile_row_likely_at(struct profile *profile, const struct row_key *key, size_t index);
/* Sets each row's `overloaded`. Call it once the rows are complete. */
void profile_name_overloads(struct profile *profile);

void profile_node_free(struct profile_node *node);
void profile_node_drop_location(struct profile_node *node);

/* Whether a selection has left the rows' values of the field with that key unknown. */
bool profile_lacks_field(const struct profile *profile, const char *key);

#endif
