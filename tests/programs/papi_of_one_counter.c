/* A libpapi that takes a second event only in a multiplexed set. It passes everything on to the real one, which it is
 * linked with. */
#include <dlfcn.h>
#include <papi.h>
#include <stdbool.h>

#ifndef REAL_PAPI
#define REAL_PAPI "libpapi.so"
#endif
#define REAL(name) ((__typeof__(name) *)dlsym(dlopen(REAL_PAPI, RTLD_NOW), #name))

int PAPI_add_named_event(int set, const char *name)
{
    bool is_full = PAPI_num_events(set) > 0 && PAPI_get_multiplex(set) <= 0;
    return is_full ? PAPI_ECNFLCT : REAL(PAPI_add_named_event)(set, name);
}
