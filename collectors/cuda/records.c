#include "collectors/cuda/records.h"

#include "collectors/cuda/cupti_library.h"
#include "collectors/cuda/gpu_peaks.h"
#include "collectors/cuda/state.h"

#include <stdio.h>
#include <string.h>

enum { BATCH = 256, PREFETCH_BYTES = 1024 };

/* Neither has padding, since shapes are compared as bytes. */
struct kernel_shape {
    int32_t grid[3], block[3];
    uint32_t registers, shared_bytes;
};

struct copy_shape {
    uint8_t source, destination; /* CUpti_ActivityMemoryKind */
    uint8_t is_async, has_source;
};

static const char *memory_name(uint8_t kind)
{
    static const char *const names[] = {
        [CUPTI_ACTIVITY_MEMORY_KIND_UNKNOWN] = "unknown",      [CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE] = "pageable",
        [CUPTI_ACTIVITY_MEMORY_KIND_PINNED] = "pinned",        [CUPTI_ACTIVITY_MEMORY_KIND_DEVICE] = "device",
        [CUPTI_ACTIVITY_MEMORY_KIND_ARRAY] = "array",          [CUPTI_ACTIVITY_MEMORY_KIND_MANAGED] = "managed",
        [CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC] = "device", [CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC] = "managed",
    };
    return names[kind < sizeof names / sizeof names[0] ? kind : 0];
}

static void describe_kernel(const struct libprof_device_work *work, char *json, size_t size)
{
    struct kernel_shape shape;
    memcpy(&shape, work->shape, sizeof shape);
    snprintf(json, size,
             "{\"grid\":[%d,%d,%d],\"block\":[%d,%d,%d],\"registers\":%u,\"shared_bytes\":%u,\"stream\":%u}",
             shape.grid[0], shape.grid[1], shape.grid[2], shape.block[0], shape.block[1], shape.block[2],
             shape.registers, shape.shared_bytes, work->stream);
}

static void describe_copy(const struct libprof_device_work *work, char *json, size_t size)
{
    struct copy_shape shape;
    char source[32] = "";
    memcpy(&shape, work->shape, sizeof shape);
    if (shape.has_source)
        snprintf(source, sizeof source, "\"from\":\"%s\",", memory_name(shape.source));
    snprintf(json, size, "{%s\"to\":\"%s\",\"async\":%s,\"stream\":%u}", source, memory_name(shape.destination),
             shape.is_async ? "true" : "false", work->stream);
}

static void describe(const struct libprof_device_work *work, char *json, size_t size)
{
    (work->kind == LIBPROF_KIND_KERNEL ? describe_kernel : describe_copy)(work, json, size);
}

/* CUPTI is not given our clock, because releases from 12.6 to 13.0 then get kernels' times wrong. */
static bool read_clock(uint64_t *ns)
{
    return !cuda_has_given_up() && cupti.GetTimestamp(ns) == CUPTI_SUCCESS;
}

bool records_init(void)
{
    cuda_tracker = cuda_services->new_tracker(&(struct libprof_tracker_options){
        .size = sizeof(struct libprof_tracker_options),
        .collector = cuda_self,
        .api = "cuda",
        .describe = describe,
        .read_clock = read_clock,
        .if_failed = "CUDA launches that returned an error",
        .if_untimed = "kernels and copies counted but not timed, because they were still running at exit or CUPTI gave "
                      "no valid time",
        .if_unmatched = "kernels and copies that match no call, and stand at the top of the tree (if all do, set "
                        "LIBPROF_CUPTI_API_RECORDS=1)",
        .if_missing = "CUDA launches with no kernel record, made during exit, dropped, or taken by the program's own "
                      "profiler (for that, set LIBPROF_COLLECTORS=-cuda)"});
    return cuda_tracker != NULL;
}

static const char *copy_name(uint8_t kind)
{
    static const char *const names[] = {"memcpy",      "memcpy HtoD", "memcpy DtoH", "memcpy HtoA",
                                        "memcpy AtoH", "memcpy AtoA", "memcpy AtoD", "memcpy DtoA",
                                        "memcpy DtoD", "memcpy HtoH", "memcpy PtoP"};
    return names[kind < sizeof names / sizeof names[0] ? kind : 0];
}

/* The fields that every kind of record has, though not at the same offsets. With every member named, the compiler does
 * not clear the whole struct first. */
#define WORK_OF(record, its_kind, its_name, its_bytes) \
    (struct libprof_device_work) \
    { \
        .size = sizeof(struct libprof_device_work), .kind = (its_kind), .name = (its_name), .start = (record)->start, \
        .end = (record)->end, .queued = 0, .bytes = (its_bytes), .device = (int)(record)->deviceId, \
        .call_id = (record)->correlationId, .stream = (record)->streamId, \
        .flags = (record)->graphId ? LIBPROF_WORK_SHARES_CALL : 0, .shape = { \
            0, \
            0, \
            0, \
            0, \
            0, \
            0 \
        } \
    }

#define IS_ASYNC(record) ((record)->flags & CUPTI_ACTIVITY_FLAG_MEMCPY_ASYNC)

static void decode_kernel(const CUpti_ActivityKernel9 *kernel, struct libprof_device_work *work)
{
    struct kernel_shape shape = {{kernel->gridX, kernel->gridY, kernel->gridZ},
                                 {kernel->blockX, kernel->blockY, kernel->blockZ},
                                 kernel->registersPerThread,
                                 (uint32_t)kernel->staticSharedMemory + (uint32_t)kernel->dynamicSharedMemory};
    *work = WORK_OF(kernel, LIBPROF_KIND_KERNEL, kernel->name && *kernel->name ? kernel->name : "(unnamed)", 0);
    memcpy(work->shape, &shape, sizeof shape);
}

/* Later releases' records begin with the fields of these. */
static bool decode(const CUpti_Activity *record, struct libprof_device_work *work)
{
    const CUpti_ActivityMemcpy5 *copy = (const void *)record;
    const CUpti_ActivityMemcpyPtoP4 *peer = (const void *)record;
    const CUpti_ActivityMemset4 *fill = (const void *)record;
    struct copy_shape shape;
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        decode_kernel((const void *)record, work);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        *work = WORK_OF(copy, LIBPROF_KIND_COPY, copy_name(copy->copyKind), copy->bytes);
        shape = (struct copy_shape){copy->srcKind, copy->dstKind, IS_ASYNC(copy), true};
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        *work = WORK_OF(peer, LIBPROF_KIND_COPY, copy_name(CUPTI_ACTIVITY_MEMCPY_KIND_PTOP), peer->bytes);
        shape = (struct copy_shape){peer->srcKind, peer->dstKind, IS_ASYNC(peer), true};
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        *work = WORK_OF(fill, LIBPROF_KIND_COPY, "memset", fill->bytes);
        shape = (struct copy_shape){.destination = (uint8_t)fill->memoryKind, .is_async = IS_ASYNC(fill)};
        break;
    default:
        gpu_peaks_note(record);
        return false;
    }
    memcpy(work->shape, &shape, sizeof shape);
    return true;
}

bool records_read(uint8_t *buffer, size_t size)
{
    CUpti_Activity *record = NULL;
    CUptiResult result = size ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
    int latest_device = -1;
    while (result == CUPTI_SUCCESS) {
        struct libprof_device_work batch[BATCH], *work = batch;
        while (work < batch + BATCH && (result = cupti.ActivityGetNextRecord(buffer, size, &record)) == CUPTI_SUCCESS) {
            __builtin_prefetch((const char *)record + PREFETCH_BYTES);
            __builtin_prefetch((const char *)record + PREFETCH_BYTES + 64);
            __builtin_prefetch((const char *)record + PREFETCH_BYTES + 128);
            if (!decode(record, work))
                continue;
            if (work->device != latest_device)
                gpu_peaks_publish((uint32_t)(latest_device = work->device));
            work++;
        }
        cuda_services->add_work(cuda_tracker, batch, (size_t)(work - batch));
    }
    return result == CUPTI_ERROR_MAX_LIMIT_REACHED;
}
