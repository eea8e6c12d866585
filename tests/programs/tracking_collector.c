/* A plugin for a device whose clock is far from the host's. It has two settings, and launches three kernels at exit. */
#include "collector.h"

#include <stdio.h>
#include <stdlib.h>

#define LEAD_NS 7000000000000000ULL

static const struct libprof_services *services;
static struct libprof_tracker *tracker;
static const struct libprof_site *launch_site;
static struct libprof_device_work works[3];

static void describe(const struct libprof_device_work *work, char *json, size_t size)
{
    snprintf(json, size, "{\"tiles\":%d}", (int)work->shape[0]);
}

static uint32_t launch(int error, uint64_t *queued)
{
    struct libprof_call call = {sizeof call, LIBPROF_CAUSES_KERNEL, .site = launch_site};
    services->begin_call(tracker, &call);
    *queued = services->now_ns() + LEAD_NS;
    call.error = error;
    services->end_call(tracker, &call);
    return call.id;
}

static void launch_all(void)
{
    uint64_t queued, first = services->now_ns() + LEAD_NS + 50000000;
    for (uint64_t i = 0; i < 3; i++) {
        uint32_t id = launch(0, &queued);
        works[i] = (struct libprof_device_work){sizeof works[i],
                                                LIBPROF_KIND_KERNEL,
                                                services->keep_name("blur"),
                                                .start = first + i * i * 500,
                                                .end = first + i * i * 500 + 1000,
                                                .queued = queued,
                                                .device = 2,
                                                .call_id = id,
                                                .shape = {i / 2}};
    }
    launch(-5, &queued);
    launch(0, &queued);
}

static const char *init(const struct libprof_services *given)
{
    static const char *const modes[] = {"fast", "exact", NULL};
    services = given;
    struct libprof_setting_options mode = {sizeof mode, .variable = "LIBPROF_PLUGIN_NPU_MODE", .choices = modes},
                                   cores = {sizeof cores, .is_list = true, .variable = "LIBPROF_PLUGIN_NPU_CORES"},
                                   foreign = {sizeof foreign, .variable = "LIBPROF_OUTPUT"};
    if (services->declare_setting(&mode) || services->declare_setting(&cores) || !services->declare_setting(&foreign))
        return "its settings were not taken as they should be";
    services->set_detail(&libprof_plugin, "mode", services->setting(mode.variable, 0) ?: "unset");
    services->set_detail(&libprof_plugin, "second_core", services->setting(cores.variable, 1) ?: "unset");
    services->find_device(
        &(struct libprof_device_options){sizeof(struct libprof_device_options), 2, "npu", "Model \033[1mX"});
    launch_site = services->find_site(&(struct libprof_site_options){
        sizeof(struct libprof_site_options), LIBPROF_KIND_LAUNCH, "npuRun", "NPU", .roles = LIBPROF_ROLE_DEVICE_CALL});
    tracker = services->new_tracker(&(struct libprof_tracker_options){sizeof(struct libprof_tracker_options),
                                                                      &libprof_plugin, "npu", .describe = describe});
    return tracker && atexit(launch_all) == 0 ? NULL : "it has no tracker";
}

static void flush(void)
{
    services->add_work(tracker, works, 3);
}

struct libprof_collector libprof_plugin = {
    .size = sizeof libprof_plugin, .version = LIBPROF_COLLECTOR_VERSION, .name = "npu", .init = init, .flush = flush};
