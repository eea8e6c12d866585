/* Calls a function from code made at run time, as numba and XLA call BLAS. */
#include "support.h"

#include <sys/mman.h>

OPAQUE long t_work(long n)
{
    return mix(n);
}

int main(void)
{
    /* push %rax; call *%rsi; pop %rcx; ret */
    static const unsigned char code[] = {0x50, 0xFF, 0xD6, 0x59, 0xC3};
    void *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    long (*generated)(long, long (*)(long)) = memcpy(page, code, sizeof code);
    for (long n = 0; n < 5; n++)
        CHECK(generated(n, t_work) == t_work(n));
    return ok();
}

#ifdef LANDMARK
void LANDMARK(void)
{
}
#endif
