#ifndef LIBPROF_PRIVATE_COPY_H
#define LIBPROF_PRIVATE_COPY_H

/* At start-up. Loads a second instance of the library at `path`, which must be loaded already, so that what it needs is
 * too. The instance has variables of its own, and the program cannot reach it by any name. Returns its handle, or NULL
 * with the cause in `*failure`. */
void *private_copy_open(const char *path, const char **failure);

/* Makes the copy take from `provider` those of its imports whose names start with `prefix`. */
void private_copy_bind(void *copy, const char *prefix, void *provider);

#endif
