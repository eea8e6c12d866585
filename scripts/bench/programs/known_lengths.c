/* usage: known_lengths SEED ROUNDS
 * Each function spins for lengths of its own kind, and times itself. Prints each one's name and nanoseconds in all. */
#include "scripts/bench/programs/timing.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <x86intrin.h>

/* The name, and the length of a call in ticks, from a random number and the number of the round. */
#define EACH_KIND(X) \
    X(constant, 300) \
    X(uniform, random % 1000) \
    X(two_lengths, random % 2 ? 100 : 900) \
    X(geometric, 200 * __builtin_ctzl(random | 1 << 20)) \
    X(seldom_long, random % 20 ? 100 : 4000) \
    X(alternating, round % 2 ? 100 : 900) \
    X(every_64th_long, round % 64 ? 200 : 5000) \
    X(growing, 1000 * round / rounds)

static long rounds;

#define FUNCTION(name, length) \
    static uint64_t name##_ticks; \
    void known_##name(long random, long round); \
    OPAQUE void known_##name(long random, long round) \
    { \
        (void)random, (void)round; \
        uint64_t start = __rdtsc(), elapsed; \
        while ((elapsed = __rdtsc() - start) < (uint64_t)(length)) \
            continue; \
        name##_ticks += elapsed; \
    }
#define CALL(name, length) known_##name(random(), round);
#define PRINT(name, length) printf("known_" #name " %.0f\n", (double)name##_ticks *tick_ns);

EACH_KIND(FUNCTION)

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    srandom((unsigned)strtol(argv[1], NULL, 10));
    rounds = strtol(argv[2], NULL, 10);
    double start_ns = now_ns();
    uint64_t start_ticks = __rdtsc();
    for (long round = 0; round < rounds; round++) {
        EACH_KIND(CALL)
    }
    double tick_ns = (now_ns() - start_ns) / (double)(__rdtsc() - start_ticks);
    EACH_KIND(PRINT)
    return 0;
}
