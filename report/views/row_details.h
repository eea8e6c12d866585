/* The lines of the table that say more about a row, or about a GPU. */
#ifndef LIBPROF_ROW_DETAILS_H
#define LIBPROF_ROW_DETAILS_H

#include "report/model/profile.h"
#include "report/views/terminal.h"

enum { ROW_DETAILS_GROUPS = 3 };

/* Fills `groups` with those of the row that took longest, and returns how many. */
size_t row_details_longest_groups(const struct profile_row *row, const struct row_group *groups[ROW_DETAILS_GROUPS]);

/* Ends a line that has `used` columns so far with a group's arguments, and what it moved. */
void row_details_end_with_group(const struct terminal *terminal, size_t used, const struct row_group *group);

void row_details_print_bytes(const struct terminal *terminal, size_t indent, const struct profile_row *row);

/* A line for each GPU counter of the row. */
void row_details_print_gpu_counters(const struct terminal *terminal, size_t indent, const struct profile_row *row);

/* Busy and idle time and peak memory, over the processes that used `device`. Prints nothing if none is known. */
void row_details_print_device(const struct terminal *terminal, const struct profile *profile, const char *device);

/* NULL if no process knows it. */
const char *row_details_device_model(const struct profile *profile, const char *device);

#endif
