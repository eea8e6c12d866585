// what: SVE's vectors and predicates survive as arguments and results, though any system call would clear them.
// build: gcc -O2 $SRC/vec_scalable.c -o vec_scalable -march=armv8.2-a+sve
// functions: t_*
// expect: t_add=20
// exit: 0
#include "../check.h"
#include <arm_sve.h>

TARGET svint64_t t_add(svbool_t chosen, svint64_t a, svint64_t b) { return svadd_m(chosen, a, b); }

int main(void)
{
    for (long n = 0; n < 20; n++) {
        int64_t sums[32];
        long lanes = (long)svcntd();
        svst1(svptrue_b64(), sums, t_add(svwhilelt_b64(1L, lanes), svindex_s64(n, 1), svindex_s64(100, 100)));
        for (long i = 0; i < lanes; i++)
            CHECK(sums[i] == n + i + (i < lanes - 1 ? 100 + 100 * i : 0));
    }
    return ok();
}
