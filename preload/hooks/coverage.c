#include "preload/hooks/coverage.h"

#include "preload/environment.h"
#include "preload/facts.h"
#include "preload/messages.h"

#include <errno.h>
#include <stdio.h>

static ARRAY_OF(struct covered_pattern) patterns;
static const char *program = "the program";
static bool program_is_stripped;
static const char *total_failure;
static size_t wrapped_count, skipped_count;

size_t coverage_init(void)
{
    const string_list *texts = &settings.items[SETTING_FUNCTIONS];
    bool includes = false;
    for (size_t i = 0; i < texts->count; i++) {
        struct covered_pattern *entry = ARRAY_APPEND(&patterns);
        if (!entry || !pattern_parse(&entry->pattern, texts->items[i])) {
            messages_warn("no function is wrapped: out of memory");
            return patterns.count = 0;
        }
        includes |= !entry->pattern.excludes;
    }
    if (patterns.count && !includes)
        messages_warn("LIBPROF_FUNCTIONS only excludes, so nothing is wrapped; add what to include, such as '*@%s'",
                      program_invocation_short_name);
    return patterns.count;
}

struct covered_pattern *coverage_patterns(size_t *count)
{
    *count = patterns.count;
    return patterns.items;
}

void coverage_note_program(const char *name, bool is_stripped)
{
    program = name;
    program_is_stripped = is_stripped;
}

void coverage_note_wrapped(void)
{
    wrapped_count++;
}

void coverage_note_skipped(const char *name, const char *object, const char *reason)
{
    skipped_count += facts_set(FACT_SKIPPED, name, object, reason, 0);
}

void coverage_fail_all(const char *reason)
{
    total_failure = reason;
}

static void explain(const struct covered_pattern *entry, char *message, size_t size)
{
    const struct pattern *pattern = &entry->pattern;
    const char *text = pattern->text;
    if (total_failure)
        snprintf(message, size, "'%s' wrapped nothing: %s", text, total_failure);
    else if (entry->skip_reason)
        snprintf(message, size, "'%s' wrapped nothing: what it matched was skipped, because %s", text,
                 entry->skip_reason);
    else if (entry->excluded)
        snprintf(message, size, "'%s' wrapped nothing: a ! pattern excludes all that it matched", text);
    else if (!entry->saw_object)
        snprintf(message, size,
                 "'%s' matched nothing: %s loads no file named like '%s'. The glob must cover the whole name, as "
                 "'libz*' does; see: libprof list %s",
                 text, program, pattern->object_glob, program);
    else if (pattern->object_glob && entry->saw_stripped_object)
        snprintf(message, size,
                 "'%s' matched nothing: '%s' is stripped and exports no such function. Install its debug symbols, or "
                 "see what can be wrapped: libprof list %s '*@%s'",
                 text, pattern->object_glob, program, pattern->object_glob);
    else if (!pattern->object_glob && program_is_stripped)
        snprintf(message, size,
                 "'%s' matched nothing: %s is stripped and loads no library that defines it. Install its debug "
                 "symbols, or see what can be wrapped: libprof list %s",
                 text, program, program);
    else
        snprintf(message, size,
                 "'%s' matched nothing: %s and its libraries have no such function. It may be inlined, or need its "
                 "namespace or a '*'; see what can be wrapped: libprof list %s",
                 text, program, program);
}

void coverage_publish(void)
{
    for (const struct covered_pattern *entry = patterns.items; entry < patterns.items + patterns.count; entry++) {
        char message[4096] = "";
        if (!entry->pattern.excludes && !entry->wrapped)
            explain(entry, message, sizeof message);
        facts_set(FACT_PATTERN, entry->pattern.text, message, "", entry->wrapped);
    }
}

size_t coverage_wrapped_count(void)
{
    return wrapped_count;
}

size_t coverage_skipped_count(void)
{
    return skipped_count;
}
