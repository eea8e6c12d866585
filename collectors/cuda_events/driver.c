#include "collectors/cuda_events/driver.h"

#include "collectors/cuda_events/lookup.h"

struct driver driver;

static void *resolve(const char *name, const char **missing)
{
    void *function = lookup_driver_symbol(name);
    if (!function)
        *missing = name;
    return function;
}

/* By exported name, since cuGetProcAddress answers one name with functions of different parameters. */
const char *driver_load(void)
{
    const char *missing = NULL;
#define RESOLVE(name) driver.name = resolve("cu" #name, &missing);
    DRIVER_FUNCTIONS(RESOLVE)
    return missing;
}
