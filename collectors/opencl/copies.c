#include "collectors/opencl/copies.h"

#include "collectors/opencl/calls.h"

/* As CUDA's are named, so that reports of the two read alike. */
#define TO_DEVICE "memcpy HtoD"
#define TO_HOST "memcpy DtoH"
#define ON_DEVICE "memcpy DtoD"
#define FILL "memset"

static void follow(const struct opencl_call *call, cl_command_queue queue, const char *name, uint64_t bytes,
                   struct copy_shape copy)
{
    union opencl_shape shape = {0};
    shape.copy = copy;
    opencl_calls_follow(call, queue, name, bytes, &shape);
}

static uint64_t volume(const size_t region[3])
{
    return (uint64_t)region[0] * region[1] * region[2];
}

static uint64_t image_bytes(cl_mem image, const size_t region[3])
{
    size_t element_size = 0;
    opencl_next.clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof element_size, &element_size, NULL);
    return element_size * volume(region);
}

#define SPREAD(...) __VA_ARGS__

/* The function; its parameters between the queue and the events; the same as arguments; its row; its bytes; and the
 * members of its shape. The last two are worked out only once the driver has accepted the arguments. */
#define FOR_EACH_COPY(X) \
    X(clEnqueueReadBuffer, (cl_mem buffer, cl_bool blocks, size_t offset, size_t size, void *host), \
      (buffer, blocks, offset, size, host), TO_HOST, size, (BUFFER_MEMORY, HOST_MEMORY, !blocks, 0)) \
    X(clEnqueueWriteBuffer, (cl_mem buffer, cl_bool blocks, size_t offset, size_t size, const void *host), \
      (buffer, blocks, offset, size, host), TO_DEVICE, size, (HOST_MEMORY, BUFFER_MEMORY, !blocks, 0)) \
    X(clEnqueueCopyBuffer, (cl_mem from, cl_mem to, size_t from_offset, size_t to_offset, size_t size), \
      (from, to, from_offset, to_offset, size), ON_DEVICE, size, (BUFFER_MEMORY, BUFFER_MEMORY, true, 0)) \
    X(clEnqueueFillBuffer, (cl_mem buffer, const void *pattern, size_t pattern_size, size_t offset, size_t size), \
      (buffer, pattern, pattern_size, offset, size), FILL, size, (NO_MEMORY, BUFFER_MEMORY, true, 0)) \
    X(clEnqueueReadBufferRect, (cl_mem buffer, cl_bool blocks, RECTANGLE_PARAMETERS, void *host), \
      (buffer, blocks, RECTANGLE_ARGUMENTS, host), TO_HOST, volume(region), (BUFFER_MEMORY, HOST_MEMORY, !blocks, 0)) \
    X(clEnqueueWriteBufferRect, (cl_mem buffer, cl_bool blocks, RECTANGLE_PARAMETERS, const void *host), \
      (buffer, blocks, RECTANGLE_ARGUMENTS, host), TO_DEVICE, volume(region), \
      (HOST_MEMORY, BUFFER_MEMORY, !blocks, 0)) \
    X(clEnqueueCopyBufferRect, (cl_mem from, cl_mem to, RECTANGLE_PARAMETERS), (from, to, RECTANGLE_ARGUMENTS), \
      ON_DEVICE, volume(region), (BUFFER_MEMORY, BUFFER_MEMORY, true, 0)) \
    X(clEnqueueReadImage, \
      (cl_mem image, cl_bool blocks, const size_t *origin, const size_t *region, size_t row, size_t slice, \
       void *host), \
      (image, blocks, origin, region, row, slice, host), TO_HOST, image_bytes(image, region), \
      (IMAGE_MEMORY, HOST_MEMORY, !blocks, 0)) \
    X(clEnqueueWriteImage, \
      (cl_mem image, cl_bool blocks, const size_t *origin, const size_t *region, size_t row, size_t slice, \
       const void *host), \
      (image, blocks, origin, region, row, slice, host), TO_DEVICE, image_bytes(image, region), \
      (HOST_MEMORY, IMAGE_MEMORY, !blocks, 0)) \
    X(clEnqueueCopyImage, \
      (cl_mem from, cl_mem to, const size_t *from_origin, const size_t *to_origin, const size_t *region), \
      (from, to, from_origin, to_origin, region), ON_DEVICE, image_bytes(from, region), \
      (IMAGE_MEMORY, IMAGE_MEMORY, true, 0)) \
    X(clEnqueueCopyImageToBuffer, (cl_mem from, cl_mem to, const size_t *origin, const size_t *region, size_t offset), \
      (from, to, origin, region, offset), ON_DEVICE, image_bytes(from, region), \
      (IMAGE_MEMORY, BUFFER_MEMORY, true, 0)) \
    X(clEnqueueCopyBufferToImage, (cl_mem from, cl_mem to, size_t offset, const size_t *origin, const size_t *region), \
      (from, to, offset, origin, region), ON_DEVICE, image_bytes(to, region), (BUFFER_MEMORY, IMAGE_MEMORY, true, 0)) \
    X(clEnqueueFillImage, (cl_mem image, const void *color, const size_t origin[3], const size_t region[3]), \
      (image, color, origin, region), FILL, image_bytes(image, region), (NO_MEMORY, IMAGE_MEMORY, true, 0)) \
    X(clEnqueueUnmapMemObject, (cl_mem object, void *host), (object, host), "unmap", 0, \
      (NO_MEMORY, NO_MEMORY, true, 0)) \
    X(clEnqueueMigrateMemObjects, (cl_uint count, const cl_mem *objects, cl_mem_migration_flags flags), \
      (count, objects, flags), "migrate", 0, (NO_MEMORY, NO_MEMORY, true, 0)) \
    X(clEnqueueSVMMemcpy, (cl_bool blocks, void *to, const void *from, size_t size), (blocks, to, from, size), \
      "memcpy", size, (SHARED_MEMORY, SHARED_MEMORY, !blocks, 0)) \
    X(clEnqueueSVMMemFill, (void *to, const void *pattern, size_t pattern_size, size_t size), \
      (to, pattern, pattern_size, size), FILL, size, (NO_MEMORY, SHARED_MEMORY, true, 0)) \
    X(clEnqueueSVMMap, (cl_bool blocks, cl_map_flags flags, void *memory, size_t size), (blocks, flags, memory, size), \
      "map", 0, (SHARED_MEMORY, NO_MEMORY, !blocks, size)) \
    X(clEnqueueSVMUnmap, (void *memory), (memory), "unmap", 0, (NO_MEMORY, NO_MEMORY, true, 0)) \
    X(clEnqueueSVMMigrateMem, (cl_uint count, const void **places, const size_t *sizes, cl_mem_migration_flags flags), \
      (count, places, sizes, flags), "migrate", 0, (NO_MEMORY, NO_MEMORY, true, 0))

#define RECTANGLE_PARAMETERS \
    const size_t *origin, const size_t *other_origin, const size_t *region, size_t row, size_t slice, \
        size_t other_row, size_t other_slice
#define RECTANGLE_ARGUMENTS origin, other_origin, region, row, slice, other_row, other_slice

#define DEFINE_COPY(name, parameters, arguments, row_name, bytes, shape) \
    static cl_int follow_##name(cl_command_queue queue, SPREAD parameters, EVENT_PARAMETERS) \
    { \
        BEGIN_CALL(name, OPENCL_TRANSFER, event); \
        cl_int error = opencl_next.name(queue, SPREAD arguments, EVENT_ARGUMENTS); \
        if (opencl_calls_end(&call, error)) \
            follow(&call, queue, row_name, bytes, (struct copy_shape){SPREAD shape}); \
        return error; \
    }
FOR_EACH_COPY(DEFINE_COPY)

static void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags, size_t offset,
                        size_t size, EVENT_PARAMETERS, cl_int *error)
{
    error = error ?: &(cl_int){CL_SUCCESS};
    BEGIN_CALL(clEnqueueMapBuffer, OPENCL_TRANSFER, event);
    void *host = opencl_next.clEnqueueMapBuffer(queue, buffer, blocks, flags, offset, size, EVENT_ARGUMENTS, error);
    if (opencl_calls_end(&call, *error))
        follow(&call, queue, "map", 0, (struct copy_shape){BUFFER_MEMORY, NO_MEMORY, !blocks, size});
    return host;
}

static void *map_image(cl_command_queue queue, cl_mem image, cl_bool blocks, cl_map_flags flags, const size_t *origin,
                       const size_t *region, size_t *row, size_t *slice, EVENT_PARAMETERS, cl_int *error)
{
    error = error ?: &(cl_int){CL_SUCCESS};
    BEGIN_CALL(clEnqueueMapImage, OPENCL_TRANSFER, event);
    void *host =
        opencl_next.clEnqueueMapImage(queue, image, blocks, flags, origin, region, row, slice, EVENT_ARGUMENTS, error);
    if (opencl_calls_end(&call, *error))
        follow(&call, queue, "map", 0,
               (struct copy_shape){IMAGE_MEMORY, NO_MEMORY, !blocks, image_bytes(image, region)});
    return host;
}

#define TAKE_OVER_COPY(name, ...) TAKE_OVER(table, name, follow_##name);

void opencl_copies_take_over(cl_icd_dispatch *table)
{
    FOR_EACH_COPY(TAKE_OVER_COPY)
    TAKE_OVER(table, clEnqueueMapBuffer, map_buffer);
    TAKE_OVER(table, clEnqueueMapImage, map_image);
}
