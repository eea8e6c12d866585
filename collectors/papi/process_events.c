/* The kernel has no counter for a process. Each thread that exists gets a group, which the threads that it starts
 * inherit, and a reading is the sum of those groups. At start-up there is usually one. */
#include "collectors/papi/process_events.h"

#include "collectors/papi/perf_events.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 1024, ATTEMPTS = 4 };

static const struct libprof_services *services;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct perf_group *groups;
static size_t group_count;
static uint64_t generation;
static int lasting_error;

long process_events_list_threads(int *threads, size_t capacity)
{
    _Alignas(struct dirent64) char entries[4096];
    long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC), size;
    size_t count = 0;
    if (fd < 0)
        return -errno;
    while ((size = syscall(SYS_getdents64, fd, entries, sizeof entries)) > 0) {
        for (const char *next = entries; next < entries + size; next += ((const struct dirent64 *)next)->d_reclen) {
            int thread = (int)strtol(next + offsetof(struct dirent64, d_name), NULL, 10);
            if (thread > 0 && count++ < capacity)
                threads[count - 1] = thread;
        }
    }
    syscall(SYS_close, fd);
    return (long)count;
}

static void close_groups(void)
{
    for (size_t i = 0; i < group_count; i++)
        perf_events_close(&groups[i]);
    services->release(groups);
    groups = NULL;
    group_count = 0;
}

/* A thread that starts meanwhile may or may not have inherited a group, so then the result is -EAGAIN. */
static int open_groups(void)
{
    int threads[MAX_THREADS] = {0}, again[MAX_THREADS];
    long count = process_events_list_threads(threads, MAX_THREADS);
    if (count <= 0 || count > MAX_THREADS)
        return count < 0 ? (int)count : -EMFILE;
    if (!(groups = services->allocate((size_t)count * sizeof *groups)))
        return -ENOMEM;
    for (long i = 0; i < count; i++) {
        int error = perf_events_open(&groups[group_count], threads[i]);
        if (error && error != -ESRCH)
            return error;
        group_count += !error;
    }
    bool is_unchanged = process_events_list_threads(again, MAX_THREADS) == count &&
                        memcmp(threads, again, (size_t)count * sizeof *threads) == 0;
    return is_unchanged && group_count ? 0 : -EAGAIN;
}

static int reopen(void)
{
    int error = -EAGAIN;
    for (int attempt = 0; attempt < ATTEMPTS && error == -EAGAIN; attempt++) {
        close_groups();
        error = open_groups();
    }
    generation++;
    if (error)
        close_groups();
    if (error && error != -EAGAIN) {
        lasting_error = error;
        services->warn("perf:: events cannot be counted for the whole process (errno %d); it may have too many threads "
                       "for its limit on open files",
                       -error);
    }
    return error;
}

static int read_sum(uint64_t *values)
{
    memset(values, 0, perf_events_count() * sizeof *values);
    for (size_t i = 0; i < group_count; i++) {
        if (perf_events_read(&groups[i], values) != 0)
            return -EBUSY;
    }
    perf_events_mark(values, generation);
    return group_count ? 0 : -EBUSY;
}

void process_events_init(const struct libprof_services *given)
{
    services = given;
    if (perf_events_count())
        reopen();
}

int process_events_start(uint64_t *values)
{
    if (perf_events_count() == 0)
        return 0;
    pthread_mutex_lock(&lock);
    int error = lasting_error ?: read_sum(values) == 0 ? 0 : reopen() ?: read_sum(values);
    pthread_mutex_unlock(&lock);
    return error;
}

int process_events_stop(uint64_t *values)
{
    uint64_t now[MAX_EVENTS];
    if (perf_events_count() == 0)
        return 0;
    pthread_mutex_lock(&lock);
    int error = read_sum(now);
    pthread_mutex_unlock(&lock);
    return error ?: perf_events_subtract(values, now);
}

/* If another thread was replacing the groups at the fork, they are left alone; they close at exec. */
void process_events_after_fork(void)
{
    if (groups && pthread_mutex_trylock(&lock) == 0)
        close_groups();
    groups = NULL;
    group_count = 0;
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
