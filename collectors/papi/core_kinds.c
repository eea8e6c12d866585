#include "collectors/papi/core_kinds.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The number with which a PMU's file begins, or -1. */
static long first_number(long devices, const char *pmu, const char *file)
{
    char path[NAME_MAX + 16], text[16] = "";
    snprintf(path, sizeof path, "%s/%s", pmu, file);
    long fd = syscall(SYS_openat, devices, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    syscall(SYS_read, fd, text, sizeof text - 1);
    syscall(SYS_close, fd);
    return isdigit((unsigned char)text[0]) ? strtol(text, NULL, 10) : -1;
}

/* Only a PMU of cores has the file `cpus`, which is empty while they are all offline. */
static void note_pmu(struct core_kinds *kinds, long devices, const char *pmu)
{
    long type = first_number(devices, pmu, "cpus") < 0 ? -1 : first_number(devices, pmu, "type");
    if (type > 0 && kinds->count++ < MAX_CORE_KINDS)
        kinds->pmu_types[kinds->count - 1] = (uint32_t)type;
}

struct core_kinds core_kinds_read(void)
{
    _Alignas(struct dirent64) char entries[4096];
    struct core_kinds kinds = {0};
    long size,
        devices = syscall(SYS_openat, AT_FDCWD, "/sys/bus/event_source/devices", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    while (devices >= 0 && (size = syscall(SYS_getdents64, devices, entries, sizeof entries)) > 0) {
        for (const char *next = entries; next < entries + size; next += ((const struct dirent64 *)next)->d_reclen)
            note_pmu(&kinds, devices, next + offsetof(struct dirent64, d_name));
    }
    if (devices >= 0)
        syscall(SYS_close, devices);
    return kinds.count > 1 ? kinds : (struct core_kinds){.count = 1};
}
