#include "collectors/device/kept_names.h"

#include "collectors/device/services.h"

#include <string.h>

enum { BUCKETS = 4096, MOST_NAMES = 65536 };

static struct kept_name {
    struct kept_name *next;
    char text[];
} * buckets[BUCKETS];
static unsigned name_count;

struct request {
    const char *name, *kept;
    struct kept_name **bucket;
};

static const char *find_from(const struct kept_name *kept, const char *name)
{
    for (; kept; kept = kept->next) {
        size_t i = 0;
        while (name[i] && name[i] == kept->text[i])
            i++;
        if (name[i] == kept->text[i])
            return kept->text;
    }
    return NULL;
}

static void add(void *context)
{
    struct request *request = context;
    size_t size = strlen(request->name) + 1;
    struct kept_name *added = device_services->allocate(sizeof *added + size);
    if (!added)
        return;
    memcpy(added->text, request->name, size);
    added->next = __atomic_load_n(request->bucket, __ATOMIC_ACQUIRE);
    while (!(request->kept = find_from(added->next, request->name))) {
        if (__atomic_compare_exchange_n(request->bucket, &added->next, added, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE)) {
            __atomic_fetch_add(&name_count, 1, __ATOMIC_RELAXED);
            request->kept = added->text;
            return;
        }
    }
    device_services->release(added);
}

const char *kept_names_find(const char *name)
{
    uint32_t hash = 0;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    struct request request = {.name = name, .bucket = &buckets[hash % BUCKETS]};
    request.kept = find_from(__atomic_load_n(request.bucket, __ATOMIC_ACQUIRE), name);
    if (!request.kept && __atomic_load_n(&name_count, __ATOMIC_RELAXED) < MOST_NAMES)
        device_services->isolate(add, &request);
    return request.kept ?: "(other names)";
}
