#include "preload/marks/tools/kokkos_callbacks.h"

#include "preload/marks/notes.h"
#include "preload/marks/ranges.h"
#include "preload/marks/tools/keyed_ranges.h"
#include "report/base/memory.h"
#include "report/elf/demangle.h"
#include "report/format/row_traits.h"

#include <string.h>

enum activity { REGION, PARALLEL_FOR, PARALLEL_REDUCE, PARALLEL_SCAN, FENCE, DEEP_COPY, ACTIVITY_COUNT };
enum { SECTION_BITS = 10, LONGEST_VIEW_LABEL = 160 };

struct memory_space {
    char name[64];
};

static const char *const objects[ACTIVITY_COUNT] = {
    "Kokkos",        "Kokkos::parallel_for", "Kokkos::parallel_reduce", "Kokkos::parallel_scan",
    "Kokkos::fence", "Kokkos::deep_copy"};
static const struct site_group *groups[ACTIVITY_COUNT];
static uint32_t domains[ACTIVITY_COUNT];
/* A section's id is its place. Sections of one name share it, so none is ever freed. */
static const struct libprof_site *sections[1 << SECTION_BITS];

struct lookup {
    const struct site_group *group;
    const char *label;
    const struct libprof_site *site;
};

/* Returns a new string, or NULL if that is not the mangled name of a lambda, or of a class in a scope or a template. A
 * plain class's cannot be told from a label such as "5point", and is readable as it is. */
static char *type_named(const char *mangled, size_t length)
{
    static const char opening[] = "typeinfo name for ";
    struct demangled names;
    bool may_be_type = strspn(mangled, "NZ") || (strspn(mangled, "123456789") && length > 4 &&
                                                 mangled[length - 1] == 'E' && memchr(mangled, 'I', length));
    char *symbol = may_be_type ? memory_format("_ZTS%.*s", (int)length, mangled) : NULL;
    if (!symbol)
        return NULL;
    demangle(symbol, &names);
    memory_free(symbol);
    return strncmp(names.name, opening, strlen(opening)) == 0 ? memory_copy_text(names.name + strlen(opening)) : NULL;
}

/* Kokkos gives a kernel that has no label the type of its functor, and after a slash that of its tag. */
static void add_kernel(void *context)
{
    struct lookup *lookup = context;
    const char *slash = strchrnul(lookup->label, '/');
    char *functor = type_named(lookup->label, (size_t)(slash - lookup->label));
    char *tag = functor && *slash ? type_named(slash + 1, strlen(slash + 1)) : NULL;
    char *name = functor ? memory_format("%s%s%s", functor, tag ? "/" : "", tag ?: slash) : NULL;
    lookup->site = sites_intern_alias(lookup->group, lookup->label, name ?: lookup->label);
    memory_free(name);
    memory_free(tag);
    memory_free(functor);
}

static void add_other(void *context)
{
    struct lookup *lookup = context;
    lookup->site = sites_intern(lookup->group, lookup->label);
}

static const struct libprof_site *site_of(enum activity activity, const char *label)
{
    struct lookup lookup = {groups[activity], label && *label ? label : "(unnamed)", NULL};
    if (LIKELY(lookup.site = sites_find(lookup.group, lookup.label)))
        return lookup.site;
    bool is_kernel = activity >= PARALLEL_FOR && activity <= PARALLEL_SCAN;
    isolate(is_kernel ? add_kernel : add_other, &lookup);
    return lookup.site;
}

static void begin(enum activity activity, const char *label)
{
    ranges_push_site(domains[activity], site_of(activity, label));
}

#define DEFINE_PAIR(name, activity) \
    static void begin_##name(const char *label, uint32_t device, uint64_t *id) \
    { \
        (void)device; \
        *id = 0; \
        begin(activity, label); \
    } \
    static void end_##name(void) \
    { \
        ranges_pop(domains[activity]); \
    }

DEFINE_PAIR(for, PARALLEL_FOR)
DEFINE_PAIR(reduce, PARALLEL_REDUCE)
DEFINE_PAIR(scan, PARALLEL_SCAN)
DEFINE_PAIR(fence, FENCE)

static void push_region(const char *label)
{
    begin(REGION, label);
}

static void pop_region(void)
{
    ranges_pop(domains[REGION]);
}

static void mark_event(const char *label)
{
    ranges_mark(site_of(REGION, label));
}

static void create_section(const char *label, uint32_t *id)
{
    const struct libprof_site *site = site_of(REGION, label);
    *id = COUNT_OF(sections);
    for (uint32_t step = 0; site && step < COUNT_OF(sections); step++) {
        uint32_t place = (site->id + step) % COUNT_OF(sections);
        const struct libprof_site *held = NULL;
        if (__atomic_compare_exchange_n(&sections[place], &held, site, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE) ||
            held == site) {
            *id = place;
            return;
        }
    }
}

static void start_section(uint32_t id)
{
    keyed_ranges_start((uintptr_t)sections + id, id < COUNT_OF(sections) ? sections[id] : NULL);
}

static void stop_section(uint32_t id)
{
    keyed_ranges_end((uintptr_t)sections + id);
}

static char *append(char *end, const char *text, size_t most)
{
    for (size_t i = 0; i < most && text[i]; i++)
        *end++ = text[i];
    return end;
}

static char *append_view(char *end, const char *label, const struct memory_space *space)
{
    end = append(end, label && *label ? label : "(unnamed)", LONGEST_VIEW_LABEL);
    end = append(append(end, " (", SIZE_MAX), space->name, sizeof space->name - 1);
    return append(end, ")", SIZE_MAX);
}

static void begin_deep_copy(struct memory_space to_space, const char *to_label, const void *to,
                            struct memory_space from_space, const char *from_label, const void *from, uint64_t bytes)
{
    (void)to, (void)from;
    char name[2 * (LONGEST_VIEW_LABEL + sizeof to_space + sizeof " () to ")];
    char *end = append(append_view(name, from_label, &from_space), " to ", SIZE_MAX);
    *append_view(end, to_label, &to_space) = '\0';
    if (ranges_push_site(domains[DEEP_COPY], site_of(DEEP_COPY, name)))
        libprof_frame_number("bytes", (int64_t)bytes);
}

static void end_deep_copy(void)
{
    ranges_pop(domains[DEEP_COPY]);
}

/* Unless it is told otherwise, Kokkos fences around each kernel and region for a tool's sake. */
static void request_settings(uint32_t count, bool *needs_fences)
{
    if (count > 0)
        *needs_fences = false;
}

bool kokkos_callbacks_fill(struct kokkos_table *table)
{
    for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        struct site_traits traits = {
            .kind = KIND_RANGE, .object = objects[activity], .roles = activity == FENCE ? ROLE_WAIT : 0};
        domains[activity] = ranges_domain(objects[activity]);
        if (!(groups[activity] = sites_group(&traits)))
            return false;
    }
    void **callbacks = table->callbacks;
    callbacks[KOKKOS_BEGIN_FOR] = begin_for;
    callbacks[KOKKOS_END_FOR] = end_for;
    callbacks[KOKKOS_BEGIN_REDUCE] = begin_reduce;
    callbacks[KOKKOS_END_REDUCE] = end_reduce;
    callbacks[KOKKOS_BEGIN_SCAN] = begin_scan;
    callbacks[KOKKOS_END_SCAN] = end_scan;
    callbacks[KOKKOS_PUSH_REGION] = push_region;
    callbacks[KOKKOS_POP_REGION] = pop_region;
    callbacks[KOKKOS_CREATE_SECTION] = create_section;
    callbacks[KOKKOS_START_SECTION] = start_section;
    callbacks[KOKKOS_STOP_SECTION] = stop_section;
    callbacks[KOKKOS_EVENT] = mark_event;
    callbacks[KOKKOS_BEGIN_DEEP_COPY] = begin_deep_copy;
    callbacks[KOKKOS_END_DEEP_COPY] = end_deep_copy;
    callbacks[KOKKOS_BEGIN_FENCE] = begin_fence;
    callbacks[KOKKOS_END_FENCE] = end_fence;
    callbacks[KOKKOS_REQUEST_SETTINGS] = request_settings;
    return true;
}
