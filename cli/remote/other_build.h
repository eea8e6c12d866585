/* A build of libprof for a remote host whose processor is not this machine's. */
#ifndef LIBPROF_REMOTE_OTHER_BUILD_H
#define LIBPROF_REMOTE_OTHER_BUILD_H

#include "report/elf/elf_file.h"

#include <linux/limits.h>

struct other_build {
    char library[PATH_MAX];
    struct elf_bytes agent; /* which stays mapped */
};

/* `architecture` is as `uname -m` prints it. False after saying why not, and how to get one. */
bool other_build_find(struct other_build *build, const char *architecture);

#endif
