/* Calls two functions for each line of its input. The test links them too far apart for a branch. */
#include "../support.h"

TARGET long t_near(long n)
{
    return mix(n);
}

TARGET __attribute__((section(".far"))) long t_far(long n)
{
    return mix(mix(n));
}

int main(void)
{
    char line[16];
    setlinebuf(stdout);
    puts("ready");
    for (long n = 1; fgets(line, sizeof line, stdin); n++) {
        CHECK(t_near(n) == mix(n) && t_far(n) == mix(mix(n)));
        printf("%p %x\n", (void *)t_far, *(volatile unsigned *)t_far);
    }
    return 0;
}
