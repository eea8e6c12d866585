/* usage: paths THREADS ROUNDS
 * In each round, each thread takes 100 call paths, through 100 different functions. While all are still alive, prints
 * the bytes of memory that the process holds, and then the time at which main returns. */
#include "scripts/bench/programs/timing.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* clang-format off */
#define EACH_INNER(X, outer) X(outer, 1) X(outer, 2) X(outer, 3) X(outer, 4) X(outer, 5) X(outer, 6) X(outer, 7) \
                             X(outer, 8) X(outer, 9)
#define EACH_OUTER(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9)
/* clang-format on */

#define CALL_INNER(outer, inner) value = path_##outer##_##inner(value);
#define INNER(outer, inner) \
    unsigned path_##outer##_##inner(unsigned value); \
    OPAQUE unsigned path_##outer##_##inner(unsigned value) \
    { \
        return value * 100003 + 7001; \
    }

#define CALL_OUTER(outer) value = path_##outer(value);
#define OUTER(outer) \
    EACH_INNER(INNER, outer) \
    unsigned path_##outer(unsigned value); \
    OPAQUE unsigned path_##outer(unsigned value) \
    { \
        EACH_INNER(CALL_INNER, outer) \
        return value + 1; \
    }

EACH_OUTER(OUTER)

static long rounds;
static pthread_barrier_t all_done;

static void *work(void *unused)
{
    unsigned value = 0;
    for (long round = 0; round < rounds; round++) {
        EACH_OUTER(CALL_OUTER)
    }
    pthread_barrier_wait(&all_done);
    return unused;
}

static void *work_and_stay(void *unused)
{
    work(unused);
    pthread_barrier_wait(&all_done);
    return unused;
}

/* Unlike the peak that getrusage gives, this is counted page by page. */
static long resident_bytes(void)
{
    char line[256];
    long kibibytes = 0;
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    while (file && !kibibytes && fgets(line, sizeof line, file))
        kibibytes = line[0] == 'R' ? strtol(line + sizeof "Rss", NULL, 10) : 0;
    return kibibytes * 1024;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long threads = strtol(argv[1], NULL, 10);
    rounds = strtol(argv[2], NULL, 10);
    pthread_barrier_init(&all_done, NULL, (unsigned)threads);
    pthread_t thread;
    for (long started = 1; started < threads; started++) {
        if (pthread_create(&thread, NULL, work_and_stay, NULL) != 0)
            return 1;
    }
    work(NULL);
    long bytes = resident_bytes();
    printf("%ld %.0f\n", bytes, now_ns());
    return 0;
}
