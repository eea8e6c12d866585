/* In assembly, so that the peaks do not depend on the compiler or its flags. */
#include "cli/commands/calibrate/kernels.h"

/* Enough independent sums to cover a latency of four cycles in each of six units. */
#define CHAINS "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23"
#define FOR_EACH(list, instruction) ".irp i," list "\n" instruction "\n.endr\n"
#define CLOBBERS \
    "cc", "memory", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14", \
        "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25"

enum { CHAIN_COUNT = 24, ROUNDS = 20000, STREAMS = 4 };

/* Not zeros, which draw so little power that the clock runs faster than for real work. The sums stay far from overflow
 * and from denormals. */
static const _Alignas(16) double doubles[2] = {1.0000001234567, 0.9999998765433};
static const _Alignas(16) float floats[4] = {1.0000123F, 0.9999877F, 1.0000456F, 0.9999543F};

#define LOAD_CHAINS FOR_EACH(CHAINS ",24,25", "ldr q\\i, [%1]")
#define MULTIPLY_AND_ADD(shape) FOR_EACH(CHAINS, "fmla v\\i\\()." shape ", v24." shape ", v25." shape)
#define FUSED(name, values, shape, lanes) \
    static double name(char *memory, size_t size) \
    { \
        (void)memory, (void)size; \
        long rounds = ROUNDS; \
        __asm__ volatile(LOAD_CHAINS ".p2align 6\n1:\n" MULTIPLY_AND_ADD(shape) "subs %0, %0, #1\nb.ne 1b\n" \
                         : "+r"(rounds) \
                         : "r"(values) \
                         : CLOBBERS); \
        return (double)ROUNDS * 2 * CHAIN_COUNT * (lanes); \
    }

FUSED(neon_f64, doubles, "2d", 2)
FUSED(neon_f32, floats, "4s", 4)

/* Several streams at once keep more requests in flight than one does. */
#define PASS(name, access, transfers) \
    static double name(char *memory, size_t size) \
    { \
        size_t left = size / STREAMS; \
        char *second = memory + left, *third = second + left, *fourth = third + left; \
        __asm__ volatile("1:\n" FOR_EACH("%0,%1,%2,%3", access) "subs %4, %4, #32\nb.ne 1b\n" \
                         : "+&r"(memory), "+&r"(second), "+&r"(third), "+&r"(fourth), "+&r"(left) \
                         : \
                         : CLOBBERS); \
        return (double)size * (transfers); \
    }

PASS(read_pairs, "ldp q0, q1, [\\i], #32", 1)
PASS(update_pairs, "ldp q0, q1, [\\i]\nstp q0, q1, [\\i], #32", 2)

const struct kernels *kernels_widest(void)
{
    static const struct kernels neon = {"NEON", neon_f64, neon_f32, read_pairs, update_pairs};
    return &neon;
}
