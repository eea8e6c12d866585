#include "preload/collector_host.h"

#include "collectors/builtin.h"
#include "preload/capture.h"
#include "preload/environment.h"
#include "preload/facts.h"
#include "preload/frames.h"
#include "preload/marks/nvtx.h"
#include "preload/marks/ranges.h"
#include "preload/messages.h"

#include <string.h>

_Static_assert((int)LIBPROF_RANGE == KIND_RANGE && (int)LIBPROF_LAUNCH == KIND_LAUNCH &&
                   (int)LIBPROF_KERNEL == KIND_KERNEL && (int)LIBPROF_COPY == KIND_COPY,
               "the public kinds are the capture's");

static struct libprof_collector *const collectors[] = {&timer_collector, &cuda_collector, &nvtx_collector,
                                                       &papi_collector};
static bool is_started[COUNT_OF(collectors)];

static libprof_position open_frame(const struct libprof_site *site)
{
    return ranges_push_site(DOMAIN_OF_COLLECTORS, site);
}

static void close_frame(void)
{
    ranges_pop(DOMAIN_OF_COLLECTORS);
}

static libprof_position current_position(void)
{
    return this_thread.epoch == process_page.epoch ? this_thread.thread->top->stored.node : CAPTURE_NO_PARENT;
}

static const char *setting(const char *variable, size_t index)
{
    for (size_t id = 0; id < SETTING_COUNT; id++) {
        if (strcmp(settings_table[id].variable, variable) == 0 && index < settings.items[id].count)
            return settings.items[id].items[index];
    }
    return NULL;
}

static int declare_metric(struct libprof_collector *self, const char *name, const char *unit,
                          enum libprof_combine combine)
{
    (void)self;
    return counters_declare(name, unit, combine);
}

static void set_state(struct libprof_collector *self, const char *reason)
{
    facts_set(FACT_COLLECTOR, self->name, reason ? "unavailable" : "active", reason ? reason : "", 0);
}

static void set_detail(struct libprof_collector *self, const char *key, const char *text)
{
    facts_set(FACT_DETAIL, key, self->name, text, 0);
}

static void count(struct libprof_collector *self, const char *key, uint64_t amount, const char *warning)
{
    facts_set(FACT_COUNT, key, self->name, warning ? warning : "", amount);
}

static void keep_report(void)
{
    process_lock();
    if (!process.finished)
        capture_open();
    process_unlock();
}

static bool is_first_process(void)
{
    return process.first;
}

static const struct libprof_site *site(enum libprof_kind kind, const char *name, const char *object, int device,
                                       const char *arguments)
{
    const struct site_group *group = sites_group((enum capture_kind)kind, object, device, arguments ? arguments : "");
    return group ? sites_intern(group, name) : NULL;
}

static void deliver(libprof_position cause, const struct libprof_site *work, uint64_t duration_ns)
{
    enum capture_loss loss;
    bool has_block = this_thread.epoch == process_page.epoch || thread_attach(false, &loss);
    struct call_node *node = has_block && work ? call_tree_child(this_thread.thread, cause, work) : NULL;
    if (node)
        node->stored.calls++;
    if (node && duration_ns != LIBPROF_UNTIMED) {
        node->stored.self_ticks += (int64_t)duration_ns;
        call_tree_add_whole(node, duration_ns);
    } else if (!node && !process.finished) {
        capture_count_loss(LOSS_UNRECORDED);
    }
}

static const struct libprof_services services = {
    .size = sizeof services,
    .version = LIBPROF_COLLECTOR_VERSION,
    .isolate = isolate,
    .open_frame = open_frame,
    .close_frame = close_frame,
    .current_position = current_position,
    .setting = setting,
    .declare_metric = declare_metric,
    .claim_variable = environment_claim,
    .set_state = set_state,
    .set_detail = set_detail,
    .count = count,
    .warn = messages_warn,
    .keep_report = keep_report,
    .is_first_process = is_first_process,
    .allocate = memory_alloc,
    .release = memory_free,
    .site = site,
    .deliver = deliver,
};

void collector_host_start(void)
{
    for (size_t i = 0; i < COUNT_OF(collectors); i++) {
        struct libprof_collector *collector = collectors[i];
        if (collector != &timer_collector && !settings_has(&settings, SETTING_COLLECTORS, collector->name))
            continue;
        set_state(collector, NULL);
        const char *reason = collector->init(&services);
        is_started[i] = !reason;
        counters_end_declarations(collector, is_started[i]);
        if (reason) {
            set_state(collector, reason);
            messages_warn("the %s collector is off: %s", collector->name, reason);
        }
    }
}

void collector_host_flush(void)
{
    for (size_t i = 0; i < COUNT_OF(collectors); i++) {
        if (is_started[i] && collectors[i]->flush)
            collectors[i]->flush();
    }
}

void collector_host_after_fork(void)
{
    for (size_t i = 0; i < COUNT_OF(collectors); i++) {
        if (is_started[i] && collectors[i]->after_fork)
            collectors[i]->after_fork();
    }
}
