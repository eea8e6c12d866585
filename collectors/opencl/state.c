#include "collectors/opencl/state.h"

const struct libprof_services *opencl_services;
struct libprof_collector *opencl_self;
struct libprof_tracker *opencl_tracker;
cl_icd_dispatch opencl_next;
