/* Filters, sorts, limits and groups a profile in place, so that no format needs to know of these.
 * No time is lost: what is left out is gathered in a row for each device and kind, and a warning says so. */
#ifndef LIBPROF_SELECTION_H
#define LIBPROF_SELECTION_H

#include "report/select/groups.h"

struct globs {
    char *const *items; /* a leading ! excludes */
    size_t count;
};

/* All zeros select everything. */
struct selection {
    struct globs names, kinds, devices;
    double least_share; /* in percent */
    size_t limit;       /* on the rows of each section */
    const char *order;  /* one of selection_orders(); NULL for self time */
    enum grouping grouping;
    bool groups_paths; /* threads and processes become roots of the tree, instead of splitting the rows */
};

/* Whether the selection may leave rows out. */
bool selection_filters(const struct selection *selection);

/* Whether selection_apply() changes the tree, and so needs it whole. */
bool selection_rewrites_tree(const struct selection *selection);

/* Returns a new list of what the profile can be sorted by, which ends with NULL; NULL without memory. */
const char **selection_orders(const struct profile *profile);

/* Call profile_name_overloads() first. Returns 0; -ENODATA if the grouping loses what the order needs; or -ENOMEM.
 * After an error the profile is fit only to be freed. */
int selection_apply(const struct selection *selection, struct profile *profile);

#endif
