/* Small conveniences over jansson. Like jansson's own functions, they accept NULL wherever they take a value. */
#ifndef LIBPROF_JSON_VALUES_H
#define LIBPROF_JSON_VALUES_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* False unless it is a whole number from zero up. Another tool may have rewritten one as 4.8e10. */
bool values_read_count(const json_t *value, uint64_t *count);
bool values_real_to_count(double real, uint64_t *count);

/* Values above 2^63-1, which jansson cannot hold, become that. */
json_t *values_integer(uint64_t number);
void values_set_number(json_t *object, const char *key, uint64_t number);
/* Sets nothing if `value` is NULL. Takes `value`. */
void values_set(json_t *object, const char *key, json_t *value);

/* Returns a new string of compact JSON, or NULL. */
char *values_dump(const json_t *value);

#endif
