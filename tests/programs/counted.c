/* Calls whose counters are known beforehand. */
#include "support.h"

#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { WORK_NS = 5000000, TURN_NS = 8000 };

static long cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void use_cpu(long ns)
{
    for (long start = cpu_ns(); cpu_ns() - start < ns;)
        continue;
}

static void touch_pages(long count)
{
    char *pages = mmap(NULL, count * getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    madvise(pages, count * getpagesize(), MADV_NOHUGEPAGE);
    for (long i = 0; i < count; i++)
        pages[i * getpagesize()] = 1;
}

TARGET void t_touch(long count)
{
    touch_pages(count);
}

TARGET void t_work(long ns)
{
    use_cpu(ns);
}

TARGET void t_sleep(long ns)
{
    nanosleep(&(struct timespec){.tv_nsec = ns}, NULL);
}

TARGET long t_tiny(long number)
{
    return mix(number);
}

static void work_and_wait(long pages)
{
    t_touch(pages);
    for (int i = 0; i < 100; i++)
        t_work(100000);
    for (int i = 0; i < 4; i++)
        t_sleep(10000000);
    for (int i = 0; i < 2000; i++)
        t_tiny(i);
}

static atomic_bool is_others_turn;

TARGET void t_give_way(void)
{
    for (is_others_turn = true; is_others_turn;)
        sched_yield();
}

static void *take_turns(void *unused)
{
    for (;; sched_yield()) {
        if (is_others_turn) {
            spin_ns(TURN_NS);
            is_others_turn = false;
        }
    }
    return unused;
}

/* Each call loses its processor for only a few microseconds. Prints the CPU time of the whole loop. */
static void give_way(long count)
{
    cpu_set_t one;
    pthread_t other;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(!sched_setaffinity(0, sizeof one, &one) && !pthread_create(&other, NULL, take_turns, NULL));
    t_give_way();
    long start = cpu_ns();
    for (long i = 1; i < count; i++)
        t_give_way();
    fprintf(stderr, "%ld\n", cpu_ns() - start);
}

static pthread_barrier_t begin, end;
static long pages_each;

static void *work_once(void *unused)
{
    touch_pages(pages_each);
    use_cpu(WORK_NS);
    return unused;
}

static void *serve(void *unused)
{
    for (;;) {
        pthread_barrier_wait(&begin);
        work_once(unused);
        pthread_barrier_wait(&end);
    }
}

static void start_pool(long pages)
{
    pages_each = pages;
    pthread_barrier_init(&begin, NULL, 3);
    pthread_barrier_init(&end, NULL, 3);
    for (int i = 0; i < 2; i++)
        CHECK(!pthread_create(&(pthread_t){0}, NULL, serve, NULL));
}

/* Two workers that were waiting, and a third that starts and ends inside the call. */
TARGET void t_parallel(void)
{
    pthread_barrier_wait(&begin);
    on_new_thread(work_once, NULL);
    pthread_barrier_wait(&end);
}

static void pool(long pages)
{
    start_pool(pages);
    t_parallel();
}

static void pool_in_child(long pages)
{
    int status;
    t_tiny(0);
    if (fork() == 0)
        exit((pool(pages), 0));
    CHECK(wait(&status) > 0 && status == 0);
}

static void *come_and_go(void *unused)
{
    return unused;
}

static void *start_threads(void *count)
{
    for (long i = 0; i < (long)count; i++)
        on_new_thread(come_and_go, NULL);
    __atomic_store_n(&pages_each, 1, __ATOMIC_RELAXED);
    return NULL;
}

static void churn_beside(long count)
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, start_threads, (void *)count));
    while (!__atomic_load_n(&pages_each, __ATOMIC_RELAXED))
        t_tiny(0);
    CHECK(!pthread_join(thread, NULL));
}

TARGET void t_leave(void)
{
    use_cpu(WORK_NS);
    exit(ok());
}

static void leave_inside(long unused)
{
    (void)unused;
    t_leave();
}

MAIN(JOB(work_and_wait), JOB(give_way), JOB(pool), JOB(pool_in_child), JOB(churn_beside), JOB(leave_inside))
