/* Counts page faults with PAPI itself, across a fork and a shutdown. It loads PAPI by the name in argv[1], which finds
 * the one that it was linked with, if any. */
#include "support.h"

#include <dlfcn.h>
#include <papi.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { PAGES = 500 };

static void *library;

#define CALL(name, ...) ((__typeof__(PAPI_##name) *)dlsym(library, "PAPI_" #name))(__VA_ARGS__)

TARGET void t_touch(void)
{
    char *pages = mmap(NULL, PAGES * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, PAGES * 4096, MADV_NOHUGEPAGE);
    for (long i = 0; i < PAGES; i++)
        pages[i * 4096] = 1;
}

static void *touch_on_thread(void *unused)
{
    return t_touch(), unused;
}

static void touch_in_child(void)
{
    int status;
    if (fork() == 0)
        exit((t_touch(), 0));
    CHECK(wait(&status) > 0 && status == 0);
}

/* Only once: where a processor lacks its presets' events, PAPI 7.0 and 7.2 crash if initialised after a shutdown. */
static void count_own(void)
{
    int set = PAPI_NULL;
    long long faults;
    CHECK(CALL(is_initialized) == PAPI_NOT_INITED && CALL(library_init, PAPI_VER_CURRENT) == PAPI_VER_CURRENT);
    CHECK(CALL(create_eventset, &set) == PAPI_OK && CALL(add_named_event, set, "perf::PAGE-FAULTS") == PAPI_OK);
    CHECK(CALL(start, set) == PAPI_OK);
    touch_in_child();
    t_touch();
    CHECK(CALL(stop, set, &faults) == PAPI_OK && faults >= PAGES && faults < PAGES + 100);
    CALL(shutdown);
}

int main(int argc, char **argv)
{
    t_touch();
    CHECK(argc == 2 && (library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL)));
    count_own();
    t_touch();
    on_new_thread(touch_on_thread, NULL);
    touch_in_child();
    return ok();
}
