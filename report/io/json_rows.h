/* Reads the entries of a report's "functions", "tree" and "timeline", each from its own small JSON object. */
#ifndef LIBPROF_JSON_ROWS_H
#define LIBPROF_JSON_ROWS_H

#include "report/io/json_items.h"
#include "report/model/profile.h"

/* Each appends to the profile, or returns false with the cause in `error`. None checks that the rows and processes
 * which an entry names are there. */
bool json_read_row(struct profile *profile, const struct json_item *object, char error[PROFILE_ERROR_SIZE]);
bool json_read_node(struct profile *profile, const struct json_item *object, char error[PROFILE_ERROR_SIZE]);
bool json_read_event(struct profile *profile, const struct json_item *object, char error[PROFILE_ERROR_SIZE]);

/* Says that `key` in the report's member `part` is no whole number. Returns false. */
bool json_refuse_number(char error[PROFILE_ERROR_SIZE], const char *key, const char *part);

#endif
