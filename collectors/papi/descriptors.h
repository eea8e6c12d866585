/* Descriptors of perf events. The program may close one and reuse its number, and a read would then consume the
 * program's own file; so each is checked against the kernel's id for the event before use. Async-safe. */
#ifndef LIBPROF_DESCRIPTORS_H
#define LIBPROF_DESCRIPTORS_H

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_EVENTS = 32, HIGHEST_FIRST_DESCRIPTOR = 8192 };

struct descriptor {
    int fd;
    uint64_t id;
};

/* Zero if `fd` is no perf event. */
static inline uint64_t descriptor_event_id(int fd)
{
    uint64_t id = 0;
    return syscall(SYS_ioctl, fd, PERF_EVENT_IOC_ID, &id) == 0 ? id : 0;
}

static inline bool descriptor_is_ours(const struct descriptor *descriptor)
{
    return descriptor->id && descriptor_event_id(descriptor->fd) == descriptor->id;
}

/* Takes the result of a call that opens a descriptor, and returns its new number or a negative errno. The program's own
 * files get the numbers that they would get alone, and at least three quarters of its limit. */
static inline int descriptor_move_out_of_the_way(long fd)
{
    if (fd < 0)
        return -errno;
    struct rlimit limit = {0};
    syscall(SYS_getrlimit, RLIMIT_NOFILE, &limit);
    rlim_t first = limit.rlim_cur / 4 * 3;
    long moved =
        syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC, first < HIGHEST_FIRST_DESCRIPTOR ? first : HIGHEST_FIRST_DESCRIPTOR);
    int result = moved < 0 ? -errno : (int)moved;
    syscall(SYS_close, fd);
    return result;
}

#endif
