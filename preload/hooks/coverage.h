/* The patterns, what each has matched, and what was skipped. Isolated, under the loader's lock. */
#ifndef LIBPROF_COVERAGE_H
#define LIBPROF_COVERAGE_H

#include "preload/hooks/pattern.h"

struct covered_pattern {
    struct pattern pattern;
    size_t wrapped;
    size_t excluded;
    bool saw_object;
    bool saw_stripped_object;
    const char *skip_reason; /* of a function that it matched */
};

/* Parses the settings' patterns. Returns how many there are. */
size_t coverage_init(void);
struct covered_pattern *coverage_patterns(size_t *count);

void coverage_note_program(const char *name, bool is_stripped);
void coverage_note_wrapped(void);
void coverage_note_skipped(const char *name, const char *object, const char *reason);

/* For when nothing can be wrapped at all. `reason` must stay valid. */
void coverage_fail_all(const char *reason);

/* Brings the report's facts up to date, with a message for each pattern that has wrapped nothing. */
void coverage_publish(void);

size_t coverage_wrapped_count(void);
size_t coverage_skipped_count(void);

#endif
