/* For each argument, a range of that name inside another of that name. */
#include <libprof.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        libprof_begin(argv[i]);
        libprof_begin(argv[i]);
        usleep(300);
        libprof_end();
        libprof_end();
    }
    return 0;
}
