#include "collectors/cuda_events/lookup.h"

#include "collectors/cuda_events/glibc_version.h"
#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>

/* Threads that race to fill these store the same values. */
static dlsym_function *glibc_dlsym;
static void *driver_handle, *in_driver[ENTRY_COUNT], *next[ENTRY_COUNT];

/* Never inlined into a tail call, or RTLD_NEXT would be that of whoever called this library. */
__attribute__((noinline)) void *lookup_ask_glibc(void *handle, const char *name)
{
    if (!LOAD(glibc_dlsym))
        STORE(glibc_dlsym, dlvsym(RTLD_NEXT, "dlsym", glibc_version_of_dlsym));
    void *volatile found = LOAD(glibc_dlsym)(handle, name);
    return found;
}

/* The program must not be told of our failures, and dlerror itself sets errno. */
void *lookup_ask_quietly(void *handle, const char *name)
{
    int saved_errno = errno;
    void *found = lookup_ask_glibc(handle, name);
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
        STORE(in_driver[entry], lookup_ask_quietly(handle, entry_names[entry]));
    STORE(driver_handle, handle);
    return handle;
}

bool lookup_has_driver(void)
{
    return find_driver() != NULL;
}

void *lookup_driver_symbol(const char *name)
{
    void *handle = find_driver();
    return handle ? lookup_ask_quietly(handle, name) : NULL;
}

void *lookup_in_driver(enum entry entry)
{
    return find_driver() ? LOAD(in_driver[entry]) : NULL;
}

/* RTLD_NEXT misses a driver that came with a library opened RTLD_LOCAL. */
void *lookup_next(enum entry entry)
{
    if (!LOAD(next[entry]))
        STORE(next[entry], lookup_ask_quietly(RTLD_NEXT, entry_names[entry]) ?: lookup_in_driver(entry));
    return LOAD(next[entry]);
}
