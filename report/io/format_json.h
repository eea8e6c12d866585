/* The report: a profile as JSON. Rows and nodes are written and read one at a time, because jansson needs about a
 * kilobyte for each object that it holds. */
#ifndef LIBPROF_FORMAT_JSON_H
#define LIBPROF_FORMAT_JSON_H

#include "report/model/profile.h"

/* Routes jansson's allocations through memory.h. Call it once, before any JSON is read or written. */
void report_json_set_up(void);

/* Returns 0 or a negative errno. Uses no stdio. */
int report_write_json(const struct profile *profile, int fd);

/* Whether the text has the words by which a report names its format. They come first, unless a tool has moved them. */
bool report_json_is_announced(const char *text, size_t size);

/* Fills an empty profile from the `size` bytes of `head`, and then from `fd` unless that is negative. With an `fd`, the
 * head must announce the report. Returns 0, or a negative errno with the cause in `error`. Several threads may each
 * read a report at once. */
int report_read_json(struct profile *profile, const char *head, size_t size, int fd, char error[PROFILE_ERROR_SIZE]);

/* Words the negative errno with which a file could not be read. */
void report_describe_read_error(char error[PROFILE_ERROR_SIZE], int code);

#endif
