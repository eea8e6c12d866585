// Library for lib_internal.c.
#include "check.h"

LOCAL_TARGET long t_static(long n) { return mix(n); }
__attribute__((visibility("hidden"))) TARGET long t_hidden(long n) { return mix(n) + 1; }
TARGET long t_exported(long n) { return mix(n) + 2; }

long entry(long n) { return t_static(n) + t_hidden(n) + t_exported(n); }
