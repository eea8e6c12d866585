/* usage: openmp SCENE [ROUNDS]
 * Threads sleep instead of computing, so that their times do not depend on how many processors are free. */
#include "libprof.h"

#include <omp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SCENE __attribute__((noinline)) static void

enum { THREADS = 3, UNIT_US = 10000, ITEMS = 60 };

static long total;

long leaf(long value);

__attribute__((noinline)) long leaf(long value)
{
    __asm__ volatile("" : "+r"(value));
    return __atomic_add_fetch(&total, value, __ATOMIC_RELAXED);
}

SCENE plain(void)
{
    long weight = total >= 0 ? 7 : 0;
#pragma omp parallel num_threads(THREADS)
    leaf(weight * omp_get_thread_num());
}

SCENE loops(void)
{
    long sum = 0;
#pragma omp parallel for schedule(static) reduction(+ : sum) num_threads(THREADS)
    for (int i = 0; i < ITEMS; i++)
        sum += i + 0 * leaf(i);
#pragma omp parallel for schedule(dynamic, 7) num_threads(THREADS)
    for (long i = 5; i < 5 + 3 * ITEMS; i += 3)
        leaf(i);
#pragma omp parallel for schedule(monotonic : guided, 2) num_threads(THREADS)
    for (int i = 0; i < ITEMS; i++)
        leaf(i);
#pragma omp parallel for schedule(runtime) num_threads(THREADS)
    for (int i = 0; i < ITEMS; i++)
        leaf(i);
#pragma omp parallel sections num_threads(THREADS)
    {
#pragma omp section
        leaf(1);
#pragma omp section
        leaf(2);
    }
    total += sum;
}

SCENE task_reduction(void)
{
    long sum = 0;
#pragma omp parallel reduction(task, + : sum) num_threads(THREADS)
    {
#pragma omp task in_reduction(+ : sum)
        sum += 5 + 0 * leaf(1);
    }
    total += sum;
}

#define FOR_10(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7) X(n##8) X(n##9)
#define FOR_30(X, n) FOR_10(X, n##0) FOR_10(X, n##1) FOR_10(X, n##2)
#define FOR_90(X, n) FOR_30(X, n##0) FOR_30(X, n##1) FOR_30(X, n##2)
#define FOR_270(X, n) FOR_90(X, n##0) FOR_90(X, n##1) FOR_90(X, n##2)
#define DECLARE(n) volatile long v##n = n;
#define MIX(n) mixed = mixed * 3 % 1000003 + v##n;
#define DEFINE_SHARING(count) \
    SCENE sharing_##count(void) \
    { \
        FOR_##count(DECLARE, 1) _Pragma("omp parallel num_threads(THREADS)") \
        { \
            long mixed = 0; \
            FOR_##count(MIX, 1) leaf(mixed); \
        } \
    }

DEFINE_SHARING(10)
DEFINE_SHARING(90)
DEFINE_SHARING(270)

SCENE nested(void)
{
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
    plain();
}

/* The tasks run as the region ends, when the threads have left its body. */
SCENE tasks(void)
{
#pragma omp parallel num_threads(THREADS)
#pragma omp single nowait
    for (int i = 0; i < 4 * THREADS; i++) {
#pragma omp task
        {
            usleep(UNIT_US);
            leaf(i);
        }
    }
}

SCENE task_loop(void)
{
#pragma omp parallel num_threads(THREADS)
#pragma omp single
#pragma omp taskloop num_tasks(6)
    for (int i = 0; i < ITEMS; i++)
        leaf(i);
}

SCENE untied_task(void)
{
#pragma omp parallel num_threads(THREADS)
#pragma omp single
#pragma omp task untied
    leaf(1);
}

#define ONE_TASK(n) _Pragma("omp task") leaf(n);

SCENE many_tasks(void){FOR_270(ONE_TASK, 1)}

SCENE uneven(void)
{
#pragma omp parallel num_threads(THREADS)
    usleep(omp_get_thread_num() == 1 ? 4 * UNIT_US : UNIT_US);
}

/* Each thread is in the body for the same time. */
SCENE uneven_before_barrier(void)
{
#pragma omp parallel num_threads(THREADS)
    {
#pragma omp for schedule(static)
        for (int i = 0; i < THREADS; i++)
            usleep(i == 1 ? 4 * UNIT_US : UNIT_US);
        leaf(1);
    }
}

SCENE paused(void)
{
    plain();
    libprof_pause();
    plain();
    libprof_resume();
}

/* libgomp's threads do not outlast a fork, so the child's team is of one. */
SCENE forking(void)
{
#pragma omp parallel num_threads(1)
    {
        pid_t child = fork();
        leaf(1);
        if (child == 0)
            exit(0);
        waitpid(child, NULL, 0);
    }
}

/* Until its input ends. It aborts if a region or a task has not done its work. */
SCENE serving(void)
{
    puts("ready");
    fflush(stdout);
    while (poll(&(struct pollfd){.events = POLLIN}, 1, 0) <= 0) {
        total = 0;
        plain();
        task_loop();
        if (total != 7 * THREADS * (THREADS - 1) / 2 + ITEMS * (ITEMS - 1) / 2)
            abort();
    }
}

int main(int argc, char **argv)
{
#define NAMED(scene) {#scene, scene},
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {NAMED(plain) NAMED(loops) NAMED(task_reduction) NAMED(sharing_10) NAMED(sharing_90) NAMED(sharing_270)
                      NAMED(nested) NAMED(tasks) NAMED(task_loop) NAMED(many_tasks) NAMED(uneven)
                          NAMED(uneven_before_barrier) NAMED(paused) NAMED(forking) NAMED(serving) NAMED(untied_task)};
    size_t chosen = 0;
    while (strcmp(scenes[chosen].name, argv[1]) != 0)
        chosen++;
    for (int round = 0; round < (argc > 2 ? atoi(argv[2]) : 1); round++) {
        libprof_begin("step");
        scenes[chosen].run();
        libprof_end();
    }
    printf("%ld\n", total);
    return 0;
}
