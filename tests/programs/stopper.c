/* usage: stopper TIMES TID...   Stops each thread as libprof stacks does, wherever it is. The command itself meets a
 * thread in a system call, or at a signal, only by rare chance. */
#include "cli/commands/stacks/thread_stop.h"

#include <stdlib.h>

static bool count(void *stops, const struct thread_registers *registers)
{
    *(long *)stops += registers->address != 0;
    return true;
}

int main(int argc, char **argv)
{
    long times = strtol(argv[1], NULL, 10), stops = 0;
    for (long i = 0; i < times * (argc - 2); i++)
        thread_stop_and_read((int)strtol(argv[2 + i / times], NULL, 10), count, &stops);
    return stops != times * (argc - 2);
}
