/* LIBPROF_STACKS: the functions between the innermost recorded frame and a device's call. Of native ones only addresses
 * are kept; whoever reads the capture names them. */
#ifndef LIBPROF_NATIVE_STACKS_H
#define LIBPROF_NATIVE_STACKS_H

#include "preload/store/sites.h"

/* Isolated, before each recording. */
void native_stacks_init(bool is_wanted);

/* On the program's thread, outside isolation, and not inside malloc or the loader. Returns the sub-row of `site` for
 * the current stack; `site` itself if stacks are off or there is none to be had. */
const struct libprof_site *native_stacks_sub_row(const struct libprof_site *site);

#endif
