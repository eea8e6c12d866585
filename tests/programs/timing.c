/* Prints, for each call, the least and the most that it can have taken: its own readings just inside and outside. */
#include "support.h"

#include <libprof.h>
#include <nvtx3/nvToolsExt.h>

TARGET long t_inner(long length)
{
    return spin_ns(length);
}

int main(void)
{
    for (int i = 0; i < 200; i++) {
        long before = now_ns();
        nvtxRangePushA("outer");
        long own = spin_ns(300000), before_inner = now_ns();
        long inner = t_inner(i % 40 == 39 ? 4000000 : 500000), after_inner = now_ns();
        libprof_begin("marked");
        long marked = spin_ns(200000);
        libprof_end();
        long after_marked = now_ns();
        nvtxRangePop();
        long after = now_ns();
        printf("outer %ld %ld\nt_inner %ld %ld\nmarked %ld %ld\nouter-self %ld %ld\n", own + inner + marked,
               after - before, inner, after_inner - before_inner, marked, after_marked - after_inner, own,
               after - before - inner - marked);
    }
    return 0;
}
