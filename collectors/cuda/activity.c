#include "collectors/cuda/activity.h"

#include "collectors/cuda/correlation.h"
#include "collectors/cuda/cuda.h"
#include "collectors/cuda/cupti_library.h"

#include <stdio.h>
#include <string.h>

enum {
    BUFFER_SIZE = 1 << 20, /* about 4,850 kernels */
    MAX_BUFFERS = 256,
    PER_THREAD_BUFFERS_SINCE = 26, /* earlier releases could not flush them from another thread */
    DECLINING_WORKS_SINCE = 27,    /* earlier releases crash when they get no buffer */
};

#define LONGEST_DURATION_NS (30ULL * 24 * 3600 * 1000000000)

static struct buffer {
    uint8_t *data;
    bool is_lent;
} buffers[MAX_BUFFERS];

static _Alignas(8) uint8_t scratch[1 << 16];

struct loan {
    uint8_t *data;
    size_t size;
};

/* The fields that every kind of record has, though not at the same offsets. */
struct work {
    uint64_t start, end;
    uint32_t device, stream, correlation;
};

#define WORK_OF(record) \
    ((struct work){(record)->start, (record)->end, (record)->deviceId, (record)->streamId, (record)->correlationId})

static void deliver(enum libprof_kind kind, const char *name, struct work work)
{
    libprof_position cause = 0;
    char arguments[32];
    bool is_timed = work.start && work.end - work.start < LONGEST_DURATION_NS;
    snprintf(arguments, sizeof arguments, "{\"stream\":%u}", work.stream);
    cuda_count(CUDA_RECORDS, 1);
    if (!is_timed)
        cuda_count(CUDA_UNTIMED_RECORDS, 1);
    if (!correlation_find(work.correlation, &cause))
        cuda_count(CUDA_UNMATCHED_RECORDS, 1);
    cuda_services->deliver(cause, cuda_services->site(kind, name, "", (int)work.device, arguments),
                           is_timed ? work.end - work.start : LIBPROF_UNTIMED);
}

static const char *copy_name(uint8_t kind)
{
    static const char *const names[] = {"memcpy",      "memcpy HtoD", "memcpy DtoH", "memcpy HtoA",
                                        "memcpy AtoH", "memcpy AtoA", "memcpy AtoD", "memcpy DtoA",
                                        "memcpy DtoD", "memcpy HtoH", "memcpy PtoP"};
    return names[kind < sizeof names / sizeof names[0] ? kind : 0];
}

/* Later releases' records begin with the fields of these. */
static void read_record(const CUpti_Activity *record)
{
    const CUpti_ActivityKernel9 *kernel = (const void *)record;
    const CUpti_ActivityMemcpy5 *copy = (const void *)record;
    const CUpti_ActivityMemcpyPtoP4 *peer_copy = (const void *)record;
    const CUpti_ActivityMemset4 *fill = (const void *)record;
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        deliver(LIBPROF_KERNEL, kernel->name && *kernel->name ? kernel->name : "(unnamed)", WORK_OF(kernel));
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        deliver(LIBPROF_COPY, copy_name(copy->copyKind), WORK_OF(copy));
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        deliver(LIBPROF_COPY, copy_name(CUPTI_ACTIVITY_MEMCPY_KIND_PTOP), WORK_OF(peer_copy));
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        deliver(LIBPROF_COPY, "memset", WORK_OF(fill));
        break;
    default:
        break;
    }
}

static void lend(void *context)
{
    for (struct buffer *buffer = buffers; buffer < buffers + MAX_BUFFERS; buffer++) {
        if (__atomic_exchange_n(&buffer->is_lent, true, __ATOMIC_ACQUIRE))
            continue;
        if (!buffer->data)
            buffer->data = cuda_services->allocate(BUFFER_SIZE);
        if (buffer->data)
            *(struct loan *)context = (struct loan){buffer->data, BUFFER_SIZE};
        else
            __atomic_store_n(&buffer->is_lent, false, __ATOMIC_RELEASE);
        return;
    }
}

static void on_buffer_requested(uint8_t **data, size_t *size, size_t *max_records)
{
    struct loan loan = {NULL, 0};
    cuda_services->isolate(lend, &loan);
    if (!loan.data && cupti.version < DECLINING_WORKS_SINCE) {
        loan = (struct loan){scratch, sizeof scratch};
        cuda_count(CUDA_DISCARDED_BUFFERS, 1);
    }
    *data = loan.data;
    *size = loan.size;
    *max_records = 0;
}

/* A buffer that is not in the pool was lent by the program's own profiler, and stays its property. */
static void take_back(void *context)
{
    const struct loan *loan = context;
    CUpti_Activity *record = NULL;
    CUptiResult result = CUPTI_ERROR_MAX_LIMIT_REACHED;
    while (loan->size && (result = cupti.ActivityGetNextRecord(loan->data, loan->size, &record)) == CUPTI_SUCCESS)
        read_record(record);
    cuda_count(CUDA_DISCARDED_BUFFERS, result != CUPTI_ERROR_MAX_LIMIT_REACHED);
    for (struct buffer *buffer = buffers; buffer < buffers + MAX_BUFFERS; buffer++) {
        if (buffer->data == loan->data) {
            memset(buffer->data, 0, loan->size);
            __atomic_store_n(&buffer->is_lent, false, __ATOMIC_RELEASE);
        }
    }
}

static void on_buffer_completed(CUcontext context, uint32_t stream, uint8_t *data, size_t size, size_t valid_size)
{
    (void)context, (void)stream, (void)size;
    if (data && data != scratch && cuda_services->isolate(take_back, &(struct loan){data, valid_size}) != 0)
        cuda_count(CUDA_DISCARDED_BUFFERS, 1);
}

/* Both attributes only save time, so a release that refuses one is no fault. */
static void set_attribute(CUpti_ActivityAttribute attribute, uint8_t value)
{
    size_t size = sizeof value;
    cupti.ActivitySetAttribute(attribute, &size, &value);
}

const char *activity_start(void)
{
    /* KERNEL would serialise the GPU. Tracing graphs without the copies is suspected of leaking in CUPTI 13.0. */
    static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET,
                                               CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL};
    set_attribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, cupti.version >= DECLINING_WORKS_SINCE);
    set_attribute(CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, cupti.version >= PER_THREAD_BUFFERS_SINCE);
    const char *failure = cupti_library_check(
        "cuptiActivityRegisterCallbacks", cupti.ActivityRegisterCallbacks(on_buffer_requested, on_buffer_completed));
    for (size_t i = 0; i < sizeof kinds / sizeof kinds[0] && !failure; i++)
        failure = cupti_library_check("cuptiActivityEnable", cupti.ActivityEnable(kinds[i]));
    return failure;
}

void activity_flush(uint32_t flags)
{
    size_t dropped = 0;
    CUptiResult result = cupti.ActivityFlushAll(flags);
    if (result != CUPTI_SUCCESS)
        cuda_services->warn("GPU records may be missing: cuptiActivityFlushAll failed with error %d", (int)result);
    if (cupti.ActivityGetNumDroppedRecords(NULL, 0, &dropped) == CUPTI_SUCCESS)
        cuda_count(CUDA_DROPPED_RECORDS, dropped);
}
