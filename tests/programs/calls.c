#include "support.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

TARGET long t_leaf(long n)
{
    return mix(n);
}
TARGET long t_pair(long n)
{
    return t_leaf(n) + t_leaf(n + 1);
}
extern long alias_of_leaf(long n) __attribute__((alias("t_leaf")));

TARGET long t_deep(long n)
{
    long result = n > 1 ? t_deep(n - 1) : 0;
    KEEP(result);
    return result + 1;
}

long t_right(long depth);
TARGET long t_left(long depth)
{
    long below = depth ? t_left(depth - 1) + t_right(depth - 1) : 0;
    KEEP(below);
    return below + 1;
}
TARGET long t_right(long depth)
{
    long below = depth ? t_left(depth - 1) + t_right(depth - 1) : 0;
    KEEP(below);
    return below + 1;
}

long t_pong(long n);
TARGET long t_ping(long n)
{
    return n ? t_pong(n - 1) : 0;
}
TARGET long t_pong(long n)
{
    return n ? t_ping(n - 1) : 0;
}

TARGET void t_touch(char *pages, long count)
{
    for (long i = 0; i < count; i++)
        pages[i * getpagesize()] = 1;
}

static void repeat(long count)
{
    for (long i = 0; i < count; i++)
        CHECK(t_pair(i) == mix(i) + mix(i + 1));
}

static void *descend(void *depth)
{
    return t_deep((long)depth) == (long)depth ? NULL : (abort(), NULL);
}

static void deep(long depth)
{
    pthread_t thread;
    pthread_attr_t attributes;
    CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, 1 << 27));
    CHECK(!pthread_create(&thread, &attributes, descend, (void *)depth) && !pthread_join(thread, NULL));
}

static void paths(long depth)
{
    CHECK(t_left(depth) == (2L << depth) - 1);
}
static void tail(long count)
{
    CHECK(t_ping(count - 1) == 0);
}

static void churn(long count)
{
    for (long i = 0; i < count; i++)
        on_new_thread(descend, (void *)2);
}

static pthread_barrier_t all_started;

static void *call_and_wait(void *unused)
{
    CHECK(t_leaf(1) == mix(1));
    pthread_barrier_wait(&all_started);
    return unused;
}

static void crowd(long count)
{
    pthread_t *threads = calloc((size_t)count, sizeof *threads);
    pthread_attr_t attributes;
    CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, 1 << 16));
    CHECK(!pthread_attr_setguardsize(&attributes, 0) && !pthread_barrier_init(&all_started, NULL, (unsigned)count));
    for (long i = 0; i < count; i++) {
        if (pthread_create(&threads[i], &attributes, call_and_wait, NULL))
            _exit(77);
    }
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

static void touch(long count)
{
    char *pages = mmap(NULL, (size_t)count * getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, (size_t)count * getpagesize(), MADV_NOHUGEPAGE);
    t_touch(pages, count);
}

static void *touch_on_thread(void *count)
{
    return touch((long)count), NULL;
}

/* Counts of 1, 2, 3 and 4 times `count`: on this thread, on another, in a child, and here again. */
static void touch_everywhere(long count)
{
    int status;
    touch(count);
    on_new_thread(touch_on_thread, (void *)(2 * count));
    if (fork() == 0)
        exit((touch(3 * count), 0));
    CHECK(wait(&status) > 0 && status == 0);
    touch(4 * count);
}

/* Every descriptor that was open becomes a file of the program's, from which nobody else may read. */
static void replace_descriptors(long count)
{
    touch(count);
    int own = open("/proc/self/exe", O_RDONLY);
    for (int fd = 3; fd < 9000; fd++)
        CHECK(fd == own || fcntl(fd, F_GETFD) < 0 || dup2(own, fd) == fd);
    touch(count);
    CHECK(lseek(own, 0, SEEK_CUR) == 0);
}

static void remove_folder(long depth)
{
    repeat(10);
    CHECK(system("unset LD_PRELOAD; rm -r reports0") == 0);
    paths(depth);
}

static void reuse_stderr(long count)
{
    CHECK(!close(STDERR_FILENO) && open("data", O_WRONLY | O_CREAT, 0600) == STDERR_FILENO);
    repeat(count);
}

MAIN(JOB(repeat), JOB(deep), JOB(paths), JOB(tail), JOB(churn), JOB(crowd), JOB(touch), JOB(touch_everywhere),
     JOB(replace_descriptors), JOB(remove_folder), JOB(reuse_stderr))
