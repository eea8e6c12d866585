/* The patterns, what each has matched, and what was skipped. Isolated, under the loader's lock. */
#ifndef LIBPROF_COVERAGE_H
#define LIBPROF_COVERAGE_H

#include "preload/loader/object.h"
#include "report/settings/pattern_index.h"
#include "report/settings/presets/presets.h"
#include "report/settings/rule.h"
#include "report/settings/settings.h"

struct covered_pattern {
    struct pattern pattern;
    struct rule *rule;           /* NULL without braces */
    const struct preset *preset; /* that it is part of, or NULL */
    bool is_implied;             /* by a setting of the recording window, so it need match nothing */
    bool is_added;               /* while the recording was under way */
    bool holds_window, begins_step;
    bool is_stand_in, is_retired; /* see presets_stand_ins() */
    bool is_in_index;
    bool covers_latest_object;
    size_t wrapped; /* a function counts once in a preset */
    size_t excluded;
    bool saw_object;
    bool saw_stripped_object;
    const char *skip_reason; /* of a function that it matched */
    const char *near_miss;   /* a glob that would have matched a Python function */
    uint64_t published;      /* a hash of what the report's fact was made from */
};

struct brief_text {
    char text[200];
};

/* Parses the user's patterns, and then those of the presets. Returns how many there are. */
size_t coverage_init(void);
/* Puts the functions and presets of `more`, which must stay and may be NULL, in the place of any added before. */
size_t coverage_add(const struct settings *more);
struct covered_pattern *coverage_patterns(size_t *count);
/* After a stop, under the loader's load lock. Their rules stay. */
void coverage_free_patterns(void);

bool coverage_names_preset(const char *name);
bool coverage_has_preset(const struct preset *preset);
/* Whether the preset's stand-ins are to be passed over from now on, because its library does their work. */
void coverage_retire_stand_ins(const struct preset *preset, bool is_retired);

/* Of plain names, if there are many. */
struct pattern_index *coverage_index(void);

/* A name for a message. A long one ends in dots, and so leaves room for the cause. */
struct brief_text coverage_brief(const char *name);

void coverage_note_program(const char *name);
/* If the object is stripped, messages will say so. */
void coverage_note_symbols(const struct object *object, const struct symbol_files *files);
void coverage_note_wrapped(void);
void coverage_note_skipped(const char *name, const char *object, const char *reason);

/* For when nothing can be wrapped at all. `reason` must stay valid. */
void coverage_fail_all(const char *reason);

/* Brings the report's facts up to date, with a message for each pattern or whole preset that has wrapped nothing. */
void coverage_publish(void);

/* The same for one pattern of Python functions. It needs no lock of the loader's. */
void coverage_publish_pattern(struct covered_pattern *entry);

/* Whether a function that was wrapped before counts for the pattern all the same. */
static inline bool coverage_awaits_match(const struct covered_pattern *entry)
{
    return entry->is_added && !entry->wrapped;
}

size_t coverage_wrapped_count(void);
size_t coverage_skipped_count(void);

#endif
