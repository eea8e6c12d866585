#include "collectors/opencl/queues.h"

#include "collectors/opencl/devices.h"
#include "collectors/opencl/pending.h"

enum { BUCKETS = 251, MOST_PROPERTIES = 32 };

/* It outlasts its queue, as events do, and is used again when the driver gives the same handle to another. */
static struct queue {
    struct queue *next;
    cl_command_queue handle;
    struct queue_facts facts;
    bool hides_profiling;
    size_t asked_count; /* with the final zero; none if the program gave no list */
    cl_queue_properties asked[MOST_PROPERTIES];
} * buckets[BUCKETS];
static uint32_t queue_count;

struct creation {
    cl_command_queue handle;
    bool hides_profiling;
    size_t asked_count;
    const cl_queue_properties *asked;
};

static struct queue **bucket_of(cl_command_queue handle)
{
    return &buckets[(uintptr_t)handle % BUCKETS];
}

static struct queue *find(cl_command_queue handle)
{
    struct queue *queue = __atomic_load_n(bucket_of(handle), __ATOMIC_ACQUIRE);
    while (queue && queue->handle != handle)
        queue = queue->next;
    return queue;
}

static void add(void *context)
{
    const struct creation *creation = context;
    struct queue *known = find(creation->handle), *queue = known ?: opencl_services->allocate(sizeof *queue);
    if (!queue)
        return;
    cl_device_id device = NULL;
    cl_command_queue_properties flags = 0;
    opencl_next.clGetCommandQueueInfo(creation->handle, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL);
    opencl_next.clGetCommandQueueInfo(creation->handle, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL);
    queue->facts = (struct queue_facts){device ? opencl_devices_index(device) : 0,
                                        __atomic_add_fetch(&queue_count, 1, __ATOMIC_RELAXED),
                                        !(flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)};
    queue->hides_profiling = creation->hides_profiling;
    queue->asked_count = creation->asked_count;
    for (size_t i = 0; i < creation->asked_count; i++)
        queue->asked[i] = creation->asked[i];
    opencl_pending_watch_exit();
    if (known)
        return;
    struct queue **bucket = bucket_of(queue->handle = creation->handle);
    queue->next = __atomic_load_n(bucket, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(bucket, &queue->next, queue, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
}

struct queue_facts opencl_queues_facts(cl_command_queue handle)
{
    const struct queue *queue = find(handle);
    if (!queue && opencl_services->isolate(add, &(struct creation){.handle = handle}) == 0)
        queue = find(handle);
    return queue ? queue->facts : (struct queue_facts){0};
}

static cl_command_queue note(struct creation creation)
{
    if (creation.handle)
        opencl_services->isolate(add, &creation);
    return creation.handle;
}

/* Without memory to remember that its profiling is to be hidden, a queue is given back. */
static cl_command_queue note_with_profiling(cl_command_queue handle, const cl_queue_properties *asked,
                                            size_t asked_count)
{
    if (!note((struct creation){handle, true, asked_count, asked}))
        return NULL;
    const struct queue *queue = find(handle);
    if (queue && queue->hides_profiling)
        return handle;
    opencl_next.clReleaseCommandQueue(handle);
    return NULL;
}

/* A queue on the device is one that kernels launch into. */
static bool needs_profiling(cl_command_queue_properties flags)
{
    return !(flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE));
}

static cl_command_queue create(cl_context context, cl_device_id device, cl_command_queue_properties flags,
                               cl_int *error)
{
    cl_command_queue handle = NULL;
    if (needs_profiling(flags))
        handle = opencl_next.clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE, error);
    return note_with_profiling(handle, NULL, 0)
               ?: note((struct creation){.handle = opencl_next.clCreateCommandQueue(context, device, flags, error)});
}

/* Returns false if the list is to stay as it is. */
static bool add_profiling(cl_queue_properties changed[MOST_PROPERTIES + 2], const cl_queue_properties *asked,
                          size_t *asked_count)
{
    size_t count = 0;
    cl_queue_properties *flags = NULL;
    for (; asked && asked[count]; count += 2) {
        if (count + 2 >= MOST_PROPERTIES)
            return false;
        changed[count] = asked[count];
        changed[count + 1] = asked[count + 1];
        flags = asked[count] == CL_QUEUE_PROPERTIES ? &changed[count + 1] : flags;
    }
    *asked_count = asked ? count + 1 : 0;
    if (!flags) {
        changed[count++] = CL_QUEUE_PROPERTIES;
        *(flags = &changed[count++]) = 0;
    }
    changed[count] = 0;
    bool is_needed = needs_profiling(*flags);
    *flags |= CL_QUEUE_PROFILING_ENABLE;
    return is_needed;
}

typedef cl_command_queue (*queue_maker)(cl_context, cl_device_id, const cl_queue_properties *, cl_int *);

static cl_command_queue create_with(queue_maker make, cl_context context, cl_device_id device,
                                    const cl_queue_properties *asked, cl_int *error)
{
    cl_queue_properties changed[MOST_PROPERTIES + 2];
    size_t asked_count = 0;
    cl_command_queue handle =
        add_profiling(changed, asked, &asked_count) ? make(context, device, changed, error) : NULL;
    return note_with_profiling(handle, asked, asked_count)
               ?: note((struct creation){.handle = make(context, device, asked, error)});
}

static cl_command_queue create_with_properties(cl_context context, cl_device_id device,
                                               const cl_queue_properties *asked, cl_int *error)
{
    return create_with(opencl_next.clCreateCommandQueueWithProperties, context, device, asked, error);
}

cl_command_queue opencl_queues_create_by_extension(cl_context context, cl_device_id device,
                                                   const cl_queue_properties *properties, cl_int *error)
{
    cl_platform_id platform;
    queue_maker make = NULL;
    if (opencl_next.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL) == CL_SUCCESS)
        make = opencl_next.clGetExtensionFunctionAddressForPlatform(platform, QUEUE_EXTENSION_FUNCTION);
    if (!make && error)
        *error = CL_INVALID_DEVICE;
    return make ? create_with(make, context, device, properties, error) : NULL;
}

static cl_int give_asked_list(const struct queue *queue, size_t size, cl_queue_properties *list, size_t *needed)
{
    size_t unused;
    cl_int error = opencl_next.clGetCommandQueueInfo(queue->handle, CL_QUEUE_PROPERTIES_ARRAY, 0, NULL, &unused);
    if (error)
        return error;
    if (list && size < queue->asked_count * sizeof *list)
        return CL_INVALID_VALUE;
    for (size_t i = 0; list && i < queue->asked_count; i++)
        list[i] = queue->asked[i];
    if (needed)
        *needed = queue->asked_count * sizeof *list;
    return CL_SUCCESS;
}

static cl_int get_info(cl_command_queue handle, cl_command_queue_info which, size_t size, void *value, size_t *needed)
{
    const struct queue *queue = find(handle);
    bool hides_profiling = queue && queue->hides_profiling;
    if (hides_profiling && which == CL_QUEUE_PROPERTIES_ARRAY)
        return give_asked_list(queue, size, value, needed);
    if (which == CL_QUEUE_REFERENCE_COUNT)
        opencl_pending_let_go();
    cl_int error = opencl_next.clGetCommandQueueInfo(handle, which, size, value, needed);
    if (!error && value && hides_profiling && which == CL_QUEUE_PROPERTIES)
        *(cl_command_queue_properties *)value &= ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
    return error;
}

/* Of OpenCL 1.0. */
static cl_int set_property(cl_command_queue handle, cl_command_queue_properties flags, cl_bool enables,
                           cl_command_queue_properties *before)
{
    cl_int error = opencl_next.clSetCommandQueueProperty(handle, flags, enables, before);
    struct queue *queue = error ? NULL : find(handle);
    if (!queue)
        return error;
    if (before && queue->hides_profiling)
        *before &= ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
    queue->hides_profiling &= !(flags & CL_QUEUE_PROFILING_ENABLE);
    queue->facts.is_in_order &= !(flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    return CL_SUCCESS;
}

static cl_int get_profiling_info(cl_event event, cl_profiling_info which, size_t size, void *value, size_t *needed)
{
    cl_command_queue handle = NULL;
    opencl_next.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &handle, NULL);
    const struct queue *queue = handle ? find(handle) : NULL;
    if (queue && queue->hides_profiling)
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    return opencl_next.clGetEventProfilingInfo(event, which, size, value, needed);
}

void opencl_queues_take_over(cl_icd_dispatch *table)
{
    TAKE_OVER(table, clCreateCommandQueue, create);
    TAKE_OVER(table, clCreateCommandQueueWithProperties, create_with_properties);
    TAKE_OVER(table, clGetCommandQueueInfo, get_info);
    TAKE_OVER(table, clSetCommandQueueProperty, set_property);
    TAKE_OVER(table, clGetEventProfilingInfo, get_profiling_info);
}
