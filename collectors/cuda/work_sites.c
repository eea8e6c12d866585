#include "collectors/cuda/work_sites.h"

#include "collectors/cuda/cuda.h"

#include <cupti_activity.h>
#include <stdio.h>
#include <string.h>

enum { CACHE_BITS = 13, LONGEST_CACHED_NAME = 4096 };

/* Both are caches, in which a newcomer takes the place of whatever has the same hash. A name is compared in full,
 * because CUPTI can give the address of an unloaded kernel's name to another. */
static struct named_entry {
    char *name;
    size_t length;
    enum libprof_kind kind;
    uint32_t device;
    struct work_sites sites;
} * by_name;

static struct shaped_entry {
    const struct libprof_site *row, *group;
    struct work_shape shape;
} * by_shape;

bool work_sites_init(void)
{
    by_name = cuda_services->allocate(sizeof *by_name << CACHE_BITS);
    by_shape = cuda_services->allocate(sizeof *by_shape << CACHE_BITS);
    return by_name && by_shape;
}

typedef uint64_t word_pair __attribute__((vector_size(16)));

/* Fletcher's sums, 16 bytes at a time, since names of templates run to hundreds of letters. */
static inline size_t slot_of(uint64_t seed, const void *bytes, size_t size)
{
    const uint64_t multiplier = 0x9E3779B97F4A7C15ULL;
    const char *next = bytes, *end = next + size;
    word_pair sum = {seed, 0}, sum_of_sums = {0, 0}, words = {0, 0};
    for (; end - next > (ptrdiff_t)sizeof words; next += sizeof words) {
        memcpy(&words, next, sizeof words);
        sum_of_sums += sum += words;
    }
    if (size >= sizeof words)
        memcpy(&words, end - sizeof words, sizeof words);
    else
        memcpy(&words, next, size);
    sum_of_sums += sum += words;
    uint64_t hash = sum_of_sums[0] * multiplier;
    hash = ((hash ^ hash >> 32) + sum_of_sums[1]) * multiplier;
    return (hash ^ hash >> 32) * multiplier >> (64 - CACHE_BITS);
}

static struct work_sites find_row(enum libprof_kind kind, const char *name, uint32_t device)
{
    size_t length = strlen(name);
    struct named_entry *entry = &by_name[slot_of(device, name, length)];
    if (entry->name && entry->length == length && entry->device == device && entry->kind == kind &&
        memcmp(entry->name, name, length) == 0)
        return entry->sites;
    const struct libprof_site *row = cuda_services->site(kind, name, "", (int)device, NULL);
    struct work_sites sites = {row, cuda_services->facet(row, LIBPROF_FACET_API, NULL),
                               cuda_services->facet(row, LIBPROF_FACET_QUEUE, NULL), NULL};
    char *copy = sites.api && sites.queue && length <= LONGEST_CACHED_NAME ? cuda_services->allocate(length) : NULL;
    if (copy) {
        cuda_services->release(entry->name);
        *entry = (struct named_entry){memcpy(copy, name, length), length, kind, device, sites};
    }
    return sites;
}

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

static const struct libprof_site *add_group(enum libprof_kind kind, const struct libprof_site *row,
                                            const struct work_shape *shape)
{
    char arguments[256], source[32] = "";
    if (shape->has_source)
        snprintf(source, sizeof source, "\"from\":\"%s\",", memory_name(shape->source));
    if (kind == LIBPROF_KIND_KERNEL)
        snprintf(arguments, sizeof arguments,
                 "{\"grid\":[%d,%d,%d],\"block\":[%d,%d,%d],\"registers\":%u,\"shared_bytes\":%u,\"stream\":%u}",
                 shape->grid[0], shape->grid[1], shape->grid[2], shape->block[0], shape->block[1], shape->block[2],
                 shape->registers, shape->shared_bytes, shape->stream);
    else
        snprintf(arguments, sizeof arguments, "{%s\"to\":\"%s\",\"async\":%s,\"stream\":%u}", source,
                 memory_name(shape->destination), shape->is_async ? "true" : "false", shape->stream);
    return cuda_services->facet(row, LIBPROF_FACET_GROUP, arguments);
}

struct work_sites work_sites_find(enum libprof_kind kind, const char *name, uint32_t device,
                                  const struct work_shape *shape)
{
    struct work_sites sites = find_row(kind, name, device);
    struct shaped_entry *entry = &by_shape[slot_of((uintptr_t)sites.row, shape, sizeof *shape)];
    if (!entry->group || entry->row != sites.row || memcmp(&entry->shape, shape, sizeof *shape) != 0)
        *entry = (struct shaped_entry){sites.row, add_group(kind, sites.row, shape), *shape};
    sites.group = entry->group;
    return sites;
}
