#include "collectors/papi/papi_library.h"

#include "collectors/papi/private_copy.h"
#include "collectors/support/companions.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <linux/limits.h>
#include <papi.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* The version that PAPI_library_init accepts changes with each minor release. So does the soname, except in older
 * ones, where it has only the major number. */
enum { NEWEST_MAJOR = 9, OLDEST_MAJOR = 5, MINORS = 10 };

#define PAPI_FUNCTIONS(X) \
    X(library_init) \
    X(thread_init) \
    X(unregister_thread) \
    X(create_eventset) \
    X(get_component_index) \
    X(assign_eventset_component) \
    X(set_multiplex) \
    X(set_opt) \
    X(add_named_event) \
    X(cleanup_eventset) \
    X(destroy_eventset) \
    X(start) \
    X(read) \
    X(stop) \
    X(strerror)

#define PAPI_MEMBER(name) __typeof__(PAPI_##name) *name; /* NOLINT(bugprone-macro-parentheses): it declares */

static struct {
    PAPI_FUNCTIONS(PAPI_MEMBER)
} papi;

static const char *events[MAX_EVENTS];
static char path[PATH_MAX];
static size_t event_count;
static int version;
static bool needs_init, takes_turns, is_process_wide;
static struct papi_set process_set;
static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER, reading_process_set = PTHREAD_MUTEX_INITIALIZER;

static void *open_library(const char *chosen)
{
    void *library = companions_open(chosen ? chosen : "libpapi.so");
    for (int release = (NEWEST_MAJOR + 1) * MINORS - 1; !library && !chosen && release >= OLDEST_MAJOR * MINORS;
         release--) {
        char name[32];
        snprintf(name, sizeof name, "libpapi.so.%d.%d", release / MINORS, release % MINORS);
        library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
        *strrchr(name, '.') = '\0';
        if (!library && release % MINORS == 0)
            library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    }
    return library;
}

static int initialise(void)
{
    int result = papi.library_init(version);
    return result == version ? papi.thread_init(pthread_self) : result;
}

/* The program's PAPI_shutdown also ends libpfm, and a PAPI that still used it would loop for ever in a forked child. */
static void *open_copy_with_libpfm(void *original, const char **failure)
{
    Dl_info libpfm;
    void *library = private_copy_open(path, failure), *in_libpfm = dlsym(original, "pfm_initialize");
    if (!library || !in_libpfm || !dladdr(in_libpfm, &libpfm) || strcmp(libpfm.dli_fname, path) == 0)
        return library;
    void *provider = private_copy_open(libpfm.dli_fname, failure);
    if (provider)
        private_copy_bind(library, "pfm_", provider);
    return provider ? library : NULL;
}

/* In an instance shared with the program, a running set of ours would make its PAPI_start fail, and its PAPI_shutdown
 * would crash us. Whether it will load PAPI cannot be known, so ours is always a copy. */
static const char *load(const char *chosen)
{
    static char reason[PATH_MAX + 256];
    void *original = open_library(chosen), *library = NULL;
    if (!original && !chosen)
        return "it is no generic perf:: event, and libpapi was not found. Install PAPI, or name it in "
               "LIBPROF_PAPI_LIBRARY";
    const char *failure = NULL;
    struct link_map *map = NULL;
    if (original && dlinfo(original, RTLD_DI_LINKMAP, &map) == 0) {
        snprintf(path, sizeof path, "%s", map->l_name);
        library = open_copy_with_libpfm(original, &failure);
    }
    bool is_whole = library != NULL;
#define RESOLVE(name) is_whole = is_whole && (papi.name = dlsym(library, "PAPI_" #name));
    PAPI_FUNCTIONS(RESOLVE)
    if (!is_whole)
        snprintf(reason, sizeof reason, "PAPI cannot be loaded: %s", failure ? failure : dlerror());
    if (original)
        dlclose(original);
    if (!is_whole)
        return reason;
    int result = PAPI_EINVAL;
    for (int release = OLDEST_MAJOR * MINORS; result == PAPI_EINVAL && release < (NEWEST_MAJOR + 1) * MINORS;
         release++) {
        version = PAPI_VERSION_NUMBER(release / MINORS, release % MINORS, 0, 0);
        result = initialise();
    }
    snprintf(reason, sizeof reason, "%s does not start (error %d)", path, result);
    return result == PAPI_OK ? NULL : reason;
}

/* PAPI does not tell its descriptors. They took the lowest free numbers, and the kernel's event ids only rise.
 * Returns the highest id; with `set`, adds to it the descriptors whose id is above `known`. */
static uint64_t find_descriptors(struct papi_set *set, uint64_t known)
{
    enum { GAPS_TOLERATED = 64 };
    uint64_t highest = 0;
    for (int fd = 0, gaps = 0; gaps < GAPS_TOLERATED; fd++) {
        uint64_t id = descriptor_event_id(fd);
        gaps += !id && errno == EBADF;
        highest = id > highest ? id : highest;
        if (set && id > known && set->descriptor_count < sizeof set->descriptors / sizeof set->descriptors[0] &&
            fcntl(fd, F_SETFD, FD_CLOEXEC) == 0)
            set->descriptors[set->descriptor_count++] = (struct descriptor){fd, id};
    }
    return highest;
}

static void destroy(struct papi_set *set)
{
    papi.cleanup_eventset(set->handle);
    papi.destroy_eventset(&set->handle);
}

/* Only the kernel's own multiplexing will do: for other components PAPI would set a timer and take a signal. */
static int configure(int handle)
{
    if (!takes_turns && !is_process_wide)
        return PAPI_OK;
    PAPI_option_t option = {.inherit = {.eventset = handle, .inherit = PAPI_INHERIT_ALL}};
    int result = papi.assign_eventset_component(handle, papi.get_component_index("perf_event"));
    result = result ?: takes_turns ? papi.set_multiplex(handle) : PAPI_OK;
    return result ?: is_process_wide ? papi.set_opt(PAPI_INHERIT, &option) : PAPI_OK;
}

static int open_set(struct papi_set *set)
{
    pthread_mutex_lock(&opening);
    int result = needs_init ? initialise() : PAPI_OK;
    needs_init = result != PAPI_OK;
    uint64_t known = find_descriptors(NULL, 0);
    set->handle = PAPI_NULL;
    result = result ?: papi.create_eventset(&set->handle) ?: configure(set->handle);
    for (size_t i = 0; i < event_count && result == PAPI_OK; i++)
        result = papi.add_named_event(set->handle, events[i]);
    result = result ?: papi.start(set->handle);
    if (result == PAPI_OK)
        find_descriptors(set, known);
    else if (set->handle != PAPI_NULL)
        destroy(set);
    pthread_mutex_unlock(&opening);
    set->is_open = result == PAPI_OK;
    set->is_broken = !set->is_open;
    return result;
}

static bool is_usable(struct papi_set *set)
{
    for (size_t i = 0; i < set->descriptor_count && !set->is_broken; i++)
        set->is_broken = !descriptor_is_ours(&set->descriptors[i]);
    return set->is_open && !set->is_broken;
}

static void close_set(struct papi_set *set)
{
    long long last[MAX_EVENTS];
    papi.stop(set->handle, last);
    destroy(set);
    set->is_open = false;
}

void papi_library_close(struct papi_set *set)
{
    if (is_usable(set)) {
        close_set(set);
        papi.unregister_thread();
    }
}

static int read_set(struct papi_set *set, uint64_t *values)
{
    if (!set->is_open && !set->is_broken)
        open_set(set);
    if (!is_usable(set) || papi.read(set->handle, (long long *)values) != PAPI_OK)
        return -EIO;
    for (size_t i = 0; takes_turns && i < event_count; i++)
        values[i] = set->highest[i] = values[i] > set->highest[i] ? values[i] : set->highest[i];
    return 0;
}

int papi_library_start(struct papi_set *set, uint64_t *values)
{
    if (event_count == 0)
        return 0;
    if (!is_process_wide)
        return read_set(set, values);
    pthread_mutex_lock(&reading_process_set);
    int error = read_set(&process_set, values);
    pthread_mutex_unlock(&reading_process_set);
    return error;
}

int papi_library_stop(struct papi_set *set, uint64_t *values)
{
    uint64_t now[MAX_EVENTS] = {0};
    int error = papi_library_start(set, now);
    for (size_t i = 0; i < event_count; i++)
        values[i] = now[i] - values[i];
    return error;
}

static int try_events(void)
{
    struct papi_set probe = {0};
    int result = open_set(&probe);
    if (result == PAPI_OK)
        close_set(&probe);
    return result;
}

/* An event that PAPI lists may still fail to add or to start, so each is tried with the others. */
const char *papi_library_add(const char *name, const char *chosen)
{
    static char reason[1024];
    static const char *load_failure;
    if (!path[0] && !load_failure)
        load_failure = load(chosen);
    if (load_failure)
        return load_failure;
    events[event_count++] = name;
    int result = try_events();
    /* Other components cannot inherit, and without hardware counters PAPI will not let even software events. */
    if (result != PAPI_OK && event_count == 1 && is_process_wide) {
        is_process_wide = false;
        result = try_events();
        is_process_wide = result != PAPI_OK;
    }
    /* PAPI words a lack of room in several ways, depending on which layer noticed. */
    if (result != PAPI_OK && result != PAPI_ENOEVNT && event_count > 1 && !takes_turns) {
        takes_turns = true;
        takes_turns = try_events() == PAPI_OK;
        result = takes_turns ? PAPI_OK : result;
    }
    if (result == PAPI_OK)
        return NULL;
    event_count--;
    snprintf(reason, sizeof reason, "PAPI says '%s'; papi_avail and papi_native_avail list what it can count here",
             papi.strerror(result) ?: "unknown error");
    return reason;
}

size_t papi_library_count(void)
{
    return event_count;
}

const char *papi_library_path(void)
{
    return path[0] ? path : NULL;
}

const char *papi_library_event(size_t index)
{
    return events[index];
}

bool papi_library_takes_turns(void)
{
    return takes_turns;
}

void papi_library_include_new_threads(void)
{
    is_process_wide = true;
}

void papi_library_open_for_process(void)
{
    if (papi_library_is_process_wide())
        open_set(&process_set);
}

bool papi_library_is_process_wide(void)
{
    return event_count && is_process_wide;
}

void papi_library_after_fork(void)
{
    needs_init = true;
    opening = reading_process_set = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    process_set = (struct papi_set){0};
}
