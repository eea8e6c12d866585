#include "cli/remote/configuration.h"

#include "cli/common/own_files.h"
#include "cli/remote/dependencies.h"
#include "report/settings/list_syntax.h"

#include <stdio.h>
#include <unistd.h>

#define UNWINDER "libunwind.so.8"

enum { NEWEST_PAPI = 99, OLDEST_PAPI = 50 }; /* 9.9 and 5.0: each minor release has its own soname */

/* Of the other paths, the output stays here, and CUPTI and the capture's folder belong to the remote host. */
static const enum setting_id travelling_files[] = {SETTING_FUNCTIONS_FILE, SETTING_PEAKS};

static void ignore(const char *problem)
{
    (void)problem;
}

static bool gather_own_files(struct configuration *configuration)
{
    char path[PATH_MAX];
    string_list paths = {0};
    struct file_bundle *bundle = own_files_list(&paths) && own_files_find(OWN_LIBRARY, path)
                                     ? file_bundles_begin(&configuration->bundles, SETTING_COUNT, path)
                                     : NULL;
    /* The first is the command itself. */
    for (size_t i = 1; bundle && i < paths.count; i++) {
        if (!file_bundle_add(bundle, paths.items[i], false))
            bundle = NULL;
    }
    list_free(&paths);
    if (bundle && settings_value(&configuration->settings, SETTING_STACKS) && dependencies_locate(UNWINDER, path))
        file_bundle_add(bundle, path, true);
    return bundle != NULL;
}

/* This machine's PAPI and libunwind are of no use there. A tarball has its own. */
static bool gather_other_build(struct configuration *configuration, const char *library)
{
    string_list paths = {0};
    struct file_bundle *bundle = file_bundles_begin(&configuration->bundles, SETTING_COUNT, library);
    own_files_list_beside(&paths, library);
    for (size_t i = 0; bundle && i < paths.count; i++) {
        if (!file_bundle_add(bundle, paths.items[i], false))
            bundle = NULL;
    }
    list_free(&paths);
    return bundle != NULL;
}

static struct file_bundle *gather_library(struct configuration *configuration, enum setting_id id, const char *path)
{
    struct file_bundle *bundle = file_bundles_begin(&configuration->bundles, id, path);
    string_list needed = {0};
    if (bundle)
        dependencies_list(&needed, path);
    /* Beside it, for a run path of $ORIGIN; and beside libprof.so, which looks there for what is still missing. */
    for (size_t i = 0; bundle && i < needed.count; i++) {
        file_bundle_add(bundle, needed.items[i], true);
        file_bundle_add(&configuration->bundles.items[0], needed.items[i], true);
    }
    list_free(&needed);
    return bundle;
}

static bool locate_any_papi(char path[PATH_MAX])
{
    bool is_found = dependencies_locate("libpapi.so", path);
    for (int release = NEWEST_PAPI; !is_found && release >= OLDEST_PAPI; release--) {
        char name[32];
        snprintf(name, sizeof name, "libpapi.so.%d.%d", release / 10, release % 10);
        is_found = dependencies_locate(name, path);
    }
    return is_found;
}

static bool gather_papi(struct configuration *configuration, bool is_for_other_processor)
{
    char path[PATH_MAX];
    const char *chosen = settings_value(&configuration->settings, SETTING_PAPI_LIBRARY);
    if (chosen && strchr(chosen, '/'))
        return access(chosen, F_OK) != 0 || gather_library(configuration, SETTING_PAPI_LIBRARY, chosen);
    if (is_for_other_processor || !(chosen ? dependencies_locate(chosen, path) : locate_any_papi(path)))
        return true;
    struct file_bundle *bundle = gather_library(configuration, SETTING_PAPI_LIBRARY, path);
    if (bundle)
        bundle->files.items[0].is_optional = !chosen;
    return bundle != NULL;
}

/* A path that does not exist here is taken to be the remote host's, where the library warns if it is not. */
bool configuration_gather(struct configuration *configuration, const char *other_library)
{
    struct settings *settings = &configuration->settings;
    settings_parse(settings, environ, ".", ignore);
    if (!(other_library ? gather_other_build(configuration, other_library) : gather_own_files(configuration)) ||
        (settings_has(settings, SETTING_COLLECTORS, "papi") && !gather_papi(configuration, other_library)))
        return false;
    for (size_t i = 0; i < COUNT_OF(travelling_files); i++) {
        const char *path = settings_value(settings, travelling_files[i]);
        if (path && access(path, F_OK) == 0 && !file_bundles_begin(&configuration->bundles, travelling_files[i], path))
            return false;
    }
    for (size_t i = 0; i < settings->items[SETTING_COLLECTORS].count; i++) {
        const char *item = settings->items[SETTING_COLLECTORS].items[i];
        if (strchr(item, '/') && access(item, F_OK) == 0 && !gather_library(configuration, SETTING_COLLECTORS, item))
            return false;
    }
    return true;
}

/* The file bundle that took the file of a setting, or with `source` one of its files, to the remote host; else NULL. */
static const struct file_bundle *find_bundle(const struct configuration *configuration, enum setting_id id,
                                             const char *source)
{
    for (size_t i = 0; i < configuration->bundles.count; i++) {
        const struct file_bundle *bundle = &configuration->bundles.items[i];
        if (bundle->setting == id && bundle->folder[0] && (!source || strcmp(bundle->source, source) == 0))
            return bundle;
    }
    return NULL;
}

static void add_text(struct byte_queue *text, const char *part)
{
    queue_add(text, part, strlen(part));
}

/* The collectors are sent as the complete set, so that nothing depends on how the plugins were first spelt. */
static void send_collectors(const struct configuration *configuration, struct channel *link)
{
    const string_list *items = &configuration->settings.items[SETTING_COLLECTORS];
    struct byte_queue text = {0};
    add_text(&text, settings_table[SETTING_COLLECTORS].variable);
    for (size_t i = 0; i < items->count; i++) {
        const struct file_bundle *bundle = find_bundle(configuration, SETTING_COLLECTORS, items->items[i]);
        add_text(&text, i ? "," : "=");
        add_text(&text, bundle ? bundle->folder : items->items[i]);
        add_text(&text, bundle ? "/" : "");
        add_text(&text, bundle ? bundle->files.items[0].name : "");
    }
    channel_send(link, PACKET_VARIABLE, text.data, queue_size(&text));
    queue_free(&text);
}

void configuration_send(const struct configuration *configuration, struct channel *link)
{
    const struct settings *settings = &configuration->settings;
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        const struct file_bundle *bundle = find_bundle(configuration, id, NULL);
        const char *variable = settings_table[id].variable;
        if (bundle && id == SETTING_COLLECTORS)
            send_collectors(configuration, link);
        else if (bundle)
            channel_send_text(link, PACKET_VARIABLE, "%s=%s/%s", variable, bundle->folder, bundle->files.items[0].name);
        else if (settings->raw[id] && id != SETTING_OUTPUT)
            channel_send_text(link, PACKET_VARIABLE, "%s=%s", variable, settings->raw[id]);
    }
    for (char *const *entry = environ; *entry; entry++) {
        if (settings_is_of_plugin(*entry))
            channel_send_text(link, PACKET_VARIABLE, "%s", *entry);
    }
    const char *own = configuration->bundles.items[0].folder;
    channel_send_text(link, PACKET_PRELOAD, "%s/" OWN_LIBRARY, own);
    if (settings_has_collector(settings, COLLECTOR_EVENT_TIMER))
        channel_send_text(link, PACKET_PRELOAD, "%s/" OWN_EVENT_TIMER, own);
}

void configuration_free(struct configuration *configuration)
{
    file_bundles_free(&configuration->bundles);
    settings_free(&configuration->settings);
}
