#include "report/settings/settings.h"

#include "report/base/spelling.h"
#include "report/base/sys.h"
#include "report/format/journal.h"
#include "report/settings/list_syntax.h"
#include "report/settings/output_name.h"
#include "report/settings/setting_values.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PREFIX SETTINGS_PREFIX

enum { MAX_FUNCTIONS_FILE_BYTES = 4 << 20, LEAST_SIZE = 64 << 10, USUAL_SIZE = 16 << 20, MAX_SIZE = 128 << 20 };

static const char *const run_variables[] = {RUN_ID_VARIABLE,
                                            RUN_FOLDER_VARIABLE,
                                            RUN_JOURNAL_VARIABLE,
                                            RUN_LIST_VARIABLE,
                                            RUN_FILTERS_VARIABLE,
                                            RUN_WINDOWS_VARIABLE,
                                            TEST_NO_QUICK_GATE_VARIABLE,
                                            TEST_BUDGET_PERIOD_VARIABLE,
                                            TEST_SAMPLE_PERIOD_VARIABLE,
                                            NULL};

struct parser {
    struct settings *settings;
    const char *folder;
    void (*complain)(const char *problem);
    unsigned problems;
};

__attribute__((format(printf, 2, 3))) static void object_to(struct parser *parser, const char *format, ...)
{
    char problem[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    parser->problems++;
    parser->complain(problem);
}

const char *settings_value(const struct settings *settings, enum setting_id id)
{
    return settings->items[id].count ? settings->items[id].items[0] : NULL;
}

size_t settings_size(const struct settings *settings, enum setting_id id)
{
    return strtoull(settings_value(settings, id) ?: "0", NULL, 10);
}

bool settings_has(const struct settings *settings, enum setting_id id, const char *item)
{
    for (size_t i = 0; i < settings->items[id].count; i++) {
        if (strcmp(settings->items[id].items[i], item) == 0)
            return true;
    }
    return false;
}

const char *settings_collector_name(enum collector_id id)
{
    return settings_table[SETTING_COLLECTORS].keywords[id];
}

bool settings_has_collector(const struct settings *settings, enum collector_id id)
{
    return settings_has(settings, SETTING_COLLECTORS, settings_collector_name(id));
}

#define COLLECTOR_LATENESS(id, name, symbol, when, subject, lateness) lateness,

enum collector_lateness settings_collector_lateness(enum collector_id id)
{
    static const enum collector_lateness all[] = {FOR_EACH_COLLECTOR(COLLECTOR_LATENESS)};
    return all[id];
}

static const char *first_plugin(const struct settings *settings)
{
    const string_list *chosen = &settings->items[SETTING_COLLECTORS];
    for (size_t i = 0; i < chosen->count; i++) {
        if (strchr(chosen->items[i], '/'))
            return chosen->items[i];
    }
    return NULL;
}

bool settings_has_plugins(const struct settings *settings)
{
    return first_plugin(settings) != NULL;
}

bool settings_is_of_plugin(const char *variable)
{
    return strncmp(variable, PREFIX "PLUGIN_", strlen(PREFIX "PLUGIN_")) == 0;
}

const char *settings_collector_of_start(const struct settings *settings)
{
    for (enum collector_id id = 0; id < COLLECTOR_COUNT; id++) {
        if (settings_has_collector(settings, id) && settings_collector_lateness(id) == LATE_IS_REFUSED)
            return settings_collector_name(id);
    }
    return first_plugin(settings);
}

/* Returns the index of `word` among the setting's keywords, or -1 after a complaint. */
static int keyword_index(struct parser *parser, const struct setting *setting, const char *word)
{
    for (int i = 0; setting->keywords[i]; i++) {
        if (spelling_distance(word, setting->keywords[i]) == 0)
            return i;
    }
    object_to(parser, "%s: '%.100s' is not known; did you mean '%s'?", setting->variable, word,
              spelling_nearest(word, setting->keywords));
    return -1;
}

/* A later mention of a plugin replaces an earlier one. */
static void choose_plugin(struct parser *parser, string_list *plugins, const char *typed, bool is_wanted)
{
    typed += strncmp(typed, "./", 2) == 0 ? 2 + strspn(typed + 2, "/") : 0;
    char *path = typed[0] == '/' ? memory_copy_text(typed) : memory_format("%s/%s", parser->folder, typed);
    size_t kept = 0;
    for (size_t i = 0; i < plugins->count; i++) {
        if (path && strcmp(plugins->items[i], path) == 0)
            memory_free(plugins->items[i]);
        else
            plugins->items[kept++] = plugins->items[i];
    }
    plugins->count = kept;
    if (is_wanted)
        list_append(plugins, path);
    else
        memory_free(path);
}

static bool is_on_by_default(const struct settings *settings, enum collector_default when, bool are_others_named)
{
    switch (when) {
    case ON_ALWAYS:
        return true;
    case ON_UNLESS_OTHERS_ARE_NAMED:
        return !are_others_named;
    case ON_WITH_PAPI_EVENTS:
        return settings->items[SETTING_PAPI_EVENTS].count > 0;
    case ON_WITH_GPU_METRICS:
        return settings->items[SETTING_GPU_METRICS].count > 0;
    default:
        return false;
    }
}

#define COLLECTOR_DEFAULT(id, name, symbol, when, ...) when,

static void parse_collectors(struct parser *parser)
{
    static const enum collector_default defaults[] = {FOR_EACH_COLLECTOR(COLLECTOR_DEFAULT)};
    const unsigned any_plugin = 1U << 31;
    string_list *list = &parser->settings->items[SETTING_COLLECTORS], plugins = {0};
    unsigned named = 0, added = 0, removed = 0;
    for (size_t i = 0; i < list->count; i++) {
        const char *item = list->items[i], *word = item + strspn(item, "+- \t");
        unsigned *set = item[0] == '+' ? &added : item[0] == '-' ? &removed : &named;
        if (strchr(word, '/') || strstr(word, ".so")) {
            choose_plugin(parser, &plugins, word, set != &removed);
            *set |= any_plugin;
        } else {
            int index = keyword_index(parser, &settings_table[SETTING_COLLECTORS], word);
            *set |= index < 0 ? 0 : 1U << index;
        }
    }
    list_free(list);
    if (removed >> COLLECTOR_TIMER & 1)
        object_to(parser, PREFIX "COLLECTORS: the timer cannot be turned off, because every frame needs it");
    removed &= ~(1U << COLLECTOR_TIMER);
    parser->settings->named_collectors = named | added;
    for (unsigned id = 0; id < COLLECTOR_COUNT; id++) {
        bool is_wanted = (named | added) >> id & 1 || is_on_by_default(parser->settings, defaults[id], named);
        if (is_wanted && !(removed >> id & 1))
            list_append(list, memory_copy_text(settings_collector_name(id)));
    }
    for (size_t i = 0; i < plugins.count; i++)
        list_append(list, plugins.items[i]);
    memory_free(plugins.items);
}

/* Leaves each keyword that the list names once, in the table's order and spelling. */
static void tidy_keywords(struct parser *parser, enum setting_id id)
{
    string_list *list = &parser->settings->items[id];
    const char *const *keywords = settings_table[id].keywords;
    unsigned named = 0;
    for (size_t i = 0; i < list->count; i++) {
        int index = keyword_index(parser, &settings_table[id], list->items[i]);
        named |= index < 0 ? 0 : 1U << index;
    }
    list_free(list);
    for (unsigned i = 0; keywords[i]; i++) {
        if (named >> i & 1)
            list_append(list, memory_copy_text(keywords[i]));
    }
}

static void check_patterns(struct parser *parser, enum setting_id id)
{
    char problem[SETTING_PROBLEM_SIZE];
    for (size_t i = 0; i < parser->settings->items[id].count;) {
        if (setting_values_keep_pattern(&parser->settings->items[id], i, id == SETTING_FUNCTIONS, problem))
            i++;
        else
            object_to(parser, "%s: %s", settings_table[id].variable, problem);
    }
}

static void check_output(struct parser *parser, char *const *environment)
{
    const char *path = settings_value(parser->settings, SETTING_OUTPUT);
    char problem[SETTING_PROBLEM_SIZE];
    if (path && !output_name_check(path, environment, problem, sizeof problem))
        object_to(parser, PREFIX "OUTPUT: %s", problem);
}

static void read_functions_file(struct parser *parser, const char *path)
{
    struct stat status;
    int error = sys_stat(path, &status, 0);
    char *text = NULL;
    const char *cause = NULL;
    if (error)
        cause = sys_error_text(error);
    else if (!S_ISREG(status.st_mode))
        cause = "not a regular file (each process of the run reads it)";
    else if (status.st_size > MAX_FUNCTIONS_FILE_BYTES)
        cause = "larger than the limit of 4 MiB";
    else if ((text = memory_alloc((size_t)status.st_size + 1))) {
        long length = sys_read_text(path, text, (size_t)status.st_size + 1);
        if (length < 0)
            cause = sys_error_text(length);
        else if (strlen(text) != (size_t)length)
            cause = "it holds zero bytes, as UTF-16 does; save it as UTF-8";
        else
            list_split_file(&parser->settings->items[SETTING_FUNCTIONS], text);
    }
    if (cause)
        object_to(parser, PREFIX "FUNCTIONS_FILE: cannot use '%.500s': %s", path, cause);
    memory_free(text);
}

/* Returns the bytes in "16M", "1.5 MiB" or "on"; 0 for "off", or after a complaint. */
static size_t parse_size(struct parser *parser, const struct setting *setting, const char *text)
{
    static const char *const units[] = {"", "b", "b", "k", "kb", "kib", "m", "mb", "mib", "g", "gb", "gib", NULL};
    const char *const *switch_words = settings_table[SETTING_QUIET].keywords;
    for (int i = 0; switch_words[i]; i++) {
        if (spelling_distance(text, switch_words[i]) == 0)
            return i % 2 ? USUAL_SIZE : 0;
    }
    char *unit;
    double bytes = strtod(text, &unit);
    int index = 0;
    while (units[index] && spelling_distance(unit + strspn(unit, " "), units[index]) != 0)
        index++;
    bytes *= (double)(1ULL << index / 3 * 10);
    if (units[index] && bytes >= LEAST_SIZE && bytes <= MAX_SIZE)
        return (size_t)bytes;
    object_to(parser, "%s: '%.100s' is not a size from 64K to 128M, such as 16M", setting->variable, text);
    return 0;
}

static void parse_value(struct parser *parser, enum setting_id id, const char *raw)
{
    const struct setting *setting = &settings_table[id];
    string_list *list = &parser->settings->items[id];
    if (setting->type == SETTING_IS_LIST) {
        list_split(list, raw);
        return;
    }
    __auto_type read_number = setting->type == SETTING_IS_COUNT   ? setting_values_count
                              : setting->type == SETTING_IS_TIME  ? setting_values_time
                              : setting->type == SETTING_IS_SHARE ? setting_values_share
                                                                  : NULL;
    char *value = list_trimmed(raw, strlen(raw));
    if (value && setting->type == SETTING_IS_PATH) {
        /* A bare library name is for the loader to find, and the output may begin with a placeholder. */
        bool is_library = id == SETTING_PAPI_LIBRARY || id == SETTING_CUPTI_LIBRARY;
        bool as_given = value[0] == '/' || id == SETTING_OUTPUT || (is_library && !strchr(value, '/'));
        list_append(list, as_given ? memory_copy_text(value) : memory_format("%s/%s", parser->folder, value));
    } else if (value && setting->type == SETTING_IS_SIZE) {
        list_append(list, memory_format("%zu", parse_size(parser, setting, value)));
    } else if (value && read_number) {
        uint64_t number;
        const char *wanted = read_number(value, &number);
        if (wanted)
            object_to(parser, "%s: '%.100s' is not %s", setting->variable, value, wanted);
        else
            list_append(list, memory_format("%llu", (unsigned long long)number));
    } else if (value) {
        int index = keyword_index(parser, setting, value);
        if (setting->type == SETTING_IS_SWITCH ? index % 2 == 1 : index >= 0)
            list_append(list, memory_copy_text(setting->type == SETTING_IS_SWITCH ? "on" : setting->keywords[index]));
    }
    memory_free(value);
}

static void check_variable_names(struct parser *parser, char *const *environment)
{
    const char *known[SETTING_COUNT + 1] = {NULL};
    for (size_t id = 0; id < SETTING_COUNT; id++)
        known[id] = settings_table[id].variable;
    for (; *environment; environment++) {
        /* Only the library can ask a plugin for its settings. One that is not chosen leaves them unused. */
        if (strncasecmp(*environment, PREFIX, strlen(PREFIX)) != 0 || settings_is_of_plugin(*environment))
            continue;
        char name[SPELLING_MAX_LENGTH];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*environment, "="), *environment);
        if (!spelling_find(name, known) && !spelling_find(name, run_variables))
            object_to(parser, "%s is not a setting; did you mean %s?", name, spelling_nearest(name, known));
    }
}

unsigned settings_parse(struct settings *settings, char *const *environment, const char *folder,
                        void (*complain)(const char *problem))
{
    struct parser parser = {settings, folder, complain, 0};
    unsigned failures = memory_failures();
    /* Backwards, so that LIBPROF_QUIET is known before the first complaint. */
    for (int id = SETTING_COUNT - 1; id >= 0; id--) {
        const char *raw = list_find_variable(environment, settings_table[id].variable);
        if (raw) {
            settings->raw[id] = memory_copy_text(raw);
            parse_value(&parser, (enum setting_id)id, raw);
        }
    }
    check_variable_names(&parser, environment);
    check_output(&parser, environment);
    parse_collectors(&parser);
    tidy_keywords(&parser, SETTING_PRESETS);
    tidy_keywords(&parser, SETTING_DEBUG);
    if (settings_value(settings, SETTING_FUNCTIONS_FILE))
        read_functions_file(&parser, settings_value(settings, SETTING_FUNCTIONS_FILE));
    check_patterns(&parser, SETTING_FUNCTIONS);
    check_patterns(&parser, SETTING_ONLY_IN);
    check_patterns(&parser, SETTING_STEP);
    if (memory_failures() != failures)
        object_to(&parser, "some settings are ignored: out of memory");
    return parser.problems;
}

void settings_free(struct settings *settings)
{
    for (size_t id = 0; id < SETTING_COUNT; id++) {
        memory_free(settings->raw[id]);
        list_free(&settings->items[id]);
    }
}
