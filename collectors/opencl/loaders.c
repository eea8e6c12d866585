#include "collectors/opencl/loaders.h"

#include <dlfcn.h>
#include <string.h>

enum { MOST_KEPT = 16 };

static const char *kept_paths[MOST_KEPT];
static unsigned kept_count;

static void keep_loaded(const void *function)
{
    Dl_info library;
    unsigned index = __atomic_fetch_add(&kept_count, 1, __ATOMIC_RELAXED);
    if (dladdr(function, &library) && dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) &&
        index < MOST_KEPT)
        __atomic_store_n(&kept_paths[index], library.dli_fname, __ATOMIC_RELEASE);
    dlerror();
}

/* Each call goes on through the first table, whose loader finds the driver from the call's handles just as any other
 * would. So that one, and any layer in between, must outlast a dlclose. */
void opencl_loaders_note(const cl_icd_dispatch *next)
{
    keep_loaded(next->clUnloadCompiler);
    keep_loaded(next->clEnqueueNDRangeKernel);
}

static bool is_named(const char *path, const char *prefix)
{
    return strncmp(basename(path), prefix, strlen(prefix)) == 0;
}

/* Only a loader opens these, and only as it starts. */
static bool is_driver(const char *path, const void *unused)
{
    static const char *const drivers[] = {"libnvidia-opencl.", "libamdocl",         "libigdrcl.",    "libintelocl.",
                                          "libpocl.",          "libRusticlOpenCL.", "libMesaOpenCL."};
    (void)unused;
    for (size_t i = 0; i < sizeof drivers / sizeof drivers[0]; i++) {
        if (is_named(path, drivers[i]))
            return true;
    }
    return false;
}

static bool is_other_loader(const char *path, const void *unused)
{
    (void)unused;
    for (size_t i = 0; i < MOST_KEPT; i++) {
        const char *kept = __atomic_load_n(&kept_paths[i], __ATOMIC_ACQUIRE);
        if (kept && strcmp(kept, path) == 0)
            return false;
    }
    return is_named(path, "libOpenCL");
}

static void explain_absence(void)
{
    const char *reason =
        "the program started an OpenCL driver, but no loader took libprof as a layer. That needs ocl-icd "
        "2.3 or Khronos's loader of 2021, and " LAYER_FILE " beside libprof.so and in OPENCL_LAYERS";
    opencl_services->set_state(opencl_self, reason);
    opencl_services->warn("OpenCL work is not recorded: %s", reason);
    opencl_services->keep_report();
}

void opencl_loaders_warn_of_others(void)
{
    if (!__atomic_load_n(&kept_count, __ATOMIC_RELAXED)) {
        if (opencl_services->find_library(is_driver, NULL))
            explain_absence();
        return;
    }
    /* A loader reads OPENCL_LAYERS only when it is asked for platforms, but passes on calls with another's handles. */
    const char *other = opencl_services->find_library(is_other_loader, NULL);
    if (other && opencl_services->has_recorded())
        opencl_services->warn("OpenCL calls through %.300s are not recorded, because the program started only another "
                              "loader. If it uses this one, add it to LD_PRELOAD",
                              other);
}
