/* Descriptors of perf events. The program may close one and reuse its number, and a read would then consume the
 * program's own file; so each is checked against the kernel's id for the event before use. Async-safe. */
#ifndef LIBPROF_DESCRIPTORS_H
#define LIBPROF_DESCRIPTORS_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_EVENTS = 32 };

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

#endif
