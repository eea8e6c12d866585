// what: Results in st0 and st0:st1 keep all 64 mantissa bits and the x87 stack stays balanced.
// build: gcc -O2 $SRC/long_double.c -o long_double
// functions: t_*
// expect: t_add=20000 t_pair=20000
// exit: 0
#include "check.h"
#include <complex.h>

TARGET long double t_add(long double a, long double b) { return a + b; }
TARGET long double complex t_pair(long double a, long double b) { return __builtin_complex(a + b, a - b); }

int main(void)
{
    const long double big = 0x1p63L; // big + n does not fit a double
    for (long n = 0; n < 20000; n++) {
        CHECK(t_add(big, n) - big == n);
        long double complex z = t_pair(big, n);
        CHECK(creall(z) - big == n && big - cimagl(z) == n);
    }
    return ok();
}
