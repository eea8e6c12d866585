/* A hybrid processor has a PMU for each kind of core, and an event counts only on the cores of its own. */
#ifndef LIBPROF_CORE_KINDS_H
#define LIBPROF_CORE_KINDS_H

#include <stddef.h>
#include <stdint.h>

enum { MAX_CORE_KINDS = 4 };

struct core_kinds {
    size_t count; /* may exceed the maximum */
    uint32_t pmu_types[MAX_CORE_KINDS];
};

/* If all cores are alike, or sysfs does not tell, there is one kind, whose type is zero: the kernel's default. */
struct core_kinds core_kinds_read(void);

#endif
