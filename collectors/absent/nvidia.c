/* What stands for the collectors that need NVIDIA's headers, in a build without them. */
#include "collectors/collector.h"

#include <string.h>

#define REASON \
    "this libprof was built without NVIDIA's headers. Set CUDA_HOME or run scripts/setup build, and build it again"

extern struct libprof_collector cuda_collector, nvtx_collector, gpu_counters_collector;
__attribute__((visibility("default"))) extern struct libprof_collector libprof_cuda_events;

static const struct libprof_services *services;
static bool is_forked;

/* The two that are on by default say nothing to a program that has no use for them. */
static const char *init_cuda(const struct libprof_services *given)
{
    services = given;
    services->set_state(&cuda_collector, REASON);
    return NULL;
}

static const char *init_nvtx(const struct libprof_services *given)
{
    given->set_state(&nvtx_collector, REASON);
    return NULL;
}

static const char *refuse(const struct libprof_services *unused)
{
    (void)unused;
    return REASON;
}

static bool is_driver(const char *path, const void *unused)
{
    (void)unused;
    return strncmp(basename(path), "libcuda.so", strlen("libcuda.so")) == 0;
}

/* In a forked child the loader's lock may belong to a thread that no longer exists. */
static void warn_if_missed(void)
{
    if (is_forked || !services->find_library(is_driver, NULL))
        return;
    services->warn("GPU work is not recorded: %s", REASON);
    services->keep_report();
}

static void note_fork(void)
{
    is_forked = true;
}

#define ABSENT(its_name, its_init) \
    .size = sizeof(struct libprof_collector), .version = LIBPROF_COLLECTOR_VERSION, .name = (its_name), \
    .init = (its_init)

struct libprof_collector cuda_collector = {ABSENT("cuda", init_cuda), .flush = warn_if_missed, .after_fork = note_fork};
struct libprof_collector nvtx_collector = {ABSENT("nvtx", init_nvtx)};
struct libprof_collector gpu_counters_collector = {ABSENT("gpu-counters", refuse)};
struct libprof_collector libprof_cuda_events = {ABSENT("cuda-events", refuse)};
