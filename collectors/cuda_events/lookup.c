#include "collectors/cuda_events/lookup.h"

#include "collectors/cuda_events/events.h"

#include <dlfcn.h>
#include <errno.h>

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define STORE(variable, value) __atomic_store_n(&(variable), (value), __ATOMIC_RELEASE)

/* Threads that race to fill these store the same values. */
static dlsym_function *glibc_dlsym, *next_dlsym;
static void *driver_handle, *in_driver[ENTRY_COUNT], *next[ENTRY_COUNT];
static bool was_substituted[ENTRY_COUNT], met_stranger;

/* Never inlined into a tail call, or RTLD_NEXT would be that of whoever called this library. */
__attribute__((noinline)) static void *ask_glibc(void *handle, const char *name)
{
    if (!LOAD(glibc_dlsym))
        STORE(glibc_dlsym, dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"));
    void *volatile found = LOAD(glibc_dlsym)(handle, name);
    return found;
}

/* The program must not be told of our failures, and dlerror itself sets errno. */
static void *ask_quietly(void *handle, const char *name)
{
    int saved_errno = errno;
    void *found = ask_glibc(handle, name);
    if (!found)
        dlerror();
    errno = saved_errno;
    return found;
}

/* The handle is never closed, so the addresses stay good. */
static void *find_driver(void)
{
    void *handle = LOAD(driver_handle);
    if (handle)
        return handle;
    int saved_errno = errno;
    handle = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!handle)
        dlerror();
    errno = saved_errno;
    if (!handle)
        return NULL;
    for (size_t entry = 0; entry < ENTRY_COUNT; entry++)
        STORE(in_driver[entry], ask_quietly(handle, entry_points[entry].name));
    STORE(driver_handle, handle);
    return handle;
}

void *lookup_driver_symbol(const char *name)
{
    void *handle = find_driver();
    return handle ? ask_quietly(handle, name) : NULL;
}

void *lookup_in_driver(enum entry entry)
{
    return find_driver() ? LOAD(in_driver[entry]) : NULL;
}

/* RTLD_NEXT misses a driver that came with a library opened RTLD_LOCAL. */
void *lookup_next(enum entry entry)
{
    if (!LOAD(next[entry]))
        STORE(next[entry], ask_quietly(RTLD_NEXT, entry_points[entry].name) ?: lookup_in_driver(entry));
    return LOAD(next[entry]);
}

static enum entry entry_named(const char *name)
{
    if (!name || name[0] != 'c' || name[1] != 'u')
        return ENTRY_COUNT;
    for (enum entry entry = 0; entry < ENTRY_COUNT; entry++) {
        const char *known = entry_points[entry].name, *given = name;
        while (*known && *known == *given)
            known++, given++;
        if (*known == *given)
            return entry;
    }
    return ENTRY_COUNT;
}

/* One name stands for several functions, by version and flags. The address tells which the driver chose. */
void *lookup_substitute(const char *name, void *found)
{
    enum entry named = entry_named(name);
    if (!found || named == ENTRY_COUNT || !events_services || !find_driver())
        return found;
    for (size_t entry = 0; entry < ENTRY_COUNT; entry++) {
        if (found == entry_points[entry].substitute || found == entry_points[entry].exported)
            return found;
        if (found == LOAD(in_driver[entry])) {
            STORE(was_substituted[entry], true);
            return entry_points[entry].substitute;
        }
    }
    if (named < ENTRY_LAUNCH_COUNT)
        STORE(met_stranger, true);
    return found;
}

static void *substituting_dlsym(void *handle, const char *name)
{
    return lookup_substitute(name, LOAD(next_dlsym)(handle, name));
}

/* A program that probes for CUDA must not find it in this library's exports. */
static void *failing_dlsym(void *unused, const char *name)
{
    (void)unused;
    return ask_glibc(RTLD_NEXT, name);
}

dlsym_function *lookup_route(void *handle, const char *name)
{
    /* Another preloaded library may replace dlsym too. */
    if (!LOAD(next_dlsym))
        STORE(next_dlsym, ask_glibc(RTLD_NEXT, "dlsym"));
    enum entry entry = entry_named(name);
    if (entry == ENTRY_COUNT)
        return LOAD(next_dlsym);
    if (handle != RTLD_DEFAULT && handle != RTLD_NEXT && ask_quietly(handle, name) != entry_points[entry].exported)
        return events_services ? substituting_dlsym : LOAD(next_dlsym);
    bool is_only_ours =
        !lookup_next(entry) && (handle == RTLD_NEXT || ask_quietly(handle, name) == entry_points[entry].exported);
    return is_only_ours ? failing_dlsym : LOAD(next_dlsym);
}

bool lookup_was_substituted(enum entry entry)
{
    return LOAD(was_substituted[entry]);
}

bool lookup_met_stranger(void)
{
    return LOAD(met_stranger);
}
