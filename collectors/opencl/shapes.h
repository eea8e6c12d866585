/* What the groups of a kernel or copy differ in. Neither struct has padding, since shapes are compared as bytes. */
#ifndef LIBPROF_OPENCL_SHAPES_H
#define LIBPROF_OPENCL_SHAPES_H

#include "collectors/collector.h"

struct kernel_shape {
    uint64_t global[3];
    uint32_t local[3]; /* zero if the driver is to choose */
    uint32_t dimensions;
};

enum opencl_memory { NO_MEMORY, HOST_MEMORY, BUFFER_MEMORY, IMAGE_MEMORY, SHARED_MEMORY };

struct copy_shape {
    enum opencl_memory from, to;
    uint64_t is_async;
    uint64_t mapped_bytes; /* not counted as bytes, because a device that shares the host's memory copies none */
};

union opencl_shape {
    uint64_t words[LIBPROF_SHAPE_WORDS];
    struct kernel_shape kernel;
    struct copy_shape copy;
};

/* For a tracker. */
void opencl_shapes_describe(const struct libprof_device_work *work, char *json, size_t size);

#endif
