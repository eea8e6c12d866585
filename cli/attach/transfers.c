#include "cli/attach/transfers.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>

/* Older headers lack these. */
enum { IO_URING_ENTER = 426, EPOLL_PWAIT2 = 441 };
enum { DESCRIPTOR, DATA, SIZE };

bool transfers_can_repeat(long number)
{
    static const long numbers[] = {
#ifdef SYS_epoll_wait
        SYS_epoll_wait,
#endif
        SYS_epoll_pwait, EPOLL_PWAIT2, SYS_rt_sigtimedwait, SYS_semop,    SYS_semtimedop, SYS_io_getevents,
        IO_URING_ENTER,  SYS_read,     SYS_readv,           SYS_recvfrom, SYS_recvmsg,    SYS_recvmmsg,
        SYS_write,       SYS_writev,   SYS_sendto,          SYS_sendmsg,  SYS_sendmmsg,   SYS_accept,
        SYS_accept4,     SYS_connect,  SYS_sendfile,        SYS_splice};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (numbers[i] == number)
            return true;
    }
    return false;
}

static uint64_t flags_of(struct system_call call)
{
    if (call.number == SYS_sendto || call.number == SYS_recvfrom)
        return call.arguments[3];
    return call.number == SYS_sendmsg || call.number == SYS_recvmsg ? call.arguments[2] : 0;
}

/* Whether it returns only once all its data is moved, unless a signal comes. */
static bool moves_all(const struct subject *subject, struct system_call call)
{
    bool sends = call.number == SYS_write || call.number == SYS_writev || call.number == SYS_sendto ||
                 call.number == SYS_sendmsg;
    bool receives = (flags_of(call) & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL;
    if (!(sends || receives) || flags_of(call) & MSG_DONTWAIT)
        return false;
    char name[48], text[256];
    struct stat status;
    snprintf(name, sizeof name, "fd/%d", (int)call.arguments[DESCRIPTOR]);
    if (fstatat(subject->folder, name, &status, 0) != 0 || S_ISREG(status.st_mode))
        return false;
    if (S_ISFIFO(status.st_mode) && call.number == SYS_write && call.arguments[SIZE] <= PIPE_BUF)
        return false;
    snprintf(name, sizeof name, "fdinfo/%d", (int)call.arguments[DESCRIPTOR]);
    subject_read_text(subject, name, text, sizeof text);
    return !(subject_field(text, "flags:", 8) & O_NONBLOCK);
}

bool transfers_may_be_partial(const struct subject *subject, struct system_call call)
{
    return call.number == SYS_sendfile || moves_all(subject, call);
}

/* Writes what is left of a list of buffers below `*top`, which it lowers. Returns how many there are. */
static size_t write_rest_of_list(const struct subject *subject, uint64_t list, uint64_t count, size_t done,
                                 uint64_t *top)
{
    struct iovec parts[IOV_MAX];
    if (count > IOV_MAX || !subject_read(subject, list, parts, count * sizeof *parts))
        return 0;
    size_t first = 0;
    for (; first < count && parts[first].iov_len <= done; first++)
        done -= parts[first].iov_len;
    if (first == count)
        return 0;
    parts[first] = (struct iovec){(char *)parts[first].iov_base + done, parts[first].iov_len - done};
    size_t size = (count - first) * sizeof *parts;
    *top = (*top - size) & -16ULL;
    return subject_write(subject, *top, parts + first, size) ? count - first : 0;
}

static bool prepare_message(const struct subject *subject, struct system_call call, size_t done, uint64_t top,
                            struct thread_state *rest)
{
    struct msghdr message;
    if (!subject_read(subject, call.arguments[DATA], &message, sizeof message))
        return false;
    size_t count = write_rest_of_list(subject, (uintptr_t)message.msg_iov, message.msg_iovlen, done, &top);
    /* The address and the ancillary data went with the first part. */
    message = (struct msghdr){.msg_iov = (struct iovec *)top, .msg_iovlen = count};
    top -= sizeof message;
    thread_state_set_argument(rest, DATA, top);
    return count && subject_write(subject, top, &message, sizeof message);
}

static bool is_stream(const struct subject *subject, struct system_call call)
{
    /* A datagram that is shorter than its buffer is whole, and the kind of a socket cannot be asked from outside. */
    char name[48], protocol[32] = "";
    snprintf(name, sizeof name, "/proc/%d/fd/%d", subject->pid, (int)call.arguments[DESCRIPTOR]);
    getxattr(name, "system.sockprotoname", protocol, sizeof protocol - 1);
    return strncmp(protocol, "TCP", strlen("TCP")) == 0 || strcmp(protocol, "UNIX-STREAM") == 0;
}

bool transfers_prepare_rest(const struct subject *subject, const struct thread_state *cut, struct thread_state *rest)
{
    struct system_call call = thread_state_system_call(cut);
    long done = thread_state_result(cut);
    bool is_flat = call.number == SYS_write || call.number == SYS_sendto || call.number == SYS_recvfrom;
    if (done <= 0 || (is_flat && (uint64_t)done >= call.arguments[SIZE]) || !moves_all(subject, call) ||
        ((call.number == SYS_recvfrom || call.number == SYS_recvmsg) && !is_stream(subject, call)))
        return false;
    *rest = *cut;
    thread_state_set_result(rest, RESTART_UNLESS_HANDLED);
    uint64_t top = thread_state_sp(cut) - THREAD_STATE_RED_ZONE;
    if (is_flat) {
        thread_state_set_argument(rest, DATA, call.arguments[DATA] + (uint64_t)done);
        thread_state_set_argument(rest, SIZE, call.arguments[SIZE] - (uint64_t)done);
        return true;
    }
    if (call.number != SYS_writev)
        return prepare_message(subject, call, (size_t)done, top, rest);
    size_t count = write_rest_of_list(subject, call.arguments[DATA], call.arguments[SIZE], (size_t)done, &top);
    thread_state_set_argument(rest, DATA, top);
    thread_state_set_argument(rest, SIZE, count);
    return count > 0;
}
