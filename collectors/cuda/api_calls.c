#include "collectors/cuda/api_calls.h"

#include "collectors/cuda/correlation.h"
#include "collectors/cuda/cuda.h"
#include "collectors/cuda/cupti_library.h"
#include "collectors/timer.h"

#include <string.h>

/* Above the ids of any known release, so that calls added by later ones are found by name. */
enum { CALLBACK_IDS = 2048, FLUSH_PERIOD_NS = 1000000000 };

enum role { IGNORED, LAUNCH, COPY, TEARDOWN };

/* The first prefix that fits decides. The runtime's calls all end in one of the driver's. */
static const struct {
    const char *prefix;
    enum role role;
} roles[] = {
    {"cuLaunchHostFunc", IGNORED},
    {"cuLaunch", LAUNCH},
    {"cuGraphLaunch", LAUNCH},
    {"cuMemcpy", COPY},
    {"cuMemset", COPY},
    {"cuCtxDestroy", TEARDOWN},
    {"cuDevicePrimaryCtxRelease", TEARDOWN},
    {"cuDevicePrimaryCtxReset", TEARDOWN},
};

static struct {
    enum role role;
    const struct libprof_site *site; /* of a launch */
} calls[CALLBACK_IDS];

static CUpti_SubscriberHandle subscriber;
static uint64_t next_flush_ns;

static void flush(void *unused)
{
    (void)unused;
    cuda_flush();
}

static void give_up(void *message)
{
    cuda_give_up(message ? message : "no message");
}

/* Keeps the capture close to the truth, in case the process is killed. */
static void flush_if_due(void)
{
    uint64_t due = __atomic_load_n(&next_flush_ns, __ATOMIC_RELAXED), now = timer_monotonic_ns();
    if (now >= due && __atomic_compare_exchange_n(&next_flush_ns, &due, now + FLUSH_PERIOD_NS, false, __ATOMIC_RELAXED,
                                                  __ATOMIC_RELAXED))
        cuda_services->isolate(flush, NULL);
}

/* The id is noted on entry, because a record can arrive before the call returns. */
static void on_entry(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (calls[id].role == LAUNCH)
        correlation_note(call->correlationId, cuda_services->open_frame(calls[id].site), true);
    else if (calls[id].role == COPY)
        correlation_note(call->correlationId, cuda_services->current_position(), false);
    else
        cuda_services->isolate(flush, NULL);
}

static void on_return(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (calls[id].role == LAUNCH) {
        cuda_services->close_frame();
        const CUresult *result = call->functionReturnValue;
        cuda_count(!result || *result == CUDA_SUCCESS ? CUDA_LAUNCHES : CUDA_FAILED_LAUNCHES, 1);
    }
    if (calls[id].role != TEARDOWN)
        flush_if_due();
}

/* On the program's thread and not isolated, so it calls nothing in libc: the user may have wrapped that. */
static void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)unused;
    if (domain == CUPTI_CB_DOMAIN_STATE && id == CUPTI_CBID_STATE_FATAL_ERROR) {
        cuda_services->isolate(give_up, (void *)((const CUpti_StateData *)data)->notification.message);
    } else if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id < CALLBACK_IDS && calls[id].role != IGNORED) {
        const CUpti_CallbackData *call = data;
        (call->callbackSite == CUPTI_API_ENTER ? on_entry : on_return)(id, call);
    }
}

static enum role role_of(const char *name)
{
    for (size_t i = 0; i < sizeof roles / sizeof roles[0]; i++) {
        if (strncmp(name, roles[i].prefix, strlen(roles[i].prefix)) == 0)
            return roles[i].role;
    }
    return IGNORED;
}

static const char *enable_call(CUpti_CallbackId id, const char *name, bool with_record)
{
    calls[id].role = role_of(name);
    if (calls[id].role == IGNORED)
        return NULL;
    if (calls[id].role == LAUNCH &&
        !(calls[id].site = cuda_services->site(LIBPROF_LAUNCH, name, "libcuda.so.1", 0, NULL)))
        return "out of memory";
    const char *failure =
        cupti_library_check("cuptiEnableCallback", cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id));
    if (failure || !with_record || calls[id].role == TEARDOWN)
        return failure;
    return cupti.ActivityEnableDriverApi
               ? cupti_library_check("cuptiActivityEnableDriverApi", cupti.ActivityEnableDriverApi(id, 1))
               : "this CUPTI is too old for LIBPROF_CUPTI_API_RECORDS";
}

const char *api_calls_subscribe(void)
{
    const char *failure = cupti_library_check("cuptiSubscribe", cupti.Subscribe(&subscriber, on_callback, NULL));
    if (failure)
        return failure;
    next_flush_ns = timer_monotonic_ns() + FLUSH_PERIOD_NS;
    failure = cupti_library_check("cuptiEnableDomain", cupti.EnableDomain(1, subscriber, CUPTI_CB_DOMAIN_STATE));
    bool with_records = cuda_services->setting("LIBPROF_CUPTI_API_RECORDS", 0) != NULL;
    for (CUpti_CallbackId id = 1; id < CALLBACK_IDS && !failure; id++) {
        const char *name = NULL;
        if (cupti.GetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) == CUPTI_SUCCESS && name)
            failure = enable_call(id, name, with_records);
    }
    if (failure)
        api_calls_unsubscribe();
    return failure;
}

void api_calls_unsubscribe(void)
{
    cupti.Unsubscribe(subscriber);
}
