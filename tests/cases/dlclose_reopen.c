// what: A library is opened and closed again and again, and its destructor calls a wrapped function.
// build: gcc -O2 -fPIC -shared $SRC/dlclose_reopen.lib.c -o libreopen.so && gcc -O2 $SRC/dlclose_reopen.c -o dlclose_reopen
// functions: t_*
// expect: t_plugin=600
// exit: 0
#include "check.h"
#include <dlfcn.h>

int main(void)
{
    for (long n = 0; n < 200; n++) {
        void *library = dlopen("./libreopen.so", n % 2 ? RTLD_NOW : RTLD_LAZY);
        long (*plugin)(long) = library ? dlsym(library, "t_plugin") : NULL;
        CHECK(plugin && plugin(n) == mix(n) && !dlclose(library) && !dlopen("./libreopen.so", RTLD_NOW | RTLD_NOLOAD));
    }
    CHECK(!dlsym(RTLD_DEFAULT, "no_such_symbol") && strstr(dlerror(), "no_such_symbol") && !dlerror());
    return ok();
}
