#ifndef LIBPROF_KEPT_NAMES_H
#define LIBPROF_KEPT_NAMES_H

/* The service keep_name. For a name that it has seen, it takes no lock and calls nothing in libc. */
const char *kept_names_find(const char *name);

#endif
