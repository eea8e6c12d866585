/* Reads an ELF file that is in memory. Every offset in it is checked. */
#ifndef LIBPROF_ELF_FILE_H
#define LIBPROF_ELF_FILE_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>

struct elf_file {
    const unsigned char *data; /* aligned to 8 bytes */
    size_t size;
    const Elf64_Ehdr *header;
    const Elf64_Phdr *segments;
    const Elf64_Shdr *sections;
    size_t section_count;
};

struct elf_bytes {
    const unsigned char *data; /* NULL if absent */
    size_t size;
};

struct elf_symbol {
    const char *name;
    const Elf64_Sym *entry;
};

/* A set of addresses that also holds a few others. It starts as zeros. */
struct elf_address_filter {
    uint64_t bits[1024];
};

/* Returns NULL, or why the file is refused. A file that has all that the loader needs may lack its section headers. */
const char *elf_file_parse(struct elf_file *file, const void *data, size_t size);
/* Its two halves. The first also takes a file of the other processor that libprof runs on, which can only be read. */
const char *elf_file_parse_any(struct elf_file *file, const void *data, size_t size);
const char *elf_file_refuse_foreign(const struct elf_file *file);

struct elf_bytes elf_file_bytes(const struct elf_file *file, uint64_t offset, uint64_t size);
struct elf_bytes elf_file_section(const struct elf_file *file, const char *name);
struct elf_bytes elf_file_build_id(const struct elf_file *file);
const Elf64_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type);

/* False if it has been stripped of all its symbols, or of the local ones. */
bool elf_file_has_local_symbols(const struct elf_file *file);

void elf_address_filter_add(struct elf_address_filter *filter, uint64_t address);
bool elf_address_filter_holds(const struct elf_address_filter *filter, uint64_t address);

typedef bool elf_symbol_test(const Elf64_Sym *entry, void *context);

/* Visits the defined, named symbols of .symtab and .dynsym; without those sections, of the loader's table. Unless
 * `is_wanted` is NULL, only those that it accepts; the names of the others are not touched. */
void elf_file_visit_symbols(const struct elf_file *file, elf_symbol_test *is_wanted,
                            void (*visit)(const struct elf_symbol *symbol, void *context), void *context);

/* No fewer than that visits. */
size_t elf_file_count_symbols(const struct elf_file *file);

#endif
