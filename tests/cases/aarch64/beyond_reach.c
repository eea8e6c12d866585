// what: Functions lie at the start, in the middle and at the end of code that is longer than two branches can reach.
// build: gcc -O2 $SRC/beyond_reach.c -o beyond_reach -mbranch-protection=standard -Wl,--section-start=.middle=0x9000000,--section-start=.last=0x12000000
// functions: t_*
// expect: t_first=100 t_framed=100 t_branching=100 t_loading=100 t_last=100 t_passing=100 t_short=100 t_looping=100 t_switching=100
// may_skip: t_short t_looping t_switching
// exit: 0
#include "../check.h"

#define IN(name) __attribute__((section(name)))

TARGET long t_first(long n) { return mix(n); }

TARGET IN(".middle") long t_framed(long (*callee)(long), long n)
{
    long result = callee(n);
    KEEP(result);
    return result + n;
}

TARGET IN(".last") long t_last(long n) { return mix(mix(n)); }

long t_branching(long), t_loading(long), t_short(long), t_looping(long, long);
long t_passing(long, long (*)(long)), t_switching(long);
#define FUNCTION(name, code) \
    ".pushsection .middle, \"ax\"\n.p2align 2\n" ASM_BEGIN(name) code "\n" ASM_END(name) ".popsection\n"
/* clang-format off */
__asm__(FUNCTION(t_branching, "cbz x0, 1f\n cmp x0, #7\n b.eq 1f\n mov x0, #11\n ret\n1: mov x0, #22\n ret")
        FUNCTION(t_loading, "adr x1, 1f\n ldr x2, 1f\n ldr x1, [x1]\n add x0, x0, x1\n add x0, x0, x2\n ret\n1: .quad 500")
        FUNCTION(t_passing, "stp x29, x30, [sp, #-16]!\n mov x29, sp\n add x0, x0, #1\n mov x16, x1\n ldp x29, x30, [sp], #16\n br x16")
        FUNCTION(t_switching, "stp x29, x30, [sp, #-16]!\n mov x1, #0\n1: hint #36\n add x1, x1, #2\n subs x0, x0, #1\n b.eq 2f\n adr x2, 1b\n br x2\n"
                              "2: mov x0, x1\n ldp x29, x30, [sp], #16\n ret")
        FUNCTION(t_short, "neg x0, x0\n ret")
        FUNCTION(t_looping, "mov x2, x1\n1: add x2, x2, x0\n subs x0, x0, #1\n b.ne 1b\n mov x0, x2\n ret"));
/* clang-format on */

static long plain(long n) { return -n; }

int main(void)
{
    for (long n = 1; n <= 100; n++) {
        CHECK(t_framed(t_first, n) == mix(n) + n);
        CHECK(t_branching(n - 1) == (n == 1 || n == 8 ? 22 : 11));
        CHECK(t_loading(n) == n + 1000);
        CHECK(t_last(n) == mix(mix(n)));
        CHECK(t_passing(n, plain) == -n - 1 && t_switching(n) == 2 * n);
        CHECK(t_short(n) == -n && t_looping(n, 0) == n * (n + 1) / 2);
    }
    return ok();
}
