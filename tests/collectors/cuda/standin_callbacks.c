#include "tests/collectors/cuda/standin.h"

#include <cupti_version.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static const char *const names[] = {
#include "callback_names.inc"
};

#define NAME_COUNT (sizeof names / sizeof names[0])
#define POISON ((const char *)0x11)

__thread bool standin_may_not_flush;
static CUpti_CallbackFunc callback;
static void *user_data;
static __thread uintptr_t device;
static uint64_t clock_offset;
static const char *real_path;
unsigned standin_open_captures;
static bool wants_resource[CUPTI_CBID_RESOURCE_SIZE], is_enabled[NAME_COUNT], wants_state, was_refused, has_shut_down;
static pid_t owner;

void standin_require(bool condition, const char *rule)
{
    if (!condition) {
        fprintf(stderr, "stand-in: %s\n", rule);
        _exit(STANDIN_VIOLATION);
    }
}

CUptiResult standin_enter(const char *function)
{
    const char *failing = getenv("STANDIN_FAIL");
    size_t length = strlen(function);
    owner = owner ? owner : getpid();
    standin_require(owner == getpid(), "CUPTI was called in a forked child");
    standin_require(!was_refused, "CUPTI was called after a refused subscription");
    standin_require(!has_shut_down, "CUPTI was called after a fatal error");
    bool fails = failing && strncmp(failing, function, length) == 0 && failing[length] == ':';
    const char *how = fails ? failing + length + 1 : "0";
    while (strcmp(how, "hang") == 0)
        pause();
    if (strcmp(how, "crash") == 0)
        raise(SIGSEGV);
    /* As abort does from glibc 2.41, where a blocked signal means the end. */
    if (strcmp(how, "abort") == 0 && raise(SIGABRT) == 0 && signal(SIGABRT, SIG_DFL) != SIG_ERR)
        abort();
    return (CUptiResult)strtol(how, NULL, 10);
}

void *standin_real(const char *function)
{
    const char *path = real_path;
    void *address = path ? dlsym(dlopen(path, RTLD_NOW | RTLD_LOCAL), function) : NULL;
    standin_require(address || !path, "STANDIN_REAL cannot be loaded");
    return address;
}

uint32_t standin_version(void)
{
    const char *version = getenv("STANDIN_VERSION");
    return version ? (uint32_t)strtoul(version, NULL, 10) : CUPTI_API_VERSION;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    *version = standin_version();
    return standin_enter(__func__);
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
    *text = result == CUPTI_SUCCESS ? "CUPTI_SUCCESS" : "STANDIN_ERROR";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
    __typeof__(cuptiGetCallbackName) *real = standin_real(__func__);
    if (real)
        return real(domain, id, name);
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API || id >= NAME_COUNT || !names[id])
        return CUPTI_ERROR_INVALID_PARAMETER;
    *name = names[id];
    return standin_enter(__func__);
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc function, void *data)
{
    if (callback)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    CUptiResult result = standin_enter(__func__);
    was_refused = result != CUPTI_SUCCESS;
    if (!was_refused) {
        *subscriber = (CUpti_SubscriberHandle)&callback;
        callback = function;
        user_data = data;
    }
    return result;
}

static CUptiResult enter_as(CUpti_SubscriberHandle subscriber, const char *function)
{
    standin_require(callback && subscriber == (CUpti_SubscriberHandle)&callback, "that is not the subscriber");
    return standin_enter(function);
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    CUptiResult result = enter_as(subscriber, __func__);
    callback = NULL;
    return result;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id)
{
    bool is_resource = domain == CUPTI_CB_DOMAIN_RESOURCE && id < CUPTI_CBID_RESOURCE_SIZE;
    standin_require(is_resource || (domain == CUPTI_CB_DOMAIN_DRIVER_API && id < NAME_COUNT),
                    "an unknown callback was enabled");
    /* The real one asks the driver, whose table of calls ends earlier if it is older. */
    const char *last_id = getenv("STANDIN_DRIVER_LAST_ID");
    if (!is_resource && last_id && id > strtoul(last_id, NULL, 10))
        return CUPTI_ERROR_INVALID_PARAMETER;
    (is_resource ? wants_resource : is_enabled)[id] = enable;
    return enter_as(subscriber, __func__);
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain)
{
    wants_state = domain == CUPTI_CB_DOMAIN_STATE ? enable : wants_state;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        memset(is_enabled, (int)enable, sizeof is_enabled);
    return enter_as(subscriber, __func__);
}

CUpti_CallbackId standin_id_of(const char *function)
{
    CUpti_CallbackId id = NAME_COUNT - 1;
    while (id > 0 && !(names[id] && strcmp(names[id], function) == 0))
        id--;
    return id;
}

uint64_t standin_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec + clock_offset;
}

void standin_set_clock(uint64_t now)
{
    clock_offset += now - standin_now();
}

__attribute__((constructor)) static void start(void)
{
    real_path = getenv("STANDIN_REAL");
    standin_set_clock(1);
}

CUptiResult cuptiGetTimestamp(uint64_t *now)
{
    *now = standin_now();
    return standin_enter(__func__);
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc function)
{
    standin_require(!function, "releases from 12.6 to 13.0 get kernels' times wrong with a clock of the client's");
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void)
{
    standin_require(false, "cuptiFinalize races with other threads");
    return CUPTI_SUCCESS;
}

void standin_set_device(uint32_t number)
{
    device = number;
}

CUcontext standin_context(void)
{
    return (CUcontext)(device + 1);
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *number)
{
    *number = (uint32_t)((uintptr_t)context - 1);
    return standin_enter(__func__);
}

static void tell_of_resource(CUpti_CallbackId id)
{
    standin_may_not_flush = true;
    if (callback && wants_resource[id])
        callback(user_data, CUPTI_CB_DOMAIN_RESOURCE, id,
                 &(CUpti_ResourceData){.context = standin_context(), .resourceDescriptor = (void *)POISON});
    standin_may_not_flush = false;
}

void standin_destroy_context(void)
{
    standin_require(!standin_is_profiling(), "a context was destroyed under the range profiler");
    tell_of_resource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
}

void standin_call(const struct standin_call *call)
{
    uint64_t carried = (uintptr_t)POISON;
    CUresult result = call->result;
    const char *name = names[call->id] ?: "";
    CUpti_CallbackData data = {.callbackSite = CUPTI_API_ENTER,
                               .functionName = name,
                               .functionParams = call->parameters ?: POISON,
                               .functionReturnValue = (void *)POISON,
                               .symbolName = call->symbol ?: POISON,
                               .context = standin_context(),
                               .correlationData = &carried,
                               .correlationId = call->correlation};
    if (callback && is_enabled[call->id])
        callback(user_data, CUPTI_CB_DOMAIN_DRIVER_API, call->id, &data);
    if (name[0] && name[2] == 'S')
        standin_open_captures += !strncmp(name, "cuStreamBeginCapture", 20) - !strncmp(name, "cuStreamEndCapture", 18);
    standin_require(strncmp(name, "cuGraphLaunch", 13) != 0 || !standin_is_profiling(),
                    "a graph met the range profiler");
    if (call->makes_graph_node)
        tell_of_resource(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
    if (call->inside)
        call->inside();
    data.callbackSite = CUPTI_API_EXIT;
    data.functionReturnValue = &result;
    if (callback && is_enabled[call->id])
        callback(user_data, CUPTI_CB_DOMAIN_DRIVER_API, call->id, &data);
    explicit_bzero(&data, sizeof data);
}

void standin_fail_fatally(const char *message)
{
    CUpti_StateData data = {.notification = {CUPTI_ERROR_UNKNOWN, message}};
    has_shut_down = true;
    if (callback && wants_state)
        callback(user_data, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &data);
    callback = NULL;
}
