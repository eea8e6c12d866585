/* The OpenCL collector's life: a loader takes it as a layer, and it ends with the process. */
#include "collectors/opencl/copies.h"
#include "collectors/opencl/extensions.h"
#include "collectors/opencl/host_calls.h"
#include "collectors/opencl/joining.h"
#include "collectors/opencl/kernels.h"
#include "collectors/opencl/loaders.h"
#include "collectors/opencl/pending.h"
#include "collectors/opencl/queues.h"
#include "collectors/opencl/shapes.h"

#include <pthread.h>
#include <string.h>

extern struct libprof_collector opencl_collector;

enum { ENTRY_COUNT = sizeof(cl_icd_dispatch) / sizeof(void *) };

/* The loader passes the calls that have no entry here straight on. */
static cl_icd_dispatch own_table;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_begun, is_ready, is_forked;

struct request {
    const cl_icd_dispatch *next;
    cl_uint count;
};

static bool prepare(const struct request *request)
{
    opencl_tracker = opencl_services->new_tracker(&(struct libprof_tracker_options){
        .size = sizeof(struct libprof_tracker_options),
        .collector = &opencl_collector,
        .api = "opencl",
        .describe = opencl_shapes_describe,
        .if_failed = "OpenCL launches that returned an error",
        .if_untimed =
            "OpenCL kernels and copies counted but not timed, because they had not finished at exit, failed, or "
            "were too many to wait at once",
        .if_missing = "OpenCL launches with no kernel, made as the program was ending"});
    if (!opencl_tracker || !opencl_pending_init())
        return false;
    memcpy(&opencl_next, request->next, request->count * sizeof(void *));
    opencl_queues_take_over(&own_table);
    opencl_kernels_take_over(&own_table);
    opencl_copies_take_over(&own_table);
    opencl_host_calls_take_over(&own_table);
    opencl_extensions_take_over(&own_table);
    return true;
}

static void join(void *context)
{
    const struct request *request = context;
    /* In a forked child, this first service is what makes libprof take over. */
    opencl_services->set_state(&opencl_collector, NULL);
    opencl_loaders_note(request->next);
    pthread_mutex_lock(&lock);
    if (!has_begun)
        __atomic_store_n(&is_ready, prepare(request), __ATOMIC_RELEASE);
    has_begun = true;
    pthread_mutex_unlock(&lock);
    if (!is_ready) {
        opencl_services->set_state(&opencl_collector, "out of memory");
        opencl_services->warn("OpenCL work is not recorded: out of memory");
    }
}

cl_int libprof_opencl_join(cl_uint next_count, const cl_icd_dispatch *next, cl_uint *count,
                           const cl_icd_dispatch **table)
{
    struct request request = {next, next_count < ENTRY_COUNT ? next_count : ENTRY_COUNT};
    /* Named twice in one list, the layer would count each call twice. */
    if (!opencl_services || !next || !count || !table || (own_table.clFinish && next->clFinish == own_table.clFinish))
        return CL_INVALID_OPERATION;
    if (opencl_services->isolate(join, &request) != 0 || !__atomic_load_n(&is_ready, __ATOMIC_ACQUIRE))
        return CL_OUT_OF_HOST_MEMORY;
    *count = request.count;
    *table = &own_table;
    return CL_SUCCESS;
}

static const char *opencl_init(const struct libprof_services *services)
{
    opencl_services = services;
    opencl_self = &opencl_collector;
    services->add_to_path_list("OPENCL_LAYERS", LAYER_FILE);
    services->set_state(&opencl_collector, "the program did not use OpenCL");
    return NULL;
}

static void opencl_end(void)
{
    opencl_pending_finish();
    /* In a forked child the dynamic loader's lock may belong to a thread that no longer exists. */
    if (!is_forked && (opencl_services->is_first_process() || opencl_services->has_recorded()))
        opencl_loaders_warn_of_others();
}

static void opencl_after_fork(void)
{
    is_forked = true;
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (has_begun)
        opencl_pending_after_fork();
}

struct libprof_collector opencl_collector = {
    .size = sizeof opencl_collector,
    .version = LIBPROF_COLLECTOR_VERSION,
    .name = "opencl",
    .init = opencl_init,
    .flush = opencl_end,
    .after_fork = opencl_after_fork,
    .catch_up = opencl_pending_catch_up,
};
