#include "check.h"

TARGET long t_plugin(long n) { return mix(n); }

__attribute__((constructor, destructor)) static void on_load_and_unload(void) { CHECK(t_plugin(1) == mix(1)); }
