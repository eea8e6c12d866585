/* Preloaded, answers a request for a hardware counter with a software one. PAPI asks for one before it lets a set be
 * inherited or multiplexed, and so refuses both on a machine that has none. */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

long syscall(long number, ...)
{
    long word[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        word[i] = va_arg(arguments, long); /* NOLINT(clang-analyzer-valist.Uninitialized): it is started above */
    va_end(arguments);
    struct perf_event_attr *attributes = (struct perf_event_attr *)word[0];
    if (number == SYS_perf_event_open && attributes->type == PERF_TYPE_HARDWARE)
        attributes->type = PERF_TYPE_SOFTWARE;
    __typeof__(syscall) *next = dlsym(RTLD_NEXT, "syscall");
    return next(number, word[0], word[1], word[2], word[3], word[4], word[5]);
}
