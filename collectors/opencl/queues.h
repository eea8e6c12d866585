/* Events have times only on a queue with profiling, so each queue gets it. A program that did not ask for it is
 * answered as if it were off. On the program's thread, not isolated. */
#ifndef LIBPROF_OPENCL_QUEUES_H
#define LIBPROF_OPENCL_QUEUES_H

#include "collectors/opencl/state.h"

struct queue_facts {
    int device;
    uint32_t number; /* from 1, in the order of creation */
    bool is_in_order;
};

/* Of a valid queue. */
struct queue_facts opencl_queues_facts(cl_command_queue queue);

void opencl_queues_take_over(cl_icd_dispatch *table);

/* What stands for the function of cl_khr_create_command_queue, which does not pass through layers. */
cl_command_queue opencl_queues_create_by_extension(cl_context context, cl_device_id device,
                                                   const cl_queue_properties *properties, cl_int *error);
#define QUEUE_EXTENSION_FUNCTION "clCreateCommandQueueWithPropertiesKHR"

#endif
