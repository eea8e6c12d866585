/* Defines functions of libc's names, as a unit test does, and prints how often they were called. */
#include "support.h"

static long calls;

int clock_gettime(clockid_t clock, struct timespec *now)
{
    (void)clock;
    *now = (struct timespec){.tv_sec = ++calls};
    return 0;
}

long syscall(long number, ...)
{
    (void)number;
    calls++;
    return -1;
}

ssize_t read(int fd, void *data, size_t size)
{
    (void)fd, (void)data, (void)size;
    calls++;
    return -1;
}

OPAQUE void t_nap(void)
{
    CHECK(!usleep(100000));
}

int main(void)
{
    t_nap();
    printf("%ld\n", calls);
    return 0;
}
