/* usage: known_lengths SEED ROUNDS
 * Each function spins for lengths of its own kind, and times itself. Prints each one's name and nanoseconds in all,
 * with what a call takes outside its own two clock reads. That is measured on a twin that is not wrapped. */
#include "cpu.h"
#include "scripts/bench/programs/timing.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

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

#define FUNCTION(name, length) SPINNER(known_##name, name, length)
#define SPINNER(function, name, length) \
    static uint64_t name##_ticks; \
    void function(long random, long round); \
    OPAQUE void function(long random, long round) \
    { \
        (void)random, (void)round; \
        uint64_t start = cpu_counter(), elapsed; \
        while ((elapsed = cpu_counter() - start) < (uint64_t)(length)) \
            continue; \
        name##_ticks += elapsed; \
    }
#define CALL(name, length) known_##name(random(), round);
#define PRINT(name, length) printf("known_" #name " %.0f\n", (double)(name##_ticks + edge_ticks) * tick_ns);

EACH_KIND(FUNCTION)
SPINNER(twin, twin, random % 1000)

static uint64_t edges_of_all_rounds(void)
{
    uint64_t start = cpu_counter();
    for (long round = 0; round < rounds; round++)
        twin((long)((uint64_t)round * 2654435761 >> 7), round);
    return cpu_counter() - start - twin_ticks;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    srandom((unsigned)strtol(argv[1], NULL, 10));
    rounds = strtol(argv[2], NULL, 10);
    double start_ns = now_ns();
    uint64_t start_ticks = cpu_counter();
    for (long round = 0; round < rounds; round++) {
        EACH_KIND(CALL)
    }
    double tick_ns = (now_ns() - start_ns) / (double)(cpu_counter() - start_ticks);
    uint64_t edge_ticks = edges_of_all_rounds();
    EACH_KIND(PRINT)
    return 0;
}
