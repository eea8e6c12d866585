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

/* Returns NULL, or why the file is refused. */
const char *elf_file_parse(struct elf_file *file, const void *data, size_t size);

struct elf_bytes elf_file_bytes(const struct elf_file *file, uint64_t offset, uint64_t size);
struct elf_bytes elf_file_section(const struct elf_file *file, const char *name);
struct elf_bytes elf_file_build_id(const struct elf_file *file);
bool elf_file_has_section_type(const struct elf_file *file, uint32_t type);
const Elf64_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type);

/* Visits the defined, named symbols of .symtab and .dynsym. */
void elf_file_visit_symbols(const struct elf_file *file, void (*visit)(const struct elf_symbol *symbol, void *context),
                            void *context);

#endif
