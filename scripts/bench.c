/* Prints the nanoseconds that each kind of call takes, a line for each round. scripts/bench.py reads them. */
#include "libprof.h"

#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <x86intrin.h>

enum { ROUNDS = 31 };

#define OPAQUE __attribute__((noinline, weak, aligned(64)))

long plain(long value);
long wrapped(long value);

OPAQUE long plain(long value)
{
    return value * 100003 + 7001;
}

OPAQUE long wrapped(long value)
{
    return value * 100003 + 7001;
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

#define PRINT_COST(calls, statement) \
    do { \
        double start = now_ns(); \
        for (long i = 0; i < (calls); i++) { \
            statement; \
            __asm__ volatile("" ::: "memory"); \
        } \
        printf("%.3f ", (now_ns() - start) / (double)(calls)); \
    } while (0)

int main(int argc, char **argv)
{
    long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    for (int round = 0; round < ROUNDS; round++) {
        PRINT_COST(calls, __asm__ volatile("" ::"r"(__rdtsc()), "r"(__rdtsc())));
        PRINT_COST(calls, plain(i));
        PRINT_COST(calls, wrapped(i));
        PRINT_COST(calls, (nvtxRangePushA("step"), plain(i), nvtxRangePop()));
        PRINT_COST(calls, (libprof_begin("step"), plain(i), libprof_end()));
        putchar('\n');
    }
    return 0;
}
