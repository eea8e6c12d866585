#include "collectors/cuda_events/launches.h"

#include "collectors/cuda_events/driver.h"
#include "collectors/cuda_events/session.h"
#include "collectors/cuda_events/timings.h"

#include <stdio.h>
#include <string.h>

static const struct libprof_site *sites[ENTRY_LAUNCH_COUNT];

/* Another interposer may pass a launch on through a function that it looked up, which is ours again. */
static __thread bool is_launching;

/* It has no padding, since shapes are compared as bytes. */
struct shape {
    uint64_t stream;
    uint32_t grid[3], block[3], shared_bytes, has_grid;
};

static void describe(const struct libprof_device_work *work, char *json, size_t size)
{
    struct shape shape;
    char grid[48] = "", block[80] = "";
    memcpy(&shape, work->shape, sizeof shape);
    if (shape.has_grid)
        snprintf(grid, sizeof grid, "\"grid\":[%u,%u,%u],", shape.grid[0], shape.grid[1], shape.grid[2]);
    if (shape.block[0])
        snprintf(block, sizeof block, "\"block\":[%u,%u,%u],\"shared_bytes\":%u,", shape.block[0], shape.block[1],
                 shape.block[2], shape.shared_bytes);
    snprintf(json, size, "{%s%s\"stream\":%llu}", grid, block, (unsigned long long)shape.stream);
}

bool launches_init(const struct libprof_services *services)
{
    for (size_t entry = 0; entry < ENTRY_LAUNCH_COUNT; entry++) {
        struct libprof_site_options options = {.size = sizeof options,
                                               .kind = LIBPROF_KIND_LAUNCH,
                                               .name = entry_names[entry],
                                               .object = "CUDA",
                                               .roles = LIBPROF_ROLE_DEVICE_CALL};
        if (!(sites[entry] = services->find_site(&options)))
            return false;
    }
    events_tracker = services->new_tracker(&(struct libprof_tracker_options){
        .size = sizeof(struct libprof_tracker_options),
        .collector = events_collector,
        .api = "cuda",
        .describe = describe,
        .if_failed = "CUDA launches that returned an error",
        .if_untimed = "kernels counted but not timed, because they were still running when their context or the "
                      "program ended, too many were waiting, or CUDA's events gave no time"});
    return events_tracker != NULL;
}

static void prepare(void *context)
{
    struct launch *launch = context;
    CUstream stream = launch->kernel.stream = launch->kernel.stream ?: launch->default_stream;
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    bool is_known = driver.StreamIsCapturing(stream, &status) == CUDA_SUCCESS;
    launch->call.was_captured = is_known && status != CU_STREAM_CAPTURE_STATUS_NONE;
    if (is_known && !launch->call.was_captured && !launch->list && !events_are_over())
        launch->timing = timings_start(stream);
}

void launches_begin(struct launch *launch)
{
    if (is_launching || !events_services)
        return;
    launch->call = (struct libprof_call){sizeof launch->call, LIBPROF_CAUSES_KERNEL, .site = sites[launch->entry]};
    is_launching = true;
    is_launching = launch->is_seen = session_run(prepare, launch, true);
    if (launch->is_seen)
        events_services->begin_call(events_tracker, &launch->call);
}

/* The handle is a CUfunction, or a CUkernel that was cast to one. Nothing is cached by it, because the next module to
 * be loaded may reuse it. */
static const char *identify(CUfunction function, CUdevice device, int *static_shared_bytes)
{
    const char *name = NULL;
    if (!function)
        return "(graph)";
    if (driver.FuncGetName(&name, function) == CUDA_SUCCESS)
        driver.FuncGetAttribute(static_shared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function);
    else if (driver.KernelGetName(&name, (CUkernel)function) == CUDA_SUCCESS)
        driver.KernelGetAttribute(static_shared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, (CUkernel)function, device);
    return name && *name ? name : "(unnamed)";
}

static void submit(struct timing *timing, const struct kernel *kernel, uint32_t call_id)
{
    CUdevice device = timings_device(timing, kernel->stream);
    unsigned long long stream = 0;
    int static_shared_bytes = 0;
    const char *name = identify(kernel->function, device, &static_shared_bytes);
    driver.StreamGetId(kernel->stream, &stream);
    struct shape shape = {stream, .shared_bytes = kernel->dynamic_shared_bytes + (unsigned)static_shared_bytes,
                          .has_grid = kernel->function != NULL};
    memcpy(shape.grid, kernel->grid, sizeof shape.grid);
    memcpy(shape.block, kernel->block, sizeof shape.block);
    struct libprof_device_work work = {.size = sizeof work,
                                       .kind = LIBPROF_KIND_KERNEL,
                                       .name = events_services->keep_name(name),
                                       .device = device,
                                       .call_id = call_id,
                                       .stream = (uint32_t)stream,
                                       .flags = LIBPROF_WORK_IS_LENGTH};
    memcpy(work.shape, &shape, sizeof shape);
    timings_submit(timing, &work);
}

static void count_each_device(const struct launch *launch)
{
    for (const CUDA_LAUNCH_PARAMS *part = launch->list; part < launch->list + launch->list_count; part++) {
        struct kernel kernel = {part->function,
                                {part->gridDimX, part->gridDimY, part->gridDimZ},
                                {part->blockDimX, part->blockDimY, part->blockDimZ},
                                part->sharedMemBytes,
                                part->hStream};
        submit(NULL, &kernel, launch->call.id);
    }
}

static void conclude(void *context)
{
    struct launch *launch = context;
    if (launch->call.error || launch->call.was_captured) {
        timings_cancel(launch->timing);
        events_services->publish(events_tracker);
    } else if (launch->list) {
        count_each_device(launch);
    } else {
        timings_stop(launch->timing, launch->kernel.stream);
        submit(launch->timing, &launch->kernel, launch->call.id);
    }
}

void launches_end(struct launch *launch, CUresult result)
{
    if (!launch->is_seen)
        return;
    launch->call.error = (int)result;
    events_services->end_call(events_tracker, &launch->call);
    session_run(conclude, launch, false);
    is_launching = false;
}
