#include "preload/host/collector_host.h"

#include "collectors/device/services.h"
#include "collectors/device/tracker.h"
#include "preload/frames/counters.h"
#include "preload/host/plugin_settings.h"
#include "preload/host/plugins.h"
#include "preload/host/services.h"
#include "preload/host/stored_peaks.h"
#include "preload/process/debug.h"
#include "preload/process/exports.h"
#include "preload/process/process.h"
#include "preload/process/run.h"
#include "preload/store/facts.h"
#include "preload/store/messages.h"
#include "report/base/spelling.h"
#include "report/settings/device_apis.h"

#include <stdio.h>
#include <string.h>

enum { MAX_PLUGINS = 16 };

#define HOOK_OF(collector, member) \
    ((collector)->size > offsetof(struct libprof_collector, member) ? (collector)->member : NULL)

#define DECLARE(id, name, symbol, ...) extern struct libprof_collector symbol;
#define ADDRESS(id, name, symbol, ...) [id] = &(symbol),
FOR_EACH_LINKED_COLLECTOR(DECLARE)
static struct libprof_collector *const linked[] = {FOR_EACH_LINKED_COLLECTOR(ADDRESS)};

static struct libprof_collector *started[COLLECTOR_COUNT + MAX_PLUGINS];
static size_t started_count, plugin_count;
static bool have_flushed;
static const struct device_api *api_without_driver;

static void start(struct libprof_collector *collector)
{
    facts_collector_state(collector->name, NULL);
    counters_begin_declarations(collector);
    const char *reason = counters_end_declarations(collector->init(&collector_services));
    DEBUG_LOG(DEBUG_COLLECTORS, "%s %s%s", collector->name, reason ? "stays off: " : "has started",
              reason ? reason : "");
    if (reason)
        messages_collector_is_off(collector->name, reason);
    else
        started[started_count++] = collector;
}

static const struct libprof_collector *find_started(const char *name)
{
    for (size_t i = 0; i < started_count; i++) {
        if (strcmp(name, started[i]->name) == 0)
            return started[i];
    }
    return NULL;
}

static bool is_name_taken(const char *name)
{
    return spelling_find(name, settings_table[SETTING_COLLECTORS].keywords) || find_started(name);
}

/* Until a plugin has proved sound, it goes by its path. */
static void start_plugin(const char *path)
{
    struct libprof_collector *plugin = NULL;
    const char *reason =
        plugin_count == MAX_PLUGINS ? "it is past the limit of 16 plugins" : plugins_load(path, &plugin);
    if (!reason && is_name_taken(plugin->name))
        reason = "another collector has its name";
    if (reason) {
        messages_collector_is_off(path, reason);
        return;
    }
    size_t earlier_count = started_count;
    start(plugin);
    plugin_count += started_count - earlier_count;
}

/* To preload the event timer is to ask for it. */
static void start_all(void)
{
    struct libprof_collector *event_timer = exports_find_first(EVENT_TIMER_SYMBOL);
    for (enum collector_id id = 0; id < COUNT_OF(linked); id++) {
        bool is_replaced = event_timer && id == EVENT_TIMER_REPLACES;
        if (id != COLLECTOR_TIMER && (is_replaced || !settings_has_collector(&settings, id)))
            continue;
        if (id == COLLECTOR_SAMPLER && !settings_name_collector(&settings, id) && counters_include_samples())
            facts_collector_state(linked[id]->name, "its work would be in the counters. To have both, add +sampler");
        else
            start(linked[id]);
    }
    if (event_timer)
        start(event_timer);
    else if (settings_has_collector(&settings, COLLECTOR_EVENT_TIMER))
        messages_collector_is_off(settings_collector_name(COLLECTOR_EVENT_TIMER),
                                  "libprof-events.so is not in LD_PRELOAD; add it there, or use libprof run");
    const string_list *chosen = &settings.items[SETTING_COLLECTORS];
    for (size_t i = 0; i < chosen->count; i++) {
        if (strchr(chosen->items[i], '/'))
            start_plugin(chosen->items[i]);
    }
    if (settings_has_plugins(&settings))
        plugin_settings_check_the_rest();
}

/* The interface has a collector start once and flush once. */
static void name_those_that_cannot_go_on(void)
{
    const string_list *chosen = &settings.items[SETTING_COLLECTORS];
    for (size_t i = 0; i < chosen->count; i++) {
        const struct libprof_collector *collector = find_started(chosen->items[i]);
        if (!collector || collector->flush)
            messages_collector_is_off(chosen->items[i], "it can only be part of a process's first recording");
    }
}

static bool has_driver(const struct device_api *api)
{
    return exports_of(api->driver).dynamic;
}

static void start_late(enum collector_id id)
{
    const char *name = linked[id]->name;
    const struct device_api *api = device_apis_find(name);
    enum collector_lateness lateness = settings_collector_lateness(id);
    if (!settings_has_collector(&settings, id)) {
        if (lateness == LATE_JOINS)
            facts_collector_state(name, "it was not chosen");
    } else if (lateness != LATE_JOINS) {
        facts_collector_state(name, "it cannot be joined once the program is running");
    } else if (api && !has_driver(api)) {
        char reason[128];
        snprintf(reason, sizeof reason, "the program had not loaded the %s driver as the recording began", api->title);
        facts_collector_state(name, reason);
        api_without_driver = api;
    } else {
        start(linked[id]);
    }
}

static void start_attached(void)
{
    started_count = 0;
    have_flushed = false;
    api_without_driver = NULL;
    for (enum collector_id id = 0; id < COUNT_OF(linked); id++)
        start_late(id);
}

void collector_host_join(void)
{
    for (size_t i = 0; i < started_count; i++) {
        if (HOOK_OF(started[i], join))
            started[i]->join();
    }
}

void collector_host_catch_up(void)
{
    for (size_t i = 0; i < started_count && !have_flushed; i++) {
        if (HOOK_OF(started[i], catch_up) && !counters_has_failed(started[i]))
            started[i]->catch_up();
    }
}

void collector_host_start(void)
{
    device_services = &collector_services;
    stored_peaks_publish();
    if (process.is_attached)
        start_attached();
    else if (have_flushed)
        name_those_that_cannot_go_on();
    else
        start_all();
}

static void flush(const struct libprof_collector *collector)
{
    if (collector->flush && !counters_has_failed(collector))
        collector->flush();
    tracker_close_those_of(collector);
}

bool collector_host_has_devices(void)
{
    for (size_t i = 0; i < started_count && !have_flushed; i++) {
        if (tracker_exists_for(started[i]))
            return true;
    }
    return false;
}

void collector_host_flush_devices(void)
{
    for (size_t i = 0; i < started_count; i++) {
        if (tracker_exists_for(started[i]))
            flush(started[i]);
    }
}

void collector_host_flush(void)
{
    if (have_flushed)
        return;
    have_flushed = true;
    if (api_without_driver && has_driver(api_without_driver))
        messages_warn(WARNING_COLLECTOR,
                      "GPU work is not recorded, because the program loaded the %s driver only after the recording had "
                      "begun. Record again",
                      api_without_driver->title);
    for (size_t i = 0; i < started_count; i++)
        flush(started[i]);
}

void collector_host_after_fork(void)
{
    tracker_after_fork();
    for (size_t i = 0; i < started_count; i++) {
        if (started[i]->after_fork && !counters_has_failed(started[i]))
            started[i]->after_fork();
    }
}
