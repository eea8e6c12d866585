/* The parser of settings. The library and the command both use it. */
#ifndef LIBPROF_SETTINGS_H
#define LIBPROF_SETTINGS_H

#include "report/base/list.h"
#include "report/settings/collector_list.h"
#include "report/settings/settings_table.h"

struct settings {
    char *raw[SETTING_COUNT]; /* as given; NULL if unset */
    /* Checked and tidied. A single value is one item, a switch that is on is the item "on", the functions include those
     * of the functions file, and the collectors are the complete set: names, and then the paths of plugins, which
     * have a slash. */
    string_list items[SETTING_COUNT];
    unsigned named_collectors; /* a bit for each id */
};

/* Whether it is not on merely by default. */
static inline bool settings_name_collector(const struct settings *settings, enum collector_id id)
{
    return settings->named_collectors >> id & 1;
}

/* Reads the LIBPROF_* entries of `environment` into zeroed `settings`. Relative paths start at `folder`.
 * Each bad value goes to `complain`, and is then left out. Returns how many there were. */
unsigned settings_parse(struct settings *settings, char *const *environment, const char *folder,
                        void (*complain)(const char *problem));
void settings_free(struct settings *settings);

/* The first item, or NULL. */
const char *settings_value(const struct settings *settings, enum setting_id id);
/* A size in bytes, a count, a time in nanoseconds, or a share of SETTING_WHOLE_SHARE; 0 if it is unset or off. */
size_t settings_size(const struct settings *settings, enum setting_id id);
bool settings_has(const struct settings *settings, enum setting_id id, const char *item);

const char *settings_collector_name(enum collector_id id);
bool settings_has_collector(const struct settings *settings, enum collector_id id);
enum collector_lateness settings_collector_lateness(enum collector_id id);

bool settings_has_plugins(const struct settings *settings);
/* Whether a variable, or an entry of the environment, is among those that plugins may declare. */
bool settings_is_of_plugin(const char *variable);

/* The first of the collectors that cannot join a program that is running, or NULL; and what to say of it. */
const char *settings_collector_of_start(const struct settings *settings);
#define SETTINGS_NEEDS_START "the %s collector must be there from a program's start. Use it with `libprof run`"

#endif
