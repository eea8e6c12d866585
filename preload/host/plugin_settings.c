#include "preload/host/plugin_settings.h"

#include "preload/store/facts.h"
#include "preload/store/messages.h"
#include "report/base/spelling.h"
#include "report/settings/list_syntax.h"
#include "report/settings/settings.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MAX_SETTINGS = 64 };

static const char *variables[MAX_SETTINGS + 1];
static string_list items_of[MAX_SETTINGS];

/* Or of the NULL at the end. */
static size_t index_of(const char *variable)
{
    size_t index = 0;
    while (variables[index] && strcmp(variables[index], variable) != 0)
        index++;
    return index;
}

static void add_item(string_list *items, const struct libprof_setting_options *options, const char *typed)
{
    const char *meant = options->choices ? spelling_nearest(typed, options->choices) : typed;
    if (spelling_distance(typed, meant) == 0)
        list_append(items, memory_copy_text(meant));
    else
        messages_warn(WARNING_SETTING, "%s: '%.100s' is not known; did you mean '%s'?", options->variable, typed,
                      meant);
}

static void read_items(string_list *items, const struct libprof_setting_options *options, const char *raw)
{
    string_list typed = {0};
    if (options->is_list)
        list_split(&typed, raw);
    else
        list_append(&typed, list_trimmed(raw, strlen(raw)));
    for (size_t i = 0; i < typed.count; i++)
        add_item(items, options, typed.items[i]);
    list_free(&typed);
}

int plugin_settings_declare(const struct libprof_setting_options *options)
{
    const char *variable = options->variable;
    if (!variable || !settings_is_of_plugin(variable) || strlen(variable) >= SPELLING_MAX_LENGTH ||
        (options->choices && !options->choices[0]))
        return -EINVAL;
    size_t index = index_of(variable);
    if (variables[index])
        return -EEXIST;
    if (index == MAX_SETTINGS)
        return -ENOSPC;
    unsigned failures = memory_failures();
    const char *raw = list_find_variable(environ, variable);
    variables[index] = memory_copy_text(variable);
    if (raw && variables[index]) {
        facts_setting(variable, raw);
        read_items(&items_of[index], options, raw);
    }
    return memory_failures() == failures ? 0 : -ENOMEM;
}

const char *plugin_settings_item(const char *variable, size_t index)
{
    size_t which = index_of(variable);
    return variables[which] && index < items_of[which].count ? items_of[which].items[index] : NULL;
}

void plugin_settings_check_the_rest(void)
{
    for (char *const *entry = environ; *entry; entry++) {
        if (!settings_is_of_plugin(*entry))
            continue;
        char name[SPELLING_MAX_LENGTH];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*entry, "="), *entry);
        if (!variables[0])
            messages_warn(WARNING_SETTING, "%s is ignored, because no plugin has declared a setting", name);
        else if (!spelling_find(name, variables))
            messages_warn(WARNING_SETTING, "%s is not a setting; did you mean %s?", name,
                          spelling_nearest(name, variables));
    }
}
