/* A function with both arguments and labels, and a recursive one whose levels take very unlike times. */
#include <libprof.h>
#include <unistd.h>

void t_both(int size);
void t_levels(int depth);

__attribute__((noipa)) void t_both(int size)
{
    libprof_number("size", size);
}

__attribute__((noipa)) void t_levels(int depth) /* NOLINT(misc-no-recursion) */
{
    libprof_number("level", depth);
    if (depth)
        t_levels(depth - 1);
    else
        usleep(200000);
    __asm__ volatile("");
}

int main(void)
{
    for (int i = 0; i < 6; i++)
        t_both(i % 2);
    t_levels(1);
    return 0;
}
