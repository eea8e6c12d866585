#include "collectors/opencl/shapes.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MEMBER_SIZE = 96 };

static void write_sizes(char member[MEMBER_SIZE], const char *name, const uint64_t sizes[3], uint32_t count)
{
    int length = snprintf(member, MEMBER_SIZE, "\"%s\":[", name);
    for (uint32_t i = 0; i < count; i++)
        length +=
            snprintf(member + length, MEMBER_SIZE - length, "%" PRIu64 "%s", sizes[i], i + 1 < count ? "," : "],");
}

static void write_memory(char member[MEMBER_SIZE], const char *name, enum opencl_memory memory)
{
    static const char *const names[] = {
        [HOST_MEMORY] = "host", [BUFFER_MEMORY] = "buffer", [IMAGE_MEMORY] = "image", [SHARED_MEMORY] = "shared"};
    if (memory != NO_MEMORY)
        snprintf(member, MEMBER_SIZE, "\"%s\":\"%s\",", name, names[memory]);
}

static void describe_kernel(const struct kernel_shape *shape, uint32_t queue, char *json, size_t size)
{
    char global[MEMBER_SIZE] = "", local[MEMBER_SIZE] = "";
    if (shape->dimensions)
        write_sizes(global, "global", shape->global, shape->dimensions);
    if (shape->local[0])
        write_sizes(local, "local", (uint64_t[]){shape->local[0], shape->local[1], shape->local[2]}, shape->dimensions);
    snprintf(json, size, "{%s%s\"stream\":%u}", global, local, queue);
}

static void describe_copy(const struct copy_shape *shape, uint32_t queue, char *json, size_t size)
{
    char from[MEMBER_SIZE] = "", to[MEMBER_SIZE] = "", mapped[MEMBER_SIZE] = "";
    write_memory(from, "from", shape->from);
    write_memory(to, "to", shape->to);
    if (shape->mapped_bytes)
        snprintf(mapped, sizeof mapped, "\"size\":%" PRIu64 ",", shape->mapped_bytes);
    snprintf(json, size, "{%s%s%s\"async\":%s,\"stream\":%u}", from, to, mapped, shape->is_async ? "true" : "false",
             queue);
}

void opencl_shapes_describe(const struct libprof_device_work *work, char *json, size_t size)
{
    union opencl_shape shape;
    memcpy(shape.words, work->shape, sizeof shape.words);
    if (work->kind == LIBPROF_KIND_KERNEL)
        describe_kernel(&shape.kernel, work->stream, json, size);
    else
        describe_copy(&shape.copy, work->stream, json, size);
}
