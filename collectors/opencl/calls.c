#include "collectors/opencl/calls.h"

#include "collectors/opencl/pending.h"
#include "collectors/opencl/queues.h"

static const struct {
    enum libprof_effect effect;
    const char *category;
} roles[] = {
    [OPENCL_LAUNCH] = {LIBPROF_CAUSES_KERNEL, NULL},
    [OPENCL_TRANSFER] = {LIBPROF_CAUSES_COPY, "transfer"},
    [OPENCL_WAIT] = {LIBPROF_CAUSES_NO_WORK, "synchronize"},
    [OPENCL_BUILD] = {LIBPROF_CAUSES_NO_WORK, "build"},
    [OPENCL_ALLOCATION] = {LIBPROF_CAUSES_NO_WORK, "allocate"},
};

/* The object is no file's name, so that a row stays apart from that of the same function, wrapped. */
static void find_site(void *context)
{
    struct opencl_function *function = context;
    const struct libprof_site *site = opencl_services->find_site(&(struct libprof_site_options){
        .size = sizeof(struct libprof_site_options),
        .kind = function->role == OPENCL_LAUNCH ? LIBPROF_KIND_LAUNCH : LIBPROF_KIND_FUNCTION,
        .name = function->name,
        .object = "OpenCL",
        .category = roles[function->role].category,
        .roles = LIBPROF_ROLE_DEVICE_CALL | (function->role == OPENCL_WAIT ? LIBPROF_ROLE_DEVICE_WAIT : 0)});
    __atomic_store_n(&function->site, site, __ATOMIC_RELEASE);
}

void opencl_calls_begin(struct opencl_call *call, struct opencl_function *function, cl_event *event)
{
    if (!__atomic_load_n(&function->site, __ATOMIC_ACQUIRE))
        opencl_services->isolate(find_site, function);
    call->tracked = (struct libprof_call){sizeof call->tracked, roles[function->role].effect,
                                          .site = __atomic_load_n(&function->site, __ATOMIC_ACQUIRE)};
    call->own_event = NULL;
    call->event = event ?: &call->own_event;
    opencl_services->begin_call(opencl_tracker, &call->tracked);
    opencl_pending_is_in_driver = true;
}

bool opencl_calls_end(struct opencl_call *call, cl_int error)
{
    opencl_pending_is_in_driver = false;
    call->tracked.error = error;
    opencl_services->end_call(opencl_tracker, &call->tracked);
    return error == CL_SUCCESS;
}

void opencl_calls_follow(const struct opencl_call *call, cl_command_queue queue, const char *name, uint64_t bytes,
                         const union opencl_shape *shape)
{
    bool is_kernel = call->tracked.effect == LIBPROF_CAUSES_KERNEL;
    struct queue_facts facts = opencl_queues_facts(queue);
    struct command command = {*call->event,
                              facts.is_in_order,
                              {.size = sizeof command.work,
                               .kind = is_kernel ? LIBPROF_KIND_KERNEL : LIBPROF_KIND_COPY,
                               .name = name,
                               .bytes = bytes,
                               .device = facts.device,
                               .call_id = call->tracked.id,
                               .stream = facts.number}};
    __builtin_memcpy(command.work.shape, shape->words, sizeof shape->words);
    if (call->event != &call->own_event)
        opencl_next.clRetainEvent(command.event);
    opencl_pending_add(&command);
    if (!is_kernel && !shape->copy.is_async)
        opencl_pending_note_wait(call->tracked.start_ticks);
}
