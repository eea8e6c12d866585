#include "preload/hooks/openmp/bodies.h"

#include "preload/hooks/openmp/body_name.h"
#include "preload/marks/ranges.h"
#include "preload/process/process.h"
#include "preload/store/messages.h"
#include "report/base/memory.h"
#include "report/format/row_traits.h"

#include <string.h>

enum { SLOT_BITS = 13 };
_Static_assert(LIMIT_OPENMP_REGIONS + LIMIT_OPENMP_TASK_BODIES < 1 << SLOT_BITS, "a search ends at an empty slot");

uint32_t bodies_domain;
const struct body *bodies_of_tasks[LIMIT_OPENMP_TASK_BODIES];

static struct body *slots[1 << SLOT_BITS];
static struct {
    const char *noun;
    uint32_t limit, count;
    bool has_warned;
} kinds[] = {[false] = {"parallel regions", LIMIT_OPENMP_REGIONS}, [true] = {"tasks", LIMIT_OPENMP_TASK_BODIES}};

struct request {
    const struct body_key *key;
    struct body *body;
};

static struct body **slot_of(const struct body_key *key)
{
    for (uint64_t index = hash_number(key->function, SLOT_BITS);; index = (index + 1) % COUNT_OF(slots)) {
        const struct body *body = __atomic_load_n(&slots[index], __ATOMIC_ACQUIRE);
        if (!body || (body->function == key->function && body->entry == key->entry))
            return &slots[index];
    }
}

/* A slot that was empty may have been filled for another key since. */
static struct body *find(const struct body_key *key)
{
    struct body *body = __atomic_load_n(slot_of(key), __ATOMIC_ACQUIRE);
    return body && body->function == key->function && body->entry == key->entry ? body : NULL;
}

static const struct libprof_site *site_of(const char *word, const char *name, const char *object, unsigned roles)
{
    const struct site_group *group =
        sites_group(&(struct site_traits){.kind = KIND_RANGE, .object = object, .roles = roles});
    char *whole = group && name ? memory_format("omp %s %s", word, name) : NULL;
    const struct libprof_site *site = whole ? sites_intern(group, whole) : NULL;
    memory_free(whole);
    return site;
}

static bool is_in_other_preset(const struct object *object)
{
    static const char *const parts[] = {"libtorch", "libtvm", "blas", "libmkl", "libblis"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (*object->path && strstr(object->name, parts[i]))
            return true;
    }
    return false;
}

/* Naming takes long in a large library, so a body that is passed over has no sites. */
static bool give_sites(struct body *body, const struct body_key *key, const struct loaded_object *loaded)
{
    body->is_in_other_preset = loaded && is_in_other_preset(&loaded->object);
    if (body->is_in_other_preset && key->yields)
        return true;
    char *name = body_name(key->function, key->caller, key->source, loaded);
    const char *object = loaded ? loaded->object.name : "";
    if (key->is_task) {
        body->work = site_of("task", name, object, 0);
    } else {
        body->region = site_of("parallel", name, object, ROLE_PARALLEL_REGION);
        body->work = site_of("thread", name, object, ROLE_TEAM_MEMBER);
    }
    memory_free(name);
    return body->work && (body->region || key->is_task);
}

/* Under the lock. */
static struct body *add(const struct body_key *key, const struct body *named)
{
    uint32_t *count = &kinds[key->is_task].count;
    struct body *body = *count < kinds[key->is_task].limit ? memory_alloc(sizeof *body) : NULL;
    if (!body)
        return NULL;
    *body = *named;
    if (key->is_task)
        bodies_of_tasks[body->task_number = *count] = body;
    ++*count;
    __atomic_store_n(slot_of(key), body, __ATOMIC_RELEASE);
    return body;
}

static struct body *add_or_rename(const struct body_key *key, const struct body *named)
{
    process_lock();
    struct body *body = find(key) ?: add(key, named);
    if (body) {
        body->region = named->region;
        body->work = named->work;
        body->is_in_other_preset = named->is_in_other_preset;
        body->object_id = named->object_id;
    }
    process_unlock();
    return body;
}

static void warn_if_full(bool is_task)
{
    if (kinds[is_task].count < kinds[is_task].limit)
        return;
    messages_warn(WARNING_COVERAGE, "the program has more than %u different OpenMP %s, and the rest have no rows",
                  kinds[is_task].limit, kinds[is_task].noun);
    kinds[is_task].has_warned = true;
}

static bool lacks_sites(const struct body *body, const struct body_key *key)
{
    return !body->work && !key->yields;
}

static void answer(void *context)
{
    struct request *request = context;
    const struct body_key *key = request->key;
    uint64_t version = __atomic_load_n(&object_table_version, __ATOMIC_ACQUIRE);
    struct loaded_object loaded;
    bool has_object = object_table_find(key->function, &loaded);
    struct body named = {.function = key->function, .entry = key->entry, .object_id = has_object ? loaded.id : 0};
    struct body *body = find(key);
    if (!body || body->object_id != named.object_id || lacks_sites(body, key)) {
        bodies_domain = ranges_domain("OpenMP");
        body = give_sites(&named, key, has_object ? &loaded : NULL) ? add_or_rename(key, &named) : NULL;
    }
    if (body)
        __atomic_store_n(&body->table_version, version, __ATOMIC_RELEASE);
    else
        warn_if_full(key->is_task);
    request->body = body;
}

struct body *bodies_find_or_add(const struct body_key *key)
{
    struct request request = {key, NULL};
    struct body *body = find(key);
    if (LIKELY(body && __atomic_load_n(&body->table_version, __ATOMIC_ACQUIRE) == object_table_version &&
               !lacks_sites(body, key)))
        return body;
    if (body || !kinds[key->is_task].has_warned)
        isolate_with(ISOLATE_UNCANCELLABLE, answer, &request);
    if (!request.body && !kinds[key->is_task].has_warned)
        ranges_count_loss(LOSS_UNRECORDED);
    return request.body;
}
