/* A frame around each of OpenCL's calls that is followed. On the program's thread and not isolated, so its callers call
 * nothing in libc: the user may have wrapped that. */
#ifndef LIBPROF_OPENCL_CALLS_H
#define LIBPROF_OPENCL_CALLS_H

#include "collectors/opencl/shapes.h"
#include "collectors/opencl/state.h"

enum opencl_role { OPENCL_LAUNCH, OPENCL_TRANSFER, OPENCL_WAIT, OPENCL_BUILD, OPENCL_ALLOCATION };

/* Each followed function has one of these as a static variable. */
struct opencl_function {
    const char *name;
    enum opencl_role role;
    const struct libprof_site *site; /* found on its first call */
};

struct opencl_call {
    struct libprof_call tracked;
    cl_event *event; /* to pass on: the program's, or else `own_event` */
    cl_event own_event;
};

/* `event` is the program's argument, or NULL. */
void opencl_calls_begin(struct opencl_call *call, struct opencl_function *function, cl_event *event);
/* Returns whether it succeeded. */
bool opencl_calls_end(struct opencl_call *call, cl_int error);

/* After the end of a call that has enqueued a command. */
void opencl_calls_follow(const struct opencl_call *call, cl_command_queue queue, const char *name, uint64_t bytes,
                         const union opencl_shape *shape);

/* Declares `call`, and begins it. */
#define BEGIN_CALL(function_name, role, event) \
    static struct opencl_function function = {#function_name, role, NULL}; \
    struct opencl_call call; \
    opencl_calls_begin(&call, &function, event)

/* The last parameters of a function that enqueues, and the arguments that pass them on. */
#define EVENT_PARAMETERS cl_uint wait_count, const cl_event *waits, cl_event *event
#define EVENT_ARGUMENTS wait_count, waits, call.event

#endif
