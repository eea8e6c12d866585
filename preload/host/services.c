#include "preload/host/services.h"

#include "collectors/device/kept_names.h"
#include "collectors/device/tracked_calls.h"
#include "collectors/device/tracked_work.h"
#include "collectors/device/tracker.h"
#include "preload/frames/frames.h"
#include "preload/host/delivery.h"
#include "preload/host/plugin_settings.h"
#include "preload/loader/loader_locks.h"
#include "preload/loader/object_table.h"
#include "preload/marks/ranges.h"
#include "preload/process/debug.h"
#include "preload/process/run.h"
#include "preload/process/variables.h"
#include "preload/stacks/native_stacks.h"
#include "preload/store/devices.h"
#include "preload/store/facts.h"
#include "preload/store/messages.h"
#include "preload/store/store.h"
#include "report/settings/device_apis.h"

#include <string.h>

_Static_assert((int)LIBPROF_KIND_RANGE == KIND_RANGE && (int)LIBPROF_KIND_COPY == KIND_COPY &&
                   (int)LIBPROF_FACET_GROUP == SUB_ROW_GROUP && (int)LIBPROF_FACET_QUEUE == SUB_ROW_QUEUE,
               "the public kinds and sub-rows are the capture's");

_Static_assert(LIBPROF_ROLE_WAIT == ROLE_WAIT && LIBPROF_ROLE_COMMUNICATION == ROLE_COMMUNICATION &&
                   LIBPROF_ROLE_DEVICE_CALL == ROLE_DEVICE_CALL && LIBPROF_ROLE_DEVICE_WAIT == ROLE_DEVICE_WAIT,
               "and so are the roles");

enum { ROLES_OF_COLLECTORS = ROLE_WAIT | ROLE_COMMUNICATION | ROLE_DEVICE_CALL | ROLE_DEVICE_WAIT };

static __thread uint64_t latest_frame_ticks;

static libprof_position open_frame(const struct libprof_site *site)
{
    libprof_position position = ranges_push_site(DOMAIN_OF_COLLECTORS, native_stacks_sub_row(site));
    const struct frame *frame = position ? this_thread.thread->top : NULL;
    latest_frame_ticks = frame && frame->stored.node == position ? frame->stored.start_ticks : ticks_now();
    return position;
}

static void close_frame(uint32_t correlation)
{
    struct thread *thread = this_thread.thread;
    const struct frame *frame = thread ? thread->top : NULL;
    if (thread)
        thread->correlation = correlation;
    ranges_pop(DOMAIN_OF_COLLECTORS);
    if (thread)
        thread->correlation = 0;
    /* A closed frame holds the time at which it closed. */
    latest_frame_ticks = thread && thread->top + 1 == frame ? frame->stored.start_ticks : ticks_now();
}

static const char *setting(const char *variable, size_t index)
{
    for (size_t id = 0; id < SETTING_COUNT; id++) {
        if (strcmp(settings_table[id].variable, variable) == 0 && index < settings.items[id].count)
            return settings.items[id].items[index];
    }
    return plugin_settings_item(variable, index);
}

static void set_state(struct libprof_collector *self, const char *reason)
{
    DEBUG_LOG(DEBUG_COLLECTORS, "%s is %s%s", self->name, reason ? "unavailable: " : "active", reason ? reason : "");
    facts_collector_state(self->name, reason);
}

static void set_detail(struct libprof_collector *self, const char *key, const char *text)
{
    DEBUG_LOG(DEBUG_COLLECTORS, "%s: %s is %s", self->name, key, text);
    facts_collector_detail(self->name, key, text);
}

static void count(struct libprof_collector *self, const char *key, uint64_t amount, const char *warning)
{
    facts_collector_count(self->name, key, warning, amount);
}

static void keep_report(void)
{
    process_lock();
    if (!process.finished)
        store_open();
    process_unlock();
}

static bool is_first_process(void)
{
    return process.first;
}

/* Whether a struct of options has all the members of its first version, and sets none that this libprof lacks. */
static bool is_usable(const void *options, size_t known_size)
{
    size_t size = options ? *(const uint32_t *)options : 0;
    for (size_t i = known_size; i < size; i++) {
        if (((const char *)options)[i])
            return false;
    }
    return size >= known_size;
}

static const struct libprof_device *find_device(const struct libprof_device_options *options)
{
    bool has_model = is_usable(options, sizeof *options);
    if (!has_model && !is_usable(options, offsetof(struct libprof_device_options, model)))
        return NULL;
    const struct libprof_device *device =
        options->api && options->index >= 0 ? devices_find(options->api, options->index) : NULL;
    if (device && has_model && options->model)
        facts_device_model(device->name, options->model);
    return device;
}

static struct libprof_tracker *new_tracker(const struct libprof_tracker_options *options)
{
    bool is_sound =
        is_usable(options, sizeof *options) && options->collector && options->api && devices_find(options->api, 0);
    return is_sound ? tracker_new(options) : NULL;
}

static int declare_setting(const struct libprof_setting_options *options)
{
    return is_usable(options, sizeof *options) ? plugin_settings_declare(options) : -EINVAL;
}

static bool runs_on_device(enum libprof_kind kind)
{
    return kind == LIBPROF_KIND_KERNEL || kind == LIBPROF_KIND_COPY;
}

static const struct libprof_site *find_site(const struct libprof_site_options *options)
{
    if (!is_usable(options, sizeof *options) || !options->name || options->kind > LIBPROF_KIND_COPY)
        return NULL;
    if (runs_on_device(options->kind) != (options->device != NULL) || options->roles & ~(uint64_t)ROLES_OF_COLLECTORS)
        return NULL;
    const struct site_group *group = sites_group(&(struct site_traits){
        .kind = (enum capture_kind)options->kind,
        .object = options->object ?: "",
        .category = options->category,
        .device = options->device,
        .roles = (unsigned)options->roles | (options->kind == LIBPROF_KIND_LAUNCH ? ROLE_LAUNCH : 0)});
    return group ? sites_intern(group, options->name) : NULL;
}

/* The first interface knew one kind of device, and had only these words to tell roles by. */
static const struct libprof_site *site(enum libprof_kind kind, const char *name, const char *object, int device,
                                       const char *category)
{
    struct libprof_site_options options = {
        .size = sizeof options, .kind = kind, .name = name, .object = object, .category = category};
    if (runs_on_device(kind))
        options.device = devices_find(DEVICE_UNSTATED_API, device);
    if (kind != LIBPROF_KIND_RANGE && object && strcmp(object, device_apis_title(DEVICE_UNSTATED_API)) == 0)
        options.roles |= LIBPROF_ROLE_DEVICE_CALL;
    if (category && strcmp(category, "synchronize") == 0)
        options.roles |= LIBPROF_ROLE_DEVICE_WAIT;
    return find_site(&options);
}

static const struct libprof_site *sub_row(const struct libprof_site *base, enum libprof_facet which,
                                          const char *arguments)
{
    bool is_known = which >= LIBPROF_FACET_GROUP && which <= LIBPROF_FACET_QUEUE;
    return base && !base->base && is_known
               ? sites_sub_row(base, (enum capture_sub_row)which, arguments ? arguments : "")
               : NULL;
}

static void set_device_figure(const struct libprof_device *device, const char *key, uint64_t value)
{
    if (device)
        facts_device_figure(device->name, key, value);
}

static void set_device_value(int device, const char *key, uint64_t value)
{
    set_device_figure(devices_find(DEVICE_UNSTATED_API, device), key, value);
}

static int isolate_uncancellable(void (*work)(void *context), void *context)
{
    return isolate_with(ISOLATE_UNCANCELLABLE, work, context);
}

static const char *claim_variable(const char *variable)
{
    const char *other_tool = NULL;
    if (variables_claim(variable, &other_tool) == -ENOMEM)
        messages_warn(WARNING_MEMORY, "%s could not be set: out of memory", variable);
    return other_tool;
}

static void add_to_path_list(const char *variable, const char *file)
{
    if (!variables_add_to_list(variable, file))
        messages_warn(WARNING_MEMORY, "%s could not be set: out of memory", variable);
}

__attribute__((format(printf, 1, 2))) static void warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    messages_warn_with(WARNING_COLLECTOR, format, arguments);
    va_end(arguments);
}

static uint64_t frame_ticks(void)
{
    return latest_frame_ticks;
}

struct library_search {
    bool (*is_wanted)(const char *path, const void *context);
    const void *context;
    uint64_t id;
    const char *path;
};

static void consider_library(const struct loaded_object *loaded, void *context)
{
    struct library_search *search = context;
    if (loaded->id < search->id && search->is_wanted(loaded->object.path, search->context)) {
        search->id = loaded->id;
        search->path = loaded->object.path;
    }
}

static const char *find_library(bool (*is_wanted)(const char *path, const void *context), const void *context)
{
    struct library_search search = {is_wanted, context, UINT64_MAX, NULL};
    loader_note_list_is_free();
    object_table_visit(NULL, consider_library, &search);
    return search.path;
}

HOOK_CODE static long system_call(long number, long first, long second, long third)
{
    return cpu_syscall(number, first, second, third, 0, 0, 0);
}

const struct libprof_services collector_services = {
    .size = sizeof collector_services,
    .version = LIBPROF_COLLECTOR_VERSION,
    .isolate = isolate_uncancellable,
    .open_frame = open_frame,
    .close_frame = close_frame,

    .setting = setting,
    .declare_metric = counters_declare,
    .claim_variable = claim_variable,
    .set_state = set_state,
    .set_detail = set_detail,
    .count = count,
    .warn = warn,
    .keep_report = keep_report,
    .is_first_process = is_first_process,
    .allocate = memory_alloc,
    .release = memory_free,
    .site = site,
    .facet = sub_row,
    .deliver = delivery_record,
    .set_device_value = set_device_value,
    .label_metric = counters_label,
    .now_ns = ticks_monotonic_ns,
    .ticks = ticks_now,
    .frame_ticks = frame_ticks,
    .find_library = find_library,
    .has_recorded = store_has_calls,
    .find_device = find_device,
    .find_site = find_site,
    .set_device_figure = set_device_figure,
    .system_call = system_call,
    .declare_setting = declare_setting,
    .add_to_path_list = add_to_path_list,
    .new_tracker = new_tracker,
    .begin_call = tracked_calls_begin,
    .end_call = tracked_calls_end,
    .add_work = tracked_work_add,
    .publish = tracker_publish,
    .keep_name = kept_names_find,
};
