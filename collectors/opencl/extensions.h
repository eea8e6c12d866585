/* A program calls the functions of an extension directly, past every layer. */
#ifndef LIBPROF_OPENCL_EXTENSIONS_H
#define LIBPROF_OPENCL_EXTENSIONS_H

#include "collectors/opencl/state.h"

void opencl_extensions_take_over(cl_icd_dispatch *table);

#endif
