#include "collectors/device/work_sites.h"

#include "collectors/device/services.h"

#include <string.h>

enum { CACHE_BITS = 14, LONGEST_CACHED_NAME = 2048, LONGEST_ARGUMENTS = 512 };

/* A newcomer takes the place of whatever has the same hash. An API gives every record of a kernel the same pointer to
 * its name, but can give that of an unloaded kernel to another; so the pointer finds an entry, and the text confirms
 * it. */
struct entry {
    char *name;
    int device;
    uint32_t stream;
    enum libprof_kind kind;
    uint64_t shape[LIBPROF_SHAPE_WORDS];
    struct work_sites sites;
    const char *confirmed_name;
    uint64_t confirmed_batch;
};

struct work_site_cache {
    uint64_t batch;
    struct entry entries[1 << CACHE_BITS];
};

struct work_site_cache *work_sites_new_cache(void)
{
    return device_services->allocate(sizeof(struct work_site_cache));
}

void work_sites_begin_batch(struct work_site_cache *cache)
{
    if (cache)
        cache->batch++;
}

static struct entry *entry_for(struct work_site_cache *cache, const struct libprof_device_work *work)
{
    uint64_t hash = (uintptr_t)work->name + (unsigned)work->device + ((uint64_t)work->stream << 40);
#pragma GCC unroll 8
    for (size_t i = 0; i < LIBPROF_SHAPE_WORDS; i++)
        hash = (hash << 11 | hash >> 53) + work->shape[i];
    return &cache->entries[(hash ^ hash >> 29) * 0x9E3779B97F4A7C15ULL >> (64 - CACHE_BITS)];
}

static bool is_for(struct entry *entry, uint64_t batch, const struct libprof_device_work *work)
{
    uint64_t difference =
        (unsigned)(entry->device ^ work->device) | (entry->stream ^ work->stream) | (entry->kind ^ work->kind);
#pragma GCC unroll 8
    for (size_t i = 0; i < LIBPROF_SHAPE_WORDS; i++)
        difference |= entry->shape[i] ^ work->shape[i];
    if (difference || !entry->name)
        return false;
    if (entry->confirmed_batch == batch && entry->confirmed_name == work->name)
        return true;
    if (strcmp(entry->name, work->name) != 0)
        return false;
    entry->confirmed_batch = batch;
    entry->confirmed_name = work->name;
    return true;
}

__attribute__((noinline)) static struct work_sites look_up(const struct libprof_tracker_options *options,
                                                           const struct libprof_device_work *work)
{
    const struct libprof_services *services = device_services;
    struct libprof_device_options device = {.size = sizeof device, .api = options->api, .index = work->device};
    struct libprof_site_options site = {
        .size = sizeof site, .kind = work->kind, .name = work->name, .device = services->find_device(&device)};
    const struct libprof_site *row = services->find_site(&site);
    struct work_sites sites = {row, services->facet(row, LIBPROF_FACET_API, NULL),
                               services->facet(row, LIBPROF_FACET_QUEUE, NULL), NULL};
    if (options->describe) {
        char arguments[LONGEST_ARGUMENTS] = "{}";
        options->describe(work, arguments, sizeof arguments);
        sites.group = services->facet(row, LIBPROF_FACET_GROUP, arguments);
    }
    return sites;
}

__attribute__((noinline)) static void keep(struct entry *entry, const struct libprof_device_work *work,
                                           const struct work_sites *sites)
{
    size_t size = strlen(work->name) + 1;
    char *copy = size <= LONGEST_CACHED_NAME ? device_services->allocate(size) : NULL;
    if (!copy)
        return;
    device_services->release(entry->name);
    *entry = (struct entry){memcpy(copy, work->name, size), work->device, work->stream, work->kind, .sites = *sites};
    memcpy(entry->shape, work->shape, sizeof entry->shape);
}

struct work_sites work_sites_find(struct work_site_cache *cache, const struct libprof_tracker_options *options,
                                  const struct libprof_device_work *work)
{
    struct entry *entry = cache ? entry_for(cache, work) : NULL;
    if (entry && is_for(entry, cache->batch, work))
        return entry->sites;
    struct work_sites sites = look_up(options, work);
    if (entry && sites.api && sites.queue && (sites.group || !options->describe))
        keep(entry, work, &sites);
    return sites;
}
