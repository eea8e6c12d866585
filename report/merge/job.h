/* The ranks of a merged profile. A rank is every process that has its number: its children, and other runs. */
#ifndef LIBPROF_JOB_H
#define LIBPROF_JOB_H

#include "report/model/profile.h"

#define JOB_NO_RANK SIZE_MAX

struct rank {
    uint64_t number;
    const char *host; /* points into the profile */
    size_t runs;
    uint64_t wall_ns; /* of each run's longest process */
    uint64_t starting_ns, communication_ns, working_ns;
};

struct job {
    ARRAY_OF(struct rank) ranks; /* in order */
    size_t *rank_of;             /* for each process, an index or JOB_NO_RANK */
    uint64_t size;               /* as the launcher gave it, or zero */
    size_t hosts;
    bool is_mixed; /* of jobs that differ in their ranks, so that the sums of two ranks cannot be compared */
};

/* Returns false without memory. Free it either way. */
bool job_init(struct job *job, const struct profile *profile);
void job_free(struct job *job);

/* Fills in each rank's values in a row, of `count` of profile_share_fields from `first` on: those of one field, then
 * those of the next. False if the report does not hold them. */
bool job_values(const struct job *job, const struct profile_row *row, enum share_field first, size_t count,
                uint64_t *values);

#endif
