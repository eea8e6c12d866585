/* Loads libcupti. It is never linked: a copy loaded before the program's own breaks `import torch`. */
#ifndef LIBPROF_CUPTI_LIBRARY_H
#define LIBPROF_CUPTI_LIBRARY_H

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>
#include <stdbool.h>

#define CUPTI_FUNCTIONS(X) \
    X(GetVersion) \
    X(GetResultString) \
    X(GetCallbackName) \
    X(GetTimestamp) \
    X(GetDeviceId) \
    X(Subscribe) \
    X(Unsubscribe) \
    X(EnableCallback) \
    X(EnableDomain) \
    X(ActivitySetAttribute) \
    X(ActivityRegisterCallbacks) \
    X(ActivityEnable) \
    X(ActivityFlushAll) \
    X(ActivityGetNextRecord) \
    X(ActivityGetNumDroppedRecords)

#define CUPTI_MEMBER(name) __typeof__(cupti##name) *name; /* NOLINT(bugprone-macro-parentheses): it declares */

struct cupti_library {
    CUPTI_FUNCTIONS(CUPTI_MEMBER)
    CUPTI_MEMBER(ActivityEnableDriverApi) /* NULL in older releases */
    void *handle;
    const char *path;
    uint32_t version;
};

extern struct cupti_library cupti;

/* All isolated. Reasons stay valid until the next call. */

/* Fills `cupti`, from `chosen` if that is not NULL. Only once the driver is loaded, because CUPTI 13.2 crashes without
 * it. Returns NULL, or why not. */
const char *cupti_library_load(const char *chosen);

/* Returns NULL for success, and otherwise words the failure of `call`. */
const char *cupti_library_check(const char *call, CUptiResult result);

#endif
