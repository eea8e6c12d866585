#include "preload/store/sites.h"

#include "preload/process/process.h"
#include "preload/store/devices.h"
#include "preload/store/locations.h"
#include "preload/store/store.h"
#include "report/elf/demangle.h"

#include <stdio.h>
#include <string.h>

enum { FIRST_TABLE_SIZE = 256, GROUP_BUCKETS = 256 };

struct site_table *site_table;
bool sites_are_full;
uint32_t sites_argument_groups;

static struct site_group *groups[GROUP_BUCKETS];
static uint32_t site_count, entry_count, stored_count;
static void (*give_roles_by_name)(struct libprof_site *site, const char *name);
static size_t limited_names, limited_bytes;

static void insert(struct site_table *table, const struct site_entry *entry)
{
    uint32_t index = hash_text((uintptr_t)entry->owner, entry->key);
    while (table->entries[index & table->mask])
        index++;
    __atomic_store_n(&table->entries[index & table->mask], entry, __ATOMIC_RELEASE);
}

static bool make_room(void)
{
    uint32_t size = site_table ? site_table->mask + 1 : 0;
    if (entry_count < size / 2)
        return true;
    uint32_t larger = size ? size * 4 : FIRST_TABLE_SIZE;
    struct site_table *table = memory_alloc(sizeof *table + larger * sizeof(void *));
    if (!table)
        return false;
    table->mask = larger - 1;
    for (uint32_t i = 0; i < size; i++) {
        if (site_table->entries[i])
            insert(table, site_table->entries[i]);
    }
    __atomic_store_n(&site_table, table, __ATOMIC_RELEASE);
    return true;
}

static void add_key(const void *owner, struct libprof_site *site, const char *key)
{
    size_t size = strlen(key) + 1;
    struct site_entry *entry = make_room() ? memory_alloc(sizeof *entry + size) : NULL;
    if (!entry)
        return;
    entry->owner = owner;
    entry->site = site;
    memcpy(entry->key, key, size);
    entry_count++;
    insert(site_table, entry);
}

static struct libprof_site *new_site(const struct site_group *group, const char *name, const char *signature)
{
    size_t name_size = strlen(name) + 1, signature_size = strlen(signature) + 1;
    struct libprof_site *site = memory_alloc(sizeof *site + name_size + signature_size);
    if (site) {
        char *texts = (char *)(site + 1);
        site->id = ++site_count;
        site->group = group;
        site->name = memcpy(texts, name, name_size);
        site->signature = memcpy(texts + name_size, signature, signature_size);
    }
    return site;
}

static bool are_alike(const struct site_traits *a, const struct site_traits *b)
{
    return a->kind == b->kind && a->device == b->device && a->roles == b->roles && a->precision == b->precision &&
           a->is_announced == b->is_announced && strcmp(a->object, b->object) == 0 &&
           strcmp(a->category, b->category) == 0;
}

static struct site_group *find_or_add_group(struct site_traits traits)
{
    traits.category = traits.category ?: "";
    struct site_group **bucket = &groups[hash_text((uintptr_t)traits.device, traits.object) % GROUP_BUCKETS];
    for (struct site_group *group = *bucket; group; group = group->next) {
        if (are_alike(&group->traits, &traits))
            return group;
    }

    struct site_group *group = memory_alloc(sizeof *group);
    if (!group)
        return NULL;
    traits.object = memory_copy_text(traits.object);
    traits.category = memory_copy_text(traits.category);
    *group = (struct site_group){*bucket, traits, new_site(group, "(other names)", "")};
    if (!traits.object || !traits.category || !group->other_names)
        return NULL;

    __atomic_store_n(bucket, group, __ATOMIC_RELEASE);
    return group;
}

struct site_group *sites_group(const struct site_traits *traits)
{
    process_lock();
    struct site_group *group = find_or_add_group(*traits);
    process_unlock();
    return group;
}

/* Functions are as many as the program has; other names can be made up without end. */
static bool admit(const struct site_group *group, const char *key)
{
    if (group->traits.kind == KIND_FUNCTION)
        return true;
    if (sites_are_full) {
        capture_count_loss(LOSS_NAMES);
        return false;
    }
    limited_bytes += strnlen(key, LIMIT_NAME_LENGTH);
    sites_are_full = ++limited_names >= LIMIT_NAMES || limited_bytes >= LIMIT_NAME_BYTES;
    return true;
}

struct libprof_site *sites_intern(const struct site_group *group, const char *key)
{
    struct libprof_site *site = sites_find(group, key);
    if (site)
        return site;
    struct demangled names;
    names.signature[0] = '\0';
    if (group->traits.kind == KIND_FUNCTION || group->traits.kind == KIND_KERNEL)
        demangle(key, &names);
    else
        demangle_shorten(names.name, key);
    const char *identity = *names.signature ? names.signature : names.name;

    process_lock();
    site = sites_find(group, identity);
    if (!site && admit(group, key) && (site = new_site(group, names.name, names.signature))) {
        give_roles_by_name(site, site->name);
        add_key(group, site, identity);
    }
    if (site && strlen(key) <= LIMIT_NAME_LENGTH && !sites_find(group, key))
        add_key(group, site, key);
    process_unlock();
    return site || !sites_are_full || group->traits.kind == KIND_FUNCTION ? site : group->other_names;
}

struct libprof_site *sites_intern_alias(const struct site_group *group, const char *key, const char *name)
{
    struct libprof_site *site = sites_intern(group, name);
    process_lock();
    if (site && site != group->other_names && strlen(key) <= LIMIT_NAME_LENGTH && !sites_find(group, key))
        add_key(group, site, key);
    process_unlock();
    return site;
}

static struct libprof_site *new_sub_row(const struct libprof_site *base, enum capture_sub_row sub_row, const char *text)
{
    struct libprof_site *site = new_site(base->group, text, "");
    if (!site)
        return NULL;
    site->base = base;
    site->sub_row = sub_row;
    site->may_hold_libc_locks = base->may_hold_libc_locks;
    site->window_role = base->window_role;
    site->begins_step = base->begins_step;
    return site;
}

struct libprof_site *sites_add_stack(const struct libprof_site *base, const struct location *location)
{
    struct libprof_site *site = new_sub_row(base, SUB_ROW_STACK, "");
    if (site)
        site->location = location;
    return site;
}

struct libprof_site *sites_intern_as(const struct site_group *group, const char *name, const char *signature)
{
    process_lock();
    struct libprof_site *site = sites_find(group, signature);
    if (!site && (site = new_site(group, name, signature)))
        add_key(group, site, signature);
    process_unlock();
    return site;
}

struct libprof_site *sites_sub_row(const struct libprof_site *base, enum capture_sub_row sub_row, const char *text)
{
    uint16_t *count = (uint16_t *)&base->sub_row_counts[sub_row];
    process_lock();
    struct libprof_site *site = sites_find(count, text);
    bool is_limited = (sub_row == SUB_ROW_GROUP || sub_row == SUB_ROW_ARGUMENTS) && strcmp(text, "{}") != 0;
    if (!site && is_limited && sites_groups_are_full(base, sub_row))
        site = sites_find(count, text = CAPTURE_OTHER_GROUP);
    if (!site && (site = new_sub_row(base, sub_row, text))) {
        *count += is_limited;
        sites_argument_groups += is_limited;
        add_key(count, site, text);
    }
    process_unlock();
    return site;
}

void sites_answer(void *request)
{
    struct sub_row_request *asked = request;
    asked->site = sites_sub_row(asked->base, asked->sub_row, asked->text);
}

void sites_add_variant(void *request)
{
    static const char *const words[VARIANT_COUNT] = {"warm-up", "f64", "f32", "f16"};
    enum site_variant variant = ((struct variant_request *)request)->variant;
    struct libprof_site *site = (struct libprof_site *)((struct variant_request *)request)->site;
    char name[DEMANGLED_SIZE + 32], signature[sizeof name] = "";
    snprintf(name, sizeof name, "%s (%s)", site->name, words[variant]);
    if (*site->signature)
        snprintf(signature, sizeof signature, "%s (%s)", site->signature, words[variant]);
    process_lock();
    struct site_traits traits = site->group->traits;
    if (variant == VARIANT_WARM_UP)
        traits.roles |= ROLE_WARM_UP;
    else
        traits.precision = (enum precision)variant;
    const struct site_group *group = find_or_add_group(traits);
    struct libprof_site *added = group && !site->variants[variant] ? new_site(group, name, signature) : NULL;
    if (added) {
        added->may_hold_libc_locks = site->may_hold_libc_locks;
        added->window_role = site->window_role;
        added->begins_step = site->begins_step;
        __atomic_store_n(&site->variants[variant], added, __ATOMIC_RELEASE);
    }
    process_unlock();
}

static struct capture_function *reserve(const char *name, const char *signature, const char *object,
                                        const char *category)
{
    const char *const texts[] = {name, signature, object, category, ""};
    size_t size = offsetof(struct capture_function, text);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        size += strlen(texts[i]) + 1;
    struct capture_function *stored = store_reserve(size);
    if (!stored)
        return NULL;
    char *next = stored->text;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        next = stpcpy(next, texts[i]) + 1;
    stored->id = ++stored_count;
    return stored;
}

static struct capture_function *write_row(const struct libprof_site *site)
{
    const struct site_traits *traits = &site->group->traits;
    uint32_t device = traits->device ? devices_store(traits->device) : 0;
    if (traits->device && !device)
        return NULL;
    struct capture_function *stored = reserve(site->name, site->signature, traits->object, traits->category);
    if (!stored)
        return NULL;
    stored->kind = traits->kind;
    stored->device = device;
    stored->roles = (uint16_t)(traits->roles | (site->begins_step ? ROLE_BEGINS_STEP : 0) |
                               (site->window_role == WINDOW_HOLDS ? ROLE_HOLDS_WINDOW : 0));
    stored->precision = (uint8_t)traits->precision;
    return stored;
}

static struct capture_function *write_sub_row(const struct libprof_site *site)
{
    const struct capture_function *base = sites_store(site->base);
    uint32_t location = site->location ? locations_store(site->location) : 0;
    if (!base || (site->location && !location))
        return NULL;
    struct capture_function *stored = reserve(site->name, "", "", "");
    if (!stored)
        return NULL;
    stored->kind = site->sub_row;
    stored->base = base->id;
    stored->location = location;
    return stored;
}

struct capture_function *sites_store(const struct libprof_site *site)
{
    if (site->stored_epoch == process_page.epoch)
        return site->stored;
    struct capture_function *stored = site->base ? write_sub_row(site) : write_row(site);
    if (!stored)
        return NULL;
    capture_publish(stored, RECORD_FUNCTION);
    /* Callers hold sites as constant names; where a name is stored is this module's own business. */
    struct libprof_site *own = (struct libprof_site *)site;
    own->stored = stored;
    __atomic_store_n(&own->stored_epoch, process_page.epoch, __ATOMIC_RELEASE);
    return stored;
}

static void start_afresh(struct libprof_site *site, const char *name)
{
    give_roles_by_name(site, name);
    site->was_wrapped = false;
    memset(site->first_calls, 0, sizeof site->first_calls);
    for (size_t i = 0; i < VARIANT_COUNT; i++) {
        if (site->variants[i])
            start_afresh((struct libprof_site *)site->variants[i], name);
    }
}

void sites_begin_recording(void (*give_roles)(struct libprof_site *site, const char *name))
{
    give_roles_by_name = give_roles;
    for (uint32_t i = 0; site_table && i <= site_table->mask; i++) {
        struct libprof_site *site = site_table->entries[i] ? site_table->entries[i]->site : NULL;
        if (site)
            start_afresh(site, (site->base ? site->base : site)->name);
    }
}

void sites_leave_capture(void)
{
    stored_count = 0;
    devices_leave_capture();
    locations_leave_capture();
}
