#include "preload/hooks/symbol_files.h"

#include "report/memory.h"
#include "report/sys.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define DEBUG_ROOT "/usr/lib/debug"

static void unmap(struct elf_file *file)
{
    if (file->data)
        SYS(munmap, file->data, file->size);
    *file = (struct elf_file){0};
}

static const char *map(struct elf_file *file, const char *path)
{
    struct stat status = {0};
    int fd = sys_open(path, O_RDONLY, 0);
    long result = fd < 0 ? fd : SYS(fstat, fd, &status);
    if (result == 0)
        result = SYS(mmap, NULL, status.st_size, PROT_READ, MAP_PRIVATE, (long)fd, 0L);
    if (fd >= 0)
        SYS(close, fd);
    if (result < 0)
        return sys_error_text(result);
    const char *refusal = elf_file_parse(file, (const void *)result, (size_t)status.st_size);
    if (refusal)
        unmap(file);
    return refusal;
}

/* An upgrade may have replaced the file, and then its symbols would point into the middle of other code. */
static bool is_what_was_loaded(const struct elf_file *file, const struct object *object)
{
    if (file->header->e_phnum != object->segment_count ||
        memcmp(file->segments, object->segments, object->segment_count * sizeof *object->segments) != 0)
        return false;
    for (const Elf64_Phdr *segment = file->segments; segment < file->segments + object->segment_count; segment++) {
        struct elf_bytes stored = elf_file_bytes(file, segment->p_offset, segment->p_filesz);
        uintptr_t loaded = object->base + segment->p_vaddr;
        if (segment->p_type == PT_NOTE && stored.data && object_segment_at(object, loaded, stored.size, PF_R) &&
            memcmp(stored.data, (const void *)loaded, stored.size) != 0)
            return false;
    }
    return true;
}

static const char *map_own(struct elf_file *file, const char *path, const struct object *object)
{
    const char *refusal = map(file, path);
    if (!file->data || is_what_was_loaded(file, object))
        return refusal;
    unmap(file);
    return "the file has changed since it was loaded";
}

static uint32_t debug_link_checksum(const struct elf_file *file)
{
    uint32_t sum = UINT32_MAX;
    for (size_t i = 0; i < file->size; i++) {
        sum ^= file->data[i];
        for (int bit = 0; bit < 8; bit++)
            sum = sum >> 1 ^ (sum & 1 ? 0xEDB88320 : 0);
    }
    return ~sum;
}

/* Keeps the debug file at `path` if it was made from this very build. */
static bool try_debug_file(struct symbol_files *files, const char *path, uint32_t checksum)
{
    if (map(&files->debug, path))
        return false;
    struct elf_bytes id = elf_file_build_id(&files->own), debug_id = elf_file_build_id(&files->debug);
    if (elf_file_has_section_type(&files->debug, SHT_SYMTAB) &&
        (id.data ? id.size == debug_id.size && memcmp(id.data, debug_id.data, id.size) == 0
                 : debug_link_checksum(&files->debug) == checksum))
        return true;
    unmap(&files->debug);
    return false;
}

static bool find_by_build_id(struct symbol_files *files)
{
    enum { LONGEST_ID = 64 };
    struct elf_bytes id = elf_file_build_id(&files->own);
    char digits[2 * LONGEST_ID + 1], path[PATH_MAX];
    if (id.size < 2 || id.size > LONGEST_ID)
        return false;
    for (size_t i = 0; i < id.size; i++)
        snprintf(digits + 2 * i, 3, "%02x", id.data[i]);
    snprintf(path, sizeof path, DEBUG_ROOT "/.build-id/%.2s/%s.debug", digits, digits + 2);
    return try_debug_file(files, path, 0);
}

static void find_by_debug_link(struct symbol_files *files, const char *own_path)
{
    static const struct {
        const char *before, *after;
    } places[] = {{"", ""}, {"", ".debug/"}, {DEBUG_ROOT, ""}};
    struct elf_bytes link = elf_file_section(&files->own, ".gnu_debuglink");
    char folder[PATH_MAX], path[2 * PATH_MAX];
    uint32_t checksum;
    if (link.size <= sizeof checksum || !memchr(link.data, 0, link.size) || !realpath(own_path, folder))
        return;
    memcpy(&checksum, link.data + link.size - sizeof checksum, sizeof checksum);
    *basename(folder) = '\0';
    for (size_t i = 0; i < COUNT_OF(places) && !files->debug.data; i++) {
        snprintf(path, sizeof path, "%s%s%s%s", places[i].before, folder, places[i].after, (const char *)link.data);
        try_debug_file(files, path, checksum);
    }
}

const char *symbol_files_open(struct symbol_files *files, const struct object *object)
{
    *files = (struct symbol_files){0};
    const char *path = *object->path ? object->path : "/proc/self/exe";
    const char *refusal = map_own(&files->own, path, object);
    /* When a program is started as `ld.so program`, that link names the loader. */
    if (refusal && !*object->path && !map_own(&files->own, path = program_invocation_name, object))
        refusal = NULL;
    if (!refusal && symbol_files_are_stripped(files) && !find_by_build_id(files))
        find_by_debug_link(files, path);
    return refusal;
}

void symbol_files_close(struct symbol_files *files)
{
    unmap(&files->own);
    unmap(&files->debug);
}

bool symbol_files_are_stripped(const struct symbol_files *files)
{
    return !files->debug.data && !elf_file_has_section_type(&files->own, SHT_SYMTAB);
}

void symbol_files_visit(const struct symbol_files *files, void (*visit)(const struct elf_symbol *symbol, void *context),
                        void *context)
{
    elf_file_visit_symbols(&files->own, visit, context);
    elf_file_visit_symbols(&files->debug, visit, context);
}
