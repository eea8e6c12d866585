#include "collectors/cuda/absence.h"

#include "collectors/cuda/cupti_search.h"

#include <elf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

/* The runtime alone has more code than this. Most commands have less, and then their file need not be opened. */
static bool executable_may_hold_runtime(void)
{
    enum { LEAST_CODE_SIZE = 128 << 10 };
    const Elf64_Phdr *segments = (const Elf64_Phdr *)getauxval(AT_PHDR);
    for (size_t i = 0, count = getauxval(AT_PHNUM); i < count; i++) {
        if (segments[i].p_flags & PF_X && segments[i].p_memsz >= LEAST_CODE_SIZE)
            return true;
    }
    return false;
}

/* nvcc links the runtime statically, so a section of device code is all that marks its programs. */
static bool executable_has_kernels(void)
{
    static const char section[] = ".nv_fatbin";
    Elf64_Ehdr header;
    Elf64_Shdr names;
    char text[4096];
    ssize_t size = 0;
    int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    if (pread(fd, &header, sizeof header, 0) == sizeof header &&
        pread(fd, &names, sizeof names, (off_t)(header.e_shoff + header.e_shstrndx * sizeof names)) == sizeof names)
        size = pread(fd, text, names.sh_size < sizeof text ? names.sh_size : sizeof text, (off_t)names.sh_offset);
    close(fd);
    return size > 0 && memmem(text, (size_t)size, section, sizeof section);
}

const char *absence_reason(void)
{
    if (cupti_search_loaded("libcuda.so"))
        return "the CUDA driver was loaded but never started libprof: the program made no CUDA call, the driver is a "
               "stub, or CUDA_INJECTION64_PATH was changed";
    if (cupti_search_loaded("libcudart") || (executable_may_hold_runtime() && executable_has_kernels()))
        return "no CUDA driver (libcuda.so.1) was loaded: this machine has none, or the program made no CUDA call";
    return NULL;
}
