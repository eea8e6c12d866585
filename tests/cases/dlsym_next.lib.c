// Library for dlsym_next.c.
#include "check.h"
#include <dlfcn.h>

#ifdef SHIM
LOCAL_TARGET long t_shim(long n, long (*self)(long))
{
    long (*next)(long) = dlsym(RTLD_NEXT, "service");
    CHECK(next && next != self);
    return mix(next(n));
}

long service(long n) { return -t_shim(n, service); }
#else
LOCAL_TARGET long t_real(long n) { return mix(n); }

long service(long n) { return t_real(n); }
#endif
