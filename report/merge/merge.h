/* Adds profiles together. */
#ifndef LIBPROF_MERGE_H
#define LIBPROF_MERGE_H

#include "report/model/profile.h"

struct merge {
    struct profile sum;
    struct map claimed; /* for merge_claim_processes() */
    struct map seen;    /* a set of what the coverage of `sum` lists */
    /* Set these before the first addend. */
    bool drops_path_counters;  /* which would take most of the memory */
    bool keeps_tree_in_pieces; /* see pieces.h */
};

enum merge_result {
    MERGE_ADDED,
    MERGE_REPEATED, /* every process is in the sum already, so nothing was added */
    MERGE_OVERLAPS, /* some are; rows cannot be taken apart by process, so nothing was added */
    MERGE_SHADOWED, /* a snapshot of one is, and has less than this, but nothing was added */
};

/* Lets each process count once. `claimed` is empty at first. On MERGE_ADDED it has the addend's too. */
enum merge_result merge_claim_processes(struct map *claimed, const struct profile *addend);

void merge_init(struct merge *merge);
/* Each takes what it can from `addend` instead of copying it, and leaves it fit only to be freed. A failed allocation
 * shows in memory_failures(). The second leaves out the rows, the tree, the samples and the timeline, and does not
 * touch them. */
enum merge_result merge_add(struct merge *merge, struct profile *addend);
enum merge_result merge_add_summary(struct merge *merge, struct profile *addend);
/* Call it once, after the last addend: names overloads, and compares ranks. */
void merge_finish(struct merge *merge);
void merge_free(struct merge *merge);

#endif
