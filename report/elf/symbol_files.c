#include "report/elf/symbol_files.h"

#include "report/base/memory.h"
#include "report/base/path.h"
#include "report/base/sys.h"
#include "report/elf/checksums.h"
#include "report/elf/debug_places.h"
#include "report/elf/xz.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

struct debug_search {
    struct symbol_files *files;
    const char *root;  /* may be NULL */
    uint32_t checksum; /* from the debug link */
};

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
    const char *refusal = elf_file_parse_any(file, (const void *)result, (size_t)status.st_size);
    if (refusal)
        unmap(file);
    return refusal;
}

static bool is_of_same_build(const struct symbol_files *files, uint32_t checksum)
{
    struct elf_bytes id = elf_file_build_id(&files->own), debug_id = elf_file_build_id(&files->debug);
    if (id.data && debug_id.data)
        return id.size == debug_id.size && memcmp(id.data, debug_id.data, id.size) == 0;
    return lzma_crc32(files->debug.data, files->debug.size, 0) == checksum;
}

static bool take_debug_file(const char *path, void *context)
{
    const struct debug_search *search = context;
    struct symbol_files *files = search->files;
    if (map(&files->debug, path) || !files->debug.data)
        return false;
    /* A debug link may have the name of the stripped file itself. */
    if (elf_file_has_local_symbols(&files->debug)) {
        snprintf(files->debug_path, sizeof files->debug_path, "%s", path);
        if (is_of_same_build(files, search->checksum))
            return true;
    }
    unmap(&files->debug);
    return false;
}

static bool take_from_either_root(const char *path, void *context)
{
    const struct debug_search *search = context;
    char inside[PATH_MAX];
    return take_debug_file(path, context) ||
           (search->root && path_format(inside, "%s%s", search->root, path) == 0 && take_debug_file(inside, context));
}

static bool spell_build_id(const struct elf_file *file, char digits[SYMBOL_FILES_IDENTITY_SIZE])
{
    struct elf_bytes id = elf_file_build_id(file);
    if (id.size < 2 || 2 * id.size >= SYMBOL_FILES_IDENTITY_SIZE)
        return false;
    for (size_t i = 0; i < id.size; i++) {
        *digits++ = "0123456789abcdef"[id.data[i] >> 4];
        *digits++ = "0123456789abcdef"[id.data[i] & 15];
    }
    *digits = '\0';
    return true;
}

/* The section holds a name, and ends in a checksum of that file. */
static const char *read_debug_link(const struct elf_file *file, uint32_t *checksum)
{
    struct elf_bytes link = elf_file_section(file, ".gnu_debuglink");
    if (link.size <= sizeof *checksum || !memchr(link.data, 0, link.size))
        return NULL;
    memcpy(checksum, link.data + link.size - sizeof *checksum, sizeof *checksum);
    return (const char *)link.data;
}

static void unpack_mini_debug_info(struct symbol_files *files)
{
    struct elf_bytes packed = elf_file_section(&files->own, ".gnu_debugdata");
    size_t size;
    void *data = packed.size ? xz_unpack(packed.data, packed.size, &size) : NULL;
    if (data && elf_file_parse_any(&files->mini, data, size)) {
        memory_free(data);
        files->mini = (struct elf_file){0};
    }
}

void symbol_files_find_rest(struct symbol_files *files, const char *path)
{
    symbol_files_find_rest_under(files, path, NULL);
}

void symbol_files_find_rest_under(struct symbol_files *files, const char *path, const char *root)
{
    char digits[SYMBOL_FILES_IDENTITY_SIZE];
    struct debug_search search = {.files = files, .root = root};
    struct debug_clues clues = {.path = path, .link = read_debug_link(&files->own, &search.checksum)};
    if (!clues.link && elf_file_has_local_symbols(&files->own))
        return;
    clues.build_id = spell_build_id(&files->own, digits) ? digits : NULL;
    if (!debug_places_search(&clues, take_from_either_root, &search))
        unpack_mini_debug_info(files);
}

static const char *open_any(struct symbol_files *files, const char *path)
{
    struct stat status = {0};
    *files = (struct symbol_files){0};
    const char *refusal = map(&files->own, path);
    if (!files->own.data)
        return refusal;
    if (!spell_build_id(&files->own, files->identity) && sys_stat(path, &status, 0) == 0)
        snprintf(files->identity, sizeof files->identity, "%zu-%lld.%09ld", files->own.size,
                 (long long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    return NULL;
}

const char *symbol_files_open(struct symbol_files *files, const char *path)
{
    const char *refusal = open_any(files, path) ?: elf_file_refuse_foreign(&files->own);
    if (refusal)
        symbol_files_close(files);
    return refusal;
}

const char *symbol_files_reopen(struct symbol_files *files, const char *path, const char *identity)
{
    const char *refusal = open_any(files, path);
    if (refusal || strcmp(files->identity, identity) != 0)
        return refusal ? refusal : "the file has changed since the run";
    symbol_files_find_rest(files, path);
    return NULL;
}

void symbol_files_close(struct symbol_files *files)
{
    unmap(&files->own);
    unmap(&files->debug);
    memory_free((void *)files->mini.data);
    files->mini = (struct elf_file){0};
}

void symbol_files_drop_pages(const struct symbol_files *files)
{
    if (files->own.data)
        SYS(madvise, files->own.data, files->own.size, MADV_DONTNEED);
    if (files->debug.data)
        SYS(madvise, files->debug.data, files->debug.size, MADV_DONTNEED);
}

bool symbol_files_are_stripped(const struct symbol_files *files)
{
    return !files->debug.data && !files->mini.data && !elf_file_has_local_symbols(&files->own);
}

void symbol_files_visit(const struct symbol_files *files, void (*visit)(const struct elf_symbol *symbol, void *context),
                        void *context)
{
    symbol_files_visit_some(files, NULL, visit, context);
}

void symbol_files_visit_some(const struct symbol_files *files, elf_symbol_test *is_wanted,
                             void (*visit)(const struct elf_symbol *symbol, void *context), void *context)
{
    const struct elf_file *each[] = {&files->own, &files->debug, &files->mini};
    for (size_t i = 0; i < COUNT_OF(each); i++) {
        if (each[i]->data)
            elf_file_visit_symbols(each[i], is_wanted, visit, context);
    }
}

size_t symbol_files_count(const struct symbol_files *files)
{
    const struct elf_file *each[] = {&files->own, &files->debug, &files->mini};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(each); i++)
        count += each[i]->data ? elf_file_count_symbols(each[i]) : 0;
    return count;
}
