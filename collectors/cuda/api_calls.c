#include "collectors/cuda/api_calls.h"

#include "collectors/cuda/counters/gpu_counters.h"
#include "collectors/cuda/cupti_library.h"
#include "collectors/cuda/gpu_memory.h"
#include "collectors/cuda/state.h"
#include "collectors/device/tracked_calls.h"

#include <cupti_driver_cbid.h>
#include <fnmatch.h>
#include <string.h>

/* Above the ids of any known release, so that calls added by later ones are found by name. */
enum { CALLBACK_IDS = 2048, FLUSH_PERIOD_NS = 1000000000, TICKS_BETWEEN_LOOKS = 1 << 22 };

/* Those from KERNEL_LAUNCH on are frames. */
enum role {
    IGNORED,
    TEARDOWN,
    BEGIN_CAPTURE,
    END_CAPTURE,
    KERNEL_LAUNCH,
    OTHER_LAUNCH,
    TRANSFER,
    WAIT,
    ALLOCATION,
    SWITCH
};

static const char *const categories[] = {
    [TRANSFER] = "transfer", [WAIT] = "synchronize", [ALLOCATION] = "allocate", [SWITCH] = NULL};

/* The first that fits decides. The runtime's calls all end in one of the driver's. */
static const struct {
    const char *glob;
    enum role role;
} roles[] = {
    {"cuLaunchHostFunc*", IGNORED},
    {"cuLaunch*MultiDevice", OTHER_LAUNCH},
    {"cuLaunch*", KERNEL_LAUNCH},
    {"cuGraphLaunch*", OTHER_LAUNCH},
    {"cuMemcpy*", TRANSFER},
    {"cuMemset*", TRANSFER},
    {"cu*Synchronize*", WAIT},
    {"cuMemAlloc*", ALLOCATION},
    {"cuMemFree*", ALLOCATION},
    {"cuMemHostAlloc*", ALLOCATION},
    {"cuMemHost*egister*", ALLOCATION},
    {"cuMemCreate", ALLOCATION},
    {"cuMemRetainAllocationHandle", ALLOCATION},
    {"cuMemRelease", ALLOCATION},
    {"cuMemMap", ALLOCATION},
    {"cuMemUnmap", ALLOCATION},
    {"cuMemSetAccess", ALLOCATION},
    {"cuProfilerStart", SWITCH},
    {"cuProfilerStop", SWITCH},
    {"cuStreamBeginCapture*", BEGIN_CAPTURE},
    {"cuStreamEndCapture*", END_CAPTURE},
    {"cuCtxDestroy*", TEARDOWN},
    {"cuDevicePrimaryCtxRelease*", TEARDOWN},
    {"cuDevicePrimaryCtxReset*", TEARDOWN},
};

static struct {
    enum role role;
    enum libprof_effect effect;
    const struct libprof_site *site;
} calls[CALLBACK_IDS];

/* What isolated code is told of a call. */
struct call {
    CUpti_CallbackId id;
    const CUpti_CallbackData *data;
    libprof_position position;
    bool has_run, has_counters;
};

static struct api_listeners listeners;
static CUpti_SubscriberHandle subscriber;
static struct schedule {
    uint64_t next_flush_ns, next_look_ticks;
} before_launches, after_waits;
static unsigned open_captures, calls_unknown_to_driver;
static __thread bool made_graph_node, is_in_own_work, is_left_out;

struct own_work {
    void (*work)(struct call *call);
    struct call *call;
};

/* CUPTI may call the driver, and those calls are not the program's. */
static void run_own_work(void *context)
{
    const struct own_work *job = context;
    is_in_own_work = true;
    job->work(job->call);
    is_in_own_work = false;
}

static void isolate(void (*work)(struct call *call), struct call *call)
{
    cuda_services->isolate(run_own_work, &(struct own_work){work, call});
}

static void flush(struct call *unused)
{
    (void)unused;
    listeners.flush();
}

/* Keeps the capture close to the truth, in case the process is killed. CUPTI withholds a buffer that has unfinished
 * work, so the best moments are just after a wait and just before a launch; each has its own schedule. */
static bool flush_if_due(struct schedule *schedule, uint64_t now_ticks)
{
    if (now_ticks < __atomic_load_n(&schedule->next_look_ticks, __ATOMIC_RELAXED) ||
        __atomic_load_n(&open_captures, __ATOMIC_RELAXED))
        return false;
    __atomic_store_n(&schedule->next_look_ticks, now_ticks + TICKS_BETWEEN_LOOKS, __ATOMIC_RELAXED);
    uint64_t due = __atomic_load_n(&schedule->next_flush_ns, __ATOMIC_RELAXED), now_ns = cuda_services->now_ns();
    bool is_due = now_ns >= due && __atomic_compare_exchange_n(&schedule->next_flush_ns, &due, now_ns + FLUSH_PERIOD_NS,
                                                               false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    if (is_due)
        isolate(flush, NULL);
    return is_due;
}

static void prepare_counters(struct call *call)
{
    enum role role = calls[call->id].role;
    if (role == KERNEL_LAUNCH)
        call->has_counters = gpu_counters_begin_launch(call->data, call->position, &open_captures);
    else if (role == TEARDOWN)
        gpu_counters_release();
    else if (role == OTHER_LAUNCH)
        gpu_counters_begin_other_launch();
    else
        gpu_counters_pause();
}

static void end_counters(struct call *call)
{
    gpu_counters_end_launch(call->has_run);
}

static void track_memory(struct call *call)
{
    gpu_memory_track(call->id, call->data);
}

static struct libprof_call tracked_call(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    return (struct libprof_call){sizeof(struct libprof_call), calls[id].effect, calls[id].site,
                                 .id = data->correlationId};
}

__attribute__((noinline)) static void enter_without_frame(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    enum role role = calls[id].role;
    if (role == BEGIN_CAPTURE)
        __atomic_fetch_add(&open_captures, 1, __ATOMIC_SEQ_CST);
    if (gpu_counters_are_wanted && role != END_CAPTURE)
        isolate(prepare_counters, &(struct call){.id = id, .data = data});
    if (role == TEARDOWN)
        isolate(flush, NULL);
}

__attribute__((noinline)) static void on_entry(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    enum role role = calls[id].role;
    made_graph_node = false;
    if (role < KERNEL_LAUNCH) {
        enter_without_frame(id, data);
        return;
    }
    struct libprof_call tracked = tracked_call(id, data);
    tracked_calls_begin(cuda_tracker, &tracked);
    is_left_out = tracked.position == LIBPROF_LEFT_OUT;
    if (role == ALLOCATION) {
        isolate(track_memory, &(struct call){.id = id, .data = data});
    } else if (role <= OTHER_LAUNCH && gpu_counters_are_wanted) {
        struct call call = {.id = id, .data = data, .position = tracked.position};
        isolate(prepare_counters, &call);
        tracked_calls_begin_again(cuda_tracker, &tracked, call.has_counters);
    } else if (role <= OTHER_LAUNCH && flush_if_due(&before_launches, tracked.start_ticks)) {
        tracked_calls_begin_again(cuda_tracker, &tracked, false);
    }
    *data->correlationData = tracked.start_ticks;
}

static bool ends_capture(enum role role, CUresult result)
{
    if (role == BEGIN_CAPTURE)
        return result != CUDA_SUCCESS;
    return role == END_CAPTURE && (result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
                                   result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
}

__attribute__((noinline)) static void on_return(CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    enum role role = calls[id].role;
    CUresult result = data->functionReturnValue ? *(const CUresult *)data->functionReturnValue : CUDA_SUCCESS;
    if (role < KERNEL_LAUNCH) {
        if (ends_capture(role, result) && __atomic_load_n(&open_captures, __ATOMIC_SEQ_CST) > 0)
            __atomic_fetch_sub(&open_captures, 1, __ATOMIC_SEQ_CST);
        return;
    }

    struct libprof_call tracked = tracked_call(id, data);
    tracked.position = is_left_out ? LIBPROF_LEFT_OUT : 0;
    tracked.start_ticks = *data->correlationData;
    tracked.error = (int)result;
    /* The node tells more surely than the stream would, since a capture spreads to streams that wait for it. */
    tracked.was_captured = made_graph_node && __atomic_load_n(&open_captures, __ATOMIC_RELAXED) > 0;
    tracked_calls_end(cuda_tracker, &tracked);
    bool has_run = !tracked.error && !tracked.was_captured;
    if (role <= OTHER_LAUNCH && gpu_counters_are_wanted)
        isolate(end_counters, &(struct call){.has_run = has_run});
    if (has_run && role == ALLOCATION)
        isolate(track_memory, &(struct call){.id = id, .data = data});
    if (role >= TRANSFER || gpu_counters_are_wanted)
        flush_if_due(&after_waits, cuda_services->frame_ticks());
}

static void give_up(void *message)
{
    listeners.give_up(message ? message : "no message");
}

static void forget_context(void *context)
{
    gpu_memory_forget_context(context);
}

/* On the program's thread and not isolated, so it calls nothing in libc: the user may have wrapped that. */
static void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)unused;
    if (cuda_is_inherited)
        return;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API) {
        const CUpti_CallbackData *call = data;
        if (id < CALLBACK_IDS && calls[id].role != IGNORED && !is_in_own_work)
            (call->callbackSite == CUPTI_API_ENTER ? on_entry : on_return)(id, call);
    } else if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED) {
        made_graph_node = true;
    } else if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
        cuda_services->isolate(forget_context, ((const CUpti_ResourceData *)data)->context);
    } else if (domain == CUPTI_CB_DOMAIN_STATE && id == CUPTI_CBID_STATE_FATAL_ERROR) {
        cuda_services->isolate(give_up, (void *)((const CUpti_StateData *)data)->notification.message);
    }
}

static enum role role_of(const char *name)
{
    for (size_t i = 0; i < sizeof roles / sizeof roles[0]; i++) {
        if (fnmatch(roles[i].glob, name, 0) == 0)
            return roles[i].role;
    }
    return IGNORED;
}

static const char *enable(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    return cupti_library_check("cuptiEnableCallback", cupti.EnableCallback(1, subscriber, domain, id));
}

/* The object is no file's name, so that a row stays apart from that of the same function, wrapped. */
static const struct libprof_site *site_of(const char *name, enum role role)
{
    return cuda_services->find_site(&(struct libprof_site_options){
        .size = sizeof(struct libprof_site_options),
        .kind = role <= OTHER_LAUNCH ? LIBPROF_KIND_LAUNCH : LIBPROF_KIND_FUNCTION,
        .name = name,
        .object = "CUDA",
        .category = categories[role],
        .roles = LIBPROF_ROLE_DEVICE_CALL | (role == WAIT ? LIBPROF_ROLE_DEVICE_WAIT : 0)});
}

static const char *enable_call(CUpti_CallbackId id, const char *name, bool with_record)
{
    enum role role = role_of(name);
    /* The recording window knows the calls that switch it by their names. */
    if (role == IGNORED || (role == SWITCH && !cuda_services->setting("LIBPROF_CUDA_PROFILER_API", 0)))
        return NULL;
    if (role >= KERNEL_LAUNCH && !(calls[id].site = site_of(name, role)))
        return "out of memory";
    calls[id].effect = role == TRANSFER  ? LIBPROF_CAUSES_COPY
                       : role < TRANSFER ? LIBPROF_CAUSES_KERNEL
                                         : LIBPROF_CAUSES_NO_WORK;
    calls[id].role = role;
    CUptiResult result = cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    /* CUPTI names ids from a table of its own, but asks the driver to enable them. An older driver has no such call. */
    if (result == CUPTI_ERROR_INVALID_PARAMETER && id != CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel) {
        calls[id].role = IGNORED;
        calls_unknown_to_driver++;
        return NULL;
    }
    const char *failure = cupti_library_check("cuptiEnableCallback", result);
    if (failure || !with_record || role < KERNEL_LAUNCH || role > TRANSFER)
        return failure;
    return cupti.ActivityEnableDriverApi
               ? cupti_library_check("cuptiActivityEnableDriverApi", cupti.ActivityEnableDriverApi(id, 1))
               : "this CUPTI is too old for LIBPROF_CUPTI_API_RECORDS";
}

const char *api_calls_subscribe(struct api_listeners given)
{
    listeners = given;
    const char *failure = cupti_library_check("cuptiSubscribe", cupti.Subscribe(&subscriber, on_callback, NULL));
    if (failure)
        return failure;
    before_launches.next_flush_ns = after_waits.next_flush_ns = cuda_services->now_ns() + FLUSH_PERIOD_NS;
    failure = cupti_library_check("cuptiEnableDomain", cupti.EnableDomain(1, subscriber, CUPTI_CB_DOMAIN_STATE));
    failure = failure ?: enable(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
    failure = failure ?: enable(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
    bool with_records = cuda_services->setting("LIBPROF_CUPTI_API_RECORDS", 0) != NULL;
    for (CUpti_CallbackId id = 1; id < CALLBACK_IDS && !failure; id++) {
        const char *name = NULL;
        if (cupti.GetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) == CUPTI_SUCCESS && name)
            failure = enable_call(id, name, with_records);
    }
    if (!failure && calls[CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel].role == IGNORED)
        failure = "cuptiGetCallbackName does not know cuLaunchKernel; name another CUPTI in LIBPROF_CUPTI_LIBRARY";
    if (failure)
        api_calls_unsubscribe();
    return failure;
}

unsigned api_calls_unknown_to_driver(void)
{
    return calls_unknown_to_driver;
}

void api_calls_unsubscribe(void)
{
    cupti.Unsubscribe(subscriber);
}

void api_calls_ignore_thread(bool is_ignored)
{
    is_in_own_work = is_ignored;
}
