// what: The rounding mode, sticky flags and unmasked traps survive hooks, on first calls too.
// build: gcc -O2 $SRC/float_state.c -o float_state -lm
// functions: t_*
// expect: t_plain=20 t_raises=20
// exit: 0
#include "check.h"
#include <fenv.h>

TARGET long t_plain(long n) { return mix(n); }
TARGET long t_raises(long n) { return feraiseexcept(FE_DIVBYZERO) + mix(n); }

int main(void)
{
    CHECK(!fesetround(FE_UPWARD));
    // Most Arm processors cannot trap.
    int traps = feenableexcept(FE_INEXACT | FE_INVALID) >= 0 ? FE_INEXACT | FE_INVALID : 0;
    for (long n = 0; n < 20; n++) {
        CHECK(!feclearexcept(FE_ALL_EXCEPT) && t_plain(n) == mix(n) && !fetestexcept(FE_ALL_EXCEPT));
        CHECK(t_raises(n) == mix(n) && fetestexcept(FE_ALL_EXCEPT) == FE_DIVBYZERO && fegetround() == FE_UPWARD);
    }
    CHECK(fegetexcept() == traps);
    return ok();
}
