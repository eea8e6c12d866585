/* Loads each library that it is given, starts CUDA at the word "init", and prints what is mapped at the end. */
#include "libprof.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    LIBPROF_FUNCTION();
    for (int i = 1; i < argc; i++) {
        int is_init = strcmp(argv[i], "init") == 0;
        void *library = dlopen(is_init ? getenv("CUDA_INJECTION64_PATH") : argv[i], RTLD_NOW);
        if (!library || (is_init && !((int (*)(void))dlsym(library, "InitializeInjection"))()))
            return 1;
    }
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int letter; maps && (letter = fgetc(maps)) != EOF;)
        putchar(letter);
    return !maps || fclose(maps) != 0;
}
