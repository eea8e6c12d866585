/* dlmopen would do this, but brings a second libc, which overwrites the program's pthread keys. */
#include "collectors/papi/private_copy.h"

#include "collectors/papi/descriptors.h"

#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* Turning the soname into DT_SYMBOLIC does both jobs: no dlopen by that name finds the copy, and the copy's own symbols
 * come before those of the program's instance. The loader has accepted this file, so its offsets hold. */
static bool make_private(char *image)
{
    const Elf64_Ehdr *header = (const void *)image;
    const Elf64_Phdr *segments = (const void *)(image + header->e_phoff);
    for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++) {
        Elf64_Dyn *entry = segment->p_type == PT_DYNAMIC ? (void *)(image + segment->p_offset) : NULL;
        for (; entry && entry->d_tag != DT_NULL; entry++) {
            if (entry->d_tag == DT_SONAME) {
                *entry = (Elf64_Dyn){.d_tag = DT_SYMBOLIC};
                return true;
            }
        }
    }
    return false;
}

static const char *write_copy(int copy, const char *path)
{
    struct stat status;
    struct rlimit limit = {0};
    int original = open(path, O_RDONLY | O_CLOEXEC);
    size_t size = original >= 0 && syscall(SYS_fstat, original, &status) == 0 ? (size_t)status.st_size : 0;
    char *image = size ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, original, 0) : MAP_FAILED;
    getrlimit(RLIMIT_FSIZE, &limit);
    const char *failure = image == MAP_FAILED                         ? strerror(errno)
                          : size > limit.rlim_cur                     ? "it is larger than ulimit -f allows"
                          : !make_private(image)                      ? "it has no soname"
                          : write(copy, image, size) != (ssize_t)size ? strerror(errno)
                                                                      : NULL;
    if (image != MAP_FAILED)
        munmap(image, size);
    if (original >= 0)
        close(original);
    return failure;
}

void *private_copy_open(const char *path, const char **failure)
{
    int copy = descriptor_move_out_of_the_way(syscall(SYS_memfd_create, "libprof-papi", MFD_CLOEXEC));
    /* The loader knows a library by its path too, so this is spelt as no program would. */
    char name[48];
    snprintf(name, sizeof name, "/proc/self/fd/../fd/%d", copy);
    *failure = copy < 0 ? strerror(-copy) : write_copy(copy, path);
    void *library = *failure ? NULL : dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!library && !*failure)
        *failure = dlerror();
    /* Otherwise it stays open, for whoever reads the symbols of loaded libraries. */
    if (!library && copy >= 0)
        close(copy);
    return library;
}
