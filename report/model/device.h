/* A processor or an accelerator, and what a process saw of one. */
#ifndef LIBPROF_MODEL_DEVICE_H
#define LIBPROF_MODEL_DEVICE_H

#include "report/model/peaks.h"
#include "report/model/remainder.h"
#include "report/settings/device_apis.h"

#include <limits.h>

#define DEVICE_HOST_API "cpu"
#define DEVICE_NO_INDEX INT_MIN
#define DEVICE_HOST ((struct device_id){.api = DEVICE_HOST_API})

struct device_id {
    const char *api;  /* "cpu", "cuda": lower case, and with no digit at the end */
    int index;        /* DEVICE_NO_INDEX only in another tool's report */
    const char *name; /* "cuda0". It follows from the other two, and is set in the key of a profile's row */
};

/* Returns a new string, or NULL. */
char *device_name(struct device_id device);

/* Takes apart the name under which a report stores a device. Returns the new string that `device->api` points to, or
 * NULL. */
char *device_parse(struct device_id *device, const char *name);

enum device_figure {
    DEVICE_BUSY_NS,
    DEVICE_IDLE_NS,
    DEVICE_LONGEST_IDLE_NS,
    DEVICE_PEAK_BYTES,
    DEVICE_PEAK_MANAGED_BYTES,
    DEVICE_FIGURE_COUNT
};

struct device_usage {
    char *name;
    char *model;          /* NULL if it is not known */
    named_numbers values; /* under the keys that collectors gave, since a plugin may have its own */
    stored_remainder remainder;
};

/* Whether libprof gives a meaning to a value of that key. */
bool device_knows_key(const char *key);

/* Each is zero if it is not known. */
uint64_t device_figure(const struct device_usage *device, enum device_figure figure);
uint64_t device_peak(const struct device_usage *device, enum peak peak);
/* Whether it ran work or has peaks, as opposed to only holding memory. */
bool device_computes(const struct device_usage *device);

void device_usage_free(struct device_usage *device);

#endif
