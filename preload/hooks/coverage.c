#include "preload/hooks/coverage.h"

#include "preload/arguments/bound_rule.h"
#include "preload/process/process.h"
#include "preload/process/run.h"
#include "preload/process/spent.h"
#include "preload/store/facts.h"
#include "preload/store/messages.h"
#include "report/base/hash.h"
#include "report/settings/device_apis.h"
#include "report/settings/list_syntax.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { FEW_PATTERNS = 32, NAMED_LIBRARIES = 3, EXPLANATION_SIZE = 4096 };

/* The first few that were stripped. Those that are the system's come after the user's own. */
struct stripped_libraries {
    struct brief_text names[NAMED_LIBRARIES];
    size_t named;
    bool has_more;
};

static ARRAY_OF(struct covered_pattern) patterns;
static size_t own_pattern_count; /* the rest were added */
static const struct settings *added;
static struct pattern_index plain_names;
static struct stripped_libraries stripped_own, stripped_of_system;
static char *stale_debug_file;
static uint64_t circumstances; /* changes with anything that messages say of the program as a whole */
static const char *program = "the program";
static bool program_is_stripped;
static const char *total_failure;
static size_t wrapped_count, skipped_count;

static void free_rule(void *rule, size_t size)
{
    (void)size;
    if (rule)
        bound_rule_free_all(rule);
    rule_free(rule);
}

/* The texts must stay. The settings' parser has left out those with a faulty rule. */
static bool add_patterns(const string_list *texts, const struct covered_pattern *model)
{
    for (size_t i = 0; i < texts->count; i++) {
        if (rule_is_block(texts->items[i]))
            continue;
        char error[RULE_ERROR_SIZE] = "";
        struct covered_pattern *entry = ARRAY_APPEND(&patterns);
        if (!entry)
            return false;
        *entry = *model;
        entry->rule = model->is_implied ? NULL : rule_parse(texts->items[i], texts, error);
        spent_note(free_rule, entry->rule, 0);
        if (*error || !pattern_parse(&entry->pattern, texts->items[i]))
            return false;
    }
    return true;
}

static bool add_file(const char *text, const struct covered_pattern *model)
{
    string_list texts = {0};
    unsigned failures = memory_failures();
    char *copy = memory_copy_text(text);
    if (copy)
        list_split_file(&texts, copy);
    memory_free(copy);
    for (size_t i = 0; i < texts.count; i++)
        spent_note_memory(texts.items[i]);
    spent_note_memory((void *)texts.items);
    return memory_failures() == failures && add_patterns(&texts, model);
}

bool coverage_names_preset(const char *name)
{
    return settings_has(&settings, SETTING_PRESETS, name) || (added && settings_has(added, SETTING_PRESETS, name));
}

static bool is_named(const struct preset *preset)
{
    return coverage_names_preset(preset->name) ||
           (strcmp(preset->name, PRESET_TORCH) == 0 && coverage_names_preset(PRESET_TORCH_SHAPES));
}

bool coverage_has_preset(const struct preset *preset)
{
    return is_named(preset) || (preset->is_automatic && coverage_names_preset(PRESETS_AUTO));
}

static bool has_patterns_of(const struct preset *preset)
{
    for (size_t i = 0; i < patterns.count; i++) {
        if (patterns.items[i].preset == preset)
            return true;
    }
    return false;
}

static bool add_presets(struct covered_pattern model)
{
    for (const char *const *name = settings_table[SETTING_PRESETS].keywords; *name; name++) {
        model.preset = presets_find(*name);
        if (!model.preset || !coverage_has_preset(model.preset) || has_patterns_of(model.preset))
            continue;
        struct covered_pattern stand_in = model;
        stand_in.is_stand_in = true;
        const char *stand_ins = presets_stand_ins(model.preset);
        if (!add_file(model.preset->text, &model) || (stand_ins && !add_file(stand_ins, &stand_in)))
            return false;
    }
    return true;
}

void coverage_retire_stand_ins(const struct preset *preset, bool is_retired)
{
    for (struct covered_pattern *entry = patterns.items; entry < patterns.items + patterns.count; entry++)
        entry->is_retired = entry->preset == preset && entry->is_stand_in ? is_retired : entry->is_retired;
}

/* A preset's patterns are few and wide, and a symbol's first byte rules out most of them. Without memory, patterns
 * are left to be tried one by one. */
static void index_plain_names(size_t count)
{
    pattern_index_free(&plain_names);
    if (count <= FEW_PATTERNS || !pattern_index_init(&plain_names, count))
        return;
    for (size_t i = 0; i < count; i++)
        pattern_index_weigh(&plain_names, &patterns.items[i].pattern);
    for (size_t i = 0; i < count; i++)
        patterns.items[i].is_in_index = pattern_index_file(&plain_names, &patterns.items[i].pattern, i);
}

size_t coverage_init(void)
{
    /* Their API's collector reports these calls too, but may be off. */
    static char *profiler_calls[] = {PROFILER_SWITCH_PATTERN};
    /* The rules of an earlier recording stay, for calls that are still under way. */
    patterns.count = own_pattern_count = wrapped_count = skipped_count = 0;
    added = NULL;
    bool is_sound = add_patterns(&settings.items[SETTING_FUNCTIONS], &(struct covered_pattern){0});
    index_plain_names(is_sound ? patterns.count : 0);
    is_sound = is_sound && add_presets((struct covered_pattern){0});
    is_sound = is_sound && add_patterns(&settings.items[SETTING_ONLY_IN],
                                        &(struct covered_pattern){.is_implied = true, .holds_window = true});
    is_sound = is_sound && add_patterns(&settings.items[SETTING_STEP],
                                        &(struct covered_pattern){.is_implied = true, .begins_step = true});
    if (is_sound && settings_value(&settings, SETTING_PROFILER_API))
        is_sound = add_patterns(&(string_list){profiler_calls, 1, 1}, &(struct covered_pattern){.is_implied = true});
    if (!is_sound) {
        messages_warn(WARNING_MEMORY, "no function is wrapped: out of memory");
        return patterns.count = 0;
    }
    bool includes = false;
    for (size_t i = 0; i < patterns.count; i++)
        includes |= !patterns.items[i].pattern.excludes;
    if (patterns.count && !includes)
        messages_warn(WARNING_SETTING,
                      "LIBPROF_FUNCTIONS only excludes, so nothing is wrapped; add what to include, such as '*@%s'",
                      program_invocation_short_name);
    return own_pattern_count = patterns.count;
}

/* The earlier array stays, since Python's and PyTorch's threads read it with no lock. */
size_t coverage_add(const struct settings *more)
{
    size_t size = own_pattern_count * sizeof *patterns.items;
    struct covered_pattern *copy = memory_alloc(size + sizeof *copy);
    if (!copy)
        return patterns.count;
    spent_note_memory(patterns.items);
    patterns.count = 0;
    patterns.items = size ? memcpy(copy, patterns.items, size) : copy;
    patterns.capacity = own_pattern_count + 1;
    patterns.count = own_pattern_count;
    added = more;
    const struct covered_pattern model = {.is_added = true};
    if (more && (!add_patterns(&more->items[SETTING_FUNCTIONS], &model) || !add_presets(model))) {
        messages_warn(WARNING_MEMORY, "the functions of a block are not wrapped: out of memory");
        patterns.count = own_pattern_count;
    }
    return patterns.count;
}

void coverage_free_patterns(void)
{
    while (patterns.count)
        pattern_free(&patterns.items[--patterns.count].pattern);
}

struct covered_pattern *coverage_patterns(size_t *count)
{
    *count = patterns.count;
    return patterns.items;
}

struct pattern_index *coverage_index(void)
{
    return &plain_names;
}

struct brief_text coverage_brief(const char *name)
{
    struct brief_text brief;
    size_t length = strnlen(name, sizeof brief.text);
    bool fits = length < sizeof brief.text;
    if (!fits)
        length -= sizeof "...";
    /* Back to the start of a UTF-8 character. */
    while (!fits && length > 0 && (name[length] & 0xC0) == 0x80)
        length--;
    memcpy(mempcpy(brief.text, name, length), fits ? "" : "...", fits ? 1 : sizeof "...");
    return brief;
}

void coverage_note_program(const char *name)
{
    program = name;
}

static bool starts_with_any(const char *text, const char *const *starts)
{
    while (*starts && strncmp(text, *starts, strlen(*starts)) != 0)
        starts++;
    return *starts;
}

static void note_stripped_library(const struct object *object)
{
    /* Every program has these, and nobody's function is hidden in them. */
    static const char *const runtimes[] = {
        "libc.so", "libm.so", "libdl.so", "libpthread.so", "librt.so", "ld-linux", "libgcc_s.so", "libstdc++.so", NULL};
    static const char *const system_folders[] = {"/lib", "/usr/lib", NULL};
    struct stripped_libraries *list =
        starts_with_any(object->path, system_folders) ? &stripped_of_system : &stripped_own;
    if (list->has_more || starts_with_any(object->name, runtimes))
        return;
    struct brief_text name = coverage_brief(object->name);
    for (size_t i = 0; i < list->named; i++) {
        if (strcmp(list->names[i].text, name.text) == 0)
            return;
    }
    list->has_more = list->named == NAMED_LIBRARIES;
    if (!list->has_more)
        list->names[list->named++] = name;
    circumstances++;
}

void coverage_note_symbols(const struct object *object, const struct symbol_files *files)
{
    if (!symbol_files_are_stripped(files))
        return;
    if (*files->debug_path && !stale_debug_file) {
        stale_debug_file = memory_copy_text(files->debug_path);
        circumstances++;
    }
    if (*object->path && strcmp(object->name, program) != 0) {
        note_stripped_library(object);
        return;
    }
    program_is_stripped = true;
    circumstances++;
}

void coverage_note_wrapped(void)
{
    wrapped_count++;
}

void coverage_note_skipped(const char *name, const char *object, const char *reason)
{
    skipped_count += facts_skipped(name, object, reason);
}

void coverage_fail_all(const char *reason)
{
    total_failure = reason;
    circumstances++;
}

/* Returns whether it had any to name. */
static bool append_stripped(const struct stripped_libraries *list, char *message, size_t size)
{
    char names[sizeof list->names + 32] = "", *end = names;
    for (size_t i = 0; i < list->named; i++)
        end = stpcpy(stpcpy(end, i ? ", " : ""), list->names[i].text);
    size_t length = strlen(message);
    if (list->named)
        snprintf(message + length, size - length, " (it could also be a static function of %s%s, which %s stripped)",
                 names, list->has_more ? " or others" : "", list->named > 1 ? "are" : "is");
    return list->named > 0;
}

static void explain_python(const struct covered_pattern *entry, char *message, size_t size)
{
    const struct brief_text text = coverage_brief(entry->pattern.text),
                            file = coverage_brief(entry->pattern.object_glob);
    if (entry->skip_reason)
        snprintf(message, size, "'%s' wrapped nothing: %s", text.text, entry->skip_reason);
    else if (!entry->saw_object)
        snprintf(message, size, "'%s' matched nothing: %s ran no Python file named like '%s'", text.text, program,
                 file.text);
    else if (entry->near_miss)
        snprintf(message, size, "'%s' matched nothing: a Python function goes by its qualified name. Try '%s@%s'",
                 text.text, coverage_brief(entry->near_miss).text, file.text);
    else
        snprintf(message, size, "'%s' matched nothing: '%s' defines no such function", text.text, file.text);
}

static void explain(const struct covered_pattern *entry, char *message, size_t size)
{
    const struct pattern *pattern = &entry->pattern;
    const struct brief_text brief = coverage_brief(pattern->text), object = coverage_brief(pattern->object_glob ?: "");
    const char *text = brief.text;
    bool is_python = strncmp(program, "python", strlen("python")) == 0;
    if (total_failure)
        snprintf(message, size, "'%s' wrapped nothing: %s", text, total_failure);
    else if (pattern->is_of_python && !entry->excluded)
        explain_python(entry, message, size);
    else if (entry->skip_reason)
        snprintf(message, size, "'%s' wrapped nothing: what it matched was skipped, because %s", text,
                 entry->skip_reason);
    else if (entry->excluded)
        snprintf(message, size, "'%s' wrapped nothing: a ! pattern excludes all that it matched", text);
    else if (!entry->saw_object && !pattern->object_glob)
        snprintf(message, size, "'%s' matched nothing: %s was not found, or its symbols cannot be read", text, program);
    else if (!entry->saw_object)
        snprintf(message, size,
                 "'%s' matched nothing: %s loads no file named like '%s'. The glob must cover the whole name, as "
                 "'libz*' does; see: libprof list %s",
                 text, program, object.text, program);
    else if (pattern->object_glob && entry->saw_stripped_object)
        snprintf(message, size,
                 "'%s' matched nothing: '%s' is stripped and exports no such function. Install its debug symbols, or "
                 "see what can be wrapped: libprof list %s '*@%s'",
                 text, object.text, program, object.text);
    else if (!pattern->object_glob && is_python)
        snprintf(message, size,
                 "'%s' matched nothing: %s and its libraries have no such native function. For one that is written "
                 "in Python, add its file: '%s@FILE.py'",
                 text, program, text);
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
    if (total_failure || entry->skip_reason || entry->excluded || !entry->saw_stripped_object)
        return;
    /* The system's libraries are seldom the cause where there is another. */
    if (!pattern->object_glob && !append_stripped(&stripped_own, message, size) && !program_is_stripped && !is_python)
        append_stripped(&stripped_of_system, message, size);
    size_t length = strlen(message);
    if (stale_debug_file)
        snprintf(message + length, size - length, " (%s is not used, because it is of another build)",
                 coverage_brief(stale_debug_file).text);
}

/* A preset names many variants of each function, so only the whole of it is accounted for. Returns its end. */
static struct covered_pattern *publish_preset(struct covered_pattern *entry)
{
    const struct preset *preset = entry->preset;
    char name[64], message[EXPLANATION_SIZE];
    message[0] = '\0';
    snprintf(name, sizeof name, "the %s preset", preset->name);
    struct covered_pattern whole = {.pattern.text = name};
    bool is_observed = false;
    for (; entry < patterns.items + patterns.count && entry->preset == preset; entry++) {
        whole.wrapped += entry->wrapped;
        is_observed |= entry->is_retired;
        whole.excluded += entry->excluded;
        whole.skip_reason = whole.skip_reason ?: entry->skip_reason;
    }
    whole.wrapped += is_observed;
    /* PRESETS_AUTO took it, and the program has none of its functions. */
    if (!whole.wrapped && !whole.skip_reason && !total_failure && !is_named(preset))
        return entry;
    if (!whole.wrapped && (total_failure || whole.skip_reason || whole.excluded))
        explain(&whole, message, sizeof message);
    else if (!whole.wrapped)
        snprintf(message, sizeof message,
                 "%s matched nothing: %s loads no %s, or has it linked in without symbols; see: libprof list %s", name,
                 program, preset->subject, program);
    facts_pattern(name, message, whole.wrapped);
    return entry;
}

/* It is asked after each dlopen, for every line of a functions file. Never zero. */
static uint64_t state_of(const struct covered_pattern *entry)
{
    if (entry->wrapped)
        return 2 * entry->wrapped;
    uint64_t seen =
        (uint64_t)(entry->excluded > 0) << 2 | (uint64_t)entry->saw_object << 1 | entry->saw_stripped_object;
    uint64_t causes = hash_mix((uintptr_t)entry->skip_reason, (uintptr_t)entry->near_miss);
    return hash_mix(hash_mix(circumstances, causes), seen) << 1 | 1;
}

static void publish_pattern(struct covered_pattern *entry)
{
    char message[EXPLANATION_SIZE];
    message[0] = '\0';
    if (!entry->pattern.excludes && !entry->wrapped && !entry->is_implied)
        explain(entry, message, sizeof message);
    if (entry->wrapped || !entry->is_implied)
        facts_pattern(entry->pattern.text, message, entry->wrapped);
}

void coverage_publish_pattern(struct covered_pattern *entry)
{
    unsigned failures = memory_failures();
    process_lock();
    uint64_t state = state_of(entry);
    if (entry->published != state)
        publish_pattern(entry);
    entry->published = memory_failures() == failures ? state : 0;
    process_unlock();
}

void coverage_publish(void)
{
    for (struct covered_pattern *entry = patterns.items; entry < patterns.items + patterns.count;) {
        if (entry->preset)
            entry = publish_preset(entry);
        else
            coverage_publish_pattern(entry++);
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
