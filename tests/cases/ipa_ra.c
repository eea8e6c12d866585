// what: A caller built with -fipa-ra keeps integers and doubles in caller-saved registers across the wrapped call.
// build: gcc -O2 $SRC/ipa_ra.c -o ipa_ra -fipa-ra -fno-tree-vectorize
// only: gcc, because clang has no -fipa-ra
// functions: t_*
// expect: t_leaf=50000
// exit: 0
#include "check.h"

// No noipa here: the caller must know how few registers this touches.
static __attribute__((noinline, noclone)) long t_leaf(long n)
{
    __asm__ volatile("");
    return mix(n);
}

#ifdef __aarch64__
#define VECTOR "+w"
#else
#define VECTOR "+x"
#endif

#define EACH(f) f(0) f(1) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(9) f(10) f(11)
#define LOAD(k) \
    long i##k = n + (k); \
    double d##k = n + (k); \
    __asm__ volatile("" : "+r"(i##k), VECTOR(d##k));
#define VERIFY(k) \
    __asm__ volatile("" : "+r"(i##k), VECTOR(d##k)); \
    bad |= i##k != n + (k) || d##k != n + (k);

static __attribute__((noipa)) int crowded(long n)
{
    EACH(LOAD)
    int bad = t_leaf(n) != mix(n);
    EACH(VERIFY)
    return bad;
}

int main(void)
{
    for (long n = 0; n < 50000; n++)
        CHECK(!crowded(n));
    return ok();
}
