/* A report's "sampled". */
#ifndef LIBPROF_JSON_SAMPLED_H
#define LIBPROF_JSON_SAMPLED_H

#include "report/io/json_items.h"
#include "report/io/json_writer.h"
#include "report/model/profile.h"

/* Writes the object. */
void json_sampled_write(struct json_writer *writer, const struct profile *profile);

/* Appends one entry of a list to the profile, or returns false with the cause in `error`. */
typedef bool json_entry_reader(struct profile *profile, const struct json_item *object, char *error);

/* For the member `key` of the object; NULL if that is worked out afresh, or is a later release's. */
json_entry_reader *json_sampled_reader_for(const char *key);

/* Once the whole report is read. Returns the list in which an entry names something that is not there, or NULL. */
const char *json_sampled_find_stray(const struct profile *profile);

#endif
