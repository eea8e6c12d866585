// what: A tracer writes over the sled that -fpatchable-function-entry leaves, before and after a landing pad.
// build: gcc -O2 $SRC/sleds.c -o sleds
// functions: t_*
// expect: t_plain=100 t_padded=100
// exit: 0
#include "../check.h"
#include <stdint.h>
#include <sys/mman.h>

long t_plain(long), t_padded(long);
#define FUNCTION(name, code) ".text\n.p2align 6\n" ASM_BEGIN(name) code "\n" ASM_END(name)
__asm__(FUNCTION(t_plain, "nop\n nop\n neg x0, x0\n ret")
            FUNCTION(t_padded, "hint #34\n nop\n nop\n neg x0, x0\n ret"));

static void trace(uint32_t *sled)
{
    const uint32_t add_one = 0x91000400;
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    CHECK(mprotect((void *)((uintptr_t)sled & -page), page, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
    sled[0] = sled[1] = add_one;
    __builtin___clear_cache((char *)sled, (char *)(sled + 2));
}

int main(void)
{
    trace((uint32_t *)t_plain);
    trace((uint32_t *)t_padded + 1);
    for (long n = 0; n < 100; n++)
        CHECK(t_plain(n) == -n - 2 && t_padded(n) == -n - 2);
    return ok();
}
