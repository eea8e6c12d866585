#include "cli/attach/runtime.h"

#include "cli/attach/admission.h"
#include "cli/common/own_files.h"
#include "report/base/array.h"
#include "report/base/sys.h"
#include "report/elf/elf_file.h"
#include "report/format/attach_mailbox.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

struct mapped_object {
    struct elf_file file;
    uint64_t base;
};

struct search {
    const char *name;
    struct code_range found;
};

/* Closes `fd`. */
static bool map_object(struct mapped_object *object, int fd, uint64_t start)
{
    struct stat status;
    if (fd < 0)
        return false;
    void *data =
        fstat(fd, &status) == 0 ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
    close(fd);
    if (data == MAP_FAILED)
        return false;
    const Elf64_Phdr *first =
        elf_file_parse(&object->file, data, (size_t)status.st_size) ? NULL : elf_file_segment(&object->file, PT_LOAD);
    if (first)
        object->base = start - (first->p_vaddr - first->p_offset);
    else
        munmap(data, (size_t)status.st_size);
    return first;
}

static void unmap_object(const struct mapped_object *object)
{
    munmap((void *)object->file.data, object->file.size);
}

static void compare_symbol(const struct elf_symbol *symbol, void *context)
{
    struct search *search = context;
    if (ELF64_ST_BIND(symbol->entry->st_info) != STB_LOCAL && strcmp(symbol->name, search->name) == 0)
        search->found = (struct code_range){symbol->entry->st_value, symbol->entry->st_size};
}

static struct code_range find_symbol(const struct mapped_object *object, const char *name)
{
    struct search search = {.name = name};
    elf_file_visit_symbols(&object->file, NULL, compare_symbol, &search);
    search.found.start += search.found.start ? object->base : 0;
    return search.found;
}

static void find_loader_calls(struct runtime *runtime, const struct mapped_object *object)
{
    runtime->dlopen = find_symbol(object, "dlopen").start;
    runtime->dlerror = find_symbol(object, "dlerror").start;
}

static void examine_libc(struct runtime *runtime, const struct mapped_object *libc)
{
    static const char *const locking[RUNTIME_LOCKING_FUNCTIONS] = {"dl_iterate_phdr", "fork", "exit", "__cxa_finalize"};
    for (size_t i = 0; i < COUNT_OF(locking); i++)
        runtime->locking[i] = find_symbol(libc, locking[i]);
    find_loader_calls(runtime, libc);
    uint64_t errno_location = find_symbol(libc, "__errno_location").start;
    for (size_t i = 0; i < libc->file.header->e_phnum && !runtime->helpers.restorer; i++) {
        const Elf64_Phdr *segment = &libc->file.segments[i];
        struct elf_bytes code = elf_file_bytes(&libc->file, segment->p_offset, segment->p_filesz);
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && code.data)
            thread_state_find_helpers(&runtime->helpers, code.data, code.size, libc->base + segment->p_vaddr,
                                      errno_location);
    }
}

/* On some processors only the kernel has code that returns from a signal. */
static void examine_vdso(struct runtime *runtime, const struct subject *subject)
{
    ARRAY_EACH(region, subject->regions) {
        size_t size = region->end - region->start;
        unsigned char *code = strcmp(region->path, "[vdso]") == 0 ? memory_alloc(size) : NULL;
        if (code && subject_read(subject, region->start, code, size))
            thread_state_find_helpers(&runtime->helpers, code, size, region->start, 0);
        memory_free(code);
    }
}

/* Before 2.34 these are apart from libc, and libpthread cannot be added to a program that is running. */
static void examine_libdl(struct runtime *runtime, const struct subject *subject)
{
    const struct region *region = subject_find_object(subject, "libdl");
    struct mapped_object libdl;
    if (!region || !subject_find_object(subject, "libpthread") ||
        !map_object(&libdl, subject_open_object(subject, region), region->start))
        return;
    find_loader_calls(runtime, &libdl);
    unmap_object(&libdl);
}

static bool defines_malloc(const struct subject *subject)
{
    struct mapped_object program;
    if (!map_object(&program, openat(subject->folder, "exe", O_RDONLY | O_CLOEXEC), 0))
        return true;
    bool is_defined = find_symbol(&program, "malloc").size > 0;
    unmap_object(&program);
    return is_defined;
}

bool runtime_find(struct runtime *runtime, const struct subject *subject)
{
    *runtime = (struct runtime){0};
    const struct region *region = subject_find_object(subject, "libc.so.6") ?: subject_find_object(subject, "libc-2.");
    struct mapped_object libc;
    if (!region)
        return admission_refuse(subject, "it is linked statically, or not with glibc, so it cannot load libprof. Link "
                                         "it dynamically, or sample it with perf");
    if (!map_object(&libc, subject_open_object(subject, region), region->start))
        return admission_refuse(subject, "its %s has been replaced on disk, or is not for this processor. Restart it",
                                region->path);
    examine_libc(runtime, &libc);
    unmap_object(&libc);
    if (!runtime->helpers.restorer)
        examine_vdso(runtime, subject);
    if (!runtime->dlopen)
        examine_libdl(runtime, subject);
    if (!runtime->dlopen || !runtime->dlerror)
        return admission_refuse(subject, "its glibc is older than 2.34, and it is not linked with both libdl and "
                                         "libpthread. Start it with `libprof run`");
    if (!runtime->helpers.restorer || !runtime->helpers.errno_slot)
        return admission_refuse(subject, "its libc is built in a way that libprof does not know. Start it with "
                                         "`libprof run`");
    runtime->has_built_in_allocator = defines_malloc(subject);
    return true;
}

bool runtime_find_library(struct runtime *runtime, const struct subject *subject, const char *own_library)
{
    const struct region *region = subject_find_object(subject, OWN_LIBRARY);
    if (!region)
        return true;
    int fd = sys_open(own_library, O_RDONLY, 0);
    bool is_own = fd >= 0 && subject_maps_file(subject, region, fd);
    struct mapped_object library;
    if (!map_object(&library, fd, region->start))
        return admission_refuse(subject, "%s cannot be read", own_library);
    if (is_own) {
        runtime->entry = find_symbol(&library, ATTACH_ENTRY).start;
        runtime->mailbox = find_symbol(&library, ATTACH_MAILBOX).start;
    }
    unmap_object(&library);
    return (runtime->entry && runtime->mailbox) ||
           admission_refuse(subject, "it has loaded another build of libprof, %s. Use the command that came with that",
                            region->path);
}
