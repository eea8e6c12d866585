/* What ITT looks for in a tool. libprof.so does not export the name itself: being preloaded, it would take its place in
 * other tools. */
#include "preload/marks/tools/itt_joining.h"

#pragma weak libprof_itt_join

/* NOLINTBEGIN(bugprone-reserved-identifier): ITT's name */
__attribute__((visibility("default"))) void __itt_api_init(struct itt_copy *copy, int groups);

void __itt_api_init(struct itt_copy *copy, int groups)
{
    if (libprof_itt_join)
        libprof_itt_join(copy, groups);
}
/* NOLINTEND(bugprone-reserved-identifier) */
