#include "collectors/opencl/host_calls.h"

#include "collectors/opencl/calls.h"
#include "collectors/opencl/pending.h"

typedef void (*build_callback)(cl_program program, void *context);

static cl_int end_wait(struct opencl_call *call, cl_int error)
{
    opencl_calls_end(call, error);
    opencl_pending_note_wait(call->tracked.start_ticks);
    return error;
}

static cl_int finish(cl_command_queue queue)
{
    BEGIN_CALL(clFinish, OPENCL_WAIT, NULL);
    return end_wait(&call, opencl_next.clFinish(queue));
}

static cl_int wait_for_events(cl_uint count, const cl_event *events)
{
    BEGIN_CALL(clWaitForEvents, OPENCL_WAIT, NULL);
    return end_wait(&call, opencl_next.clWaitForEvents(count, events));
}

static cl_int build(cl_program program, cl_uint device_count, const cl_device_id *devices, const char *options,
                    build_callback callback, void *context)
{
    BEGIN_CALL(clBuildProgram, OPENCL_BUILD, NULL);
    cl_int error = opencl_next.clBuildProgram(program, device_count, devices, options, callback, context);
    opencl_calls_end(&call, error);
    return error;
}

static cl_int compile(cl_program program, cl_uint device_count, const cl_device_id *devices, const char *options,
                      cl_uint header_count, const cl_program *headers, const char **header_names,
                      build_callback callback, void *context)
{
    BEGIN_CALL(clCompileProgram, OPENCL_BUILD, NULL);
    cl_int error = opencl_next.clCompileProgram(program, device_count, devices, options, header_count, headers,
                                                header_names, callback, context);
    opencl_calls_end(&call, error);
    return error;
}

static cl_program link_program(cl_context context, cl_uint device_count, const cl_device_id *devices,
                               const char *options, cl_uint part_count, const cl_program *parts,
                               build_callback callback, void *callback_context, cl_int *error)
{
    error = error ?: &(cl_int){CL_SUCCESS};
    BEGIN_CALL(clLinkProgram, OPENCL_BUILD, NULL);
    cl_program program = opencl_next.clLinkProgram(context, device_count, devices, options, part_count, parts, callback,
                                                   callback_context, error);
    opencl_calls_end(&call, *error);
    return program;
}

/* With CL_MEM_COPY_HOST_PTR this hides a copy, which has no event. */
static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *error)
{
    error = error ?: &(cl_int){CL_SUCCESS};
    BEGIN_CALL(clCreateBuffer, OPENCL_ALLOCATION, NULL);
    cl_mem buffer = opencl_next.clCreateBuffer(context, flags, size, host, error);
    opencl_calls_end(&call, *error);
    return buffer;
}

static cl_int release_queue(cl_command_queue queue)
{
    opencl_pending_let_go();
    return opencl_next.clReleaseCommandQueue(queue);
}

static cl_int release_context(cl_context context)
{
    opencl_pending_let_go();
    return opencl_next.clReleaseContext(context);
}

static cl_int get_event_info(cl_event event, cl_event_info which, size_t size, void *value, size_t *needed)
{
    if (which == CL_EVENT_REFERENCE_COUNT)
        opencl_pending_let_go();
    return opencl_next.clGetEventInfo(event, which, size, value, needed);
}

void opencl_host_calls_take_over(cl_icd_dispatch *table)
{
    TAKE_OVER(table, clFinish, finish);
    TAKE_OVER(table, clWaitForEvents, wait_for_events);
    TAKE_OVER(table, clBuildProgram, build);
    TAKE_OVER(table, clCompileProgram, compile);
    TAKE_OVER(table, clLinkProgram, link_program);
    TAKE_OVER(table, clCreateBuffer, create_buffer);
    TAKE_OVER(table, clReleaseCommandQueue, release_queue);
    TAKE_OVER(table, clReleaseContext, release_context);
    TAKE_OVER(table, clGetEventInfo, get_event_info);
}
