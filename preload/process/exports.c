#include "preload/process/exports.h"

#include "abi.h"
#include "collectors/support/dynamic_section.h"

#include <gnu/lib-names.h>
#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/auxv.h>

enum { VERSION_IS_HIDDEN = 0x8000 };

static bool are_equal(const char *one, const char *other)
{
    while (*one && *one == *other)
        one++, other++;
    return *one == *other;
}

static const void *table_of(struct exporter exporter, int64_t tag)
{
    if (!dynamic_value(exporter.dynamic, tag))
        return NULL;
    return (const void *)dynamic_address(exporter.dynamic, exporter.base, tag);
}

struct exporter exports_of(const char *soname)
{
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        struct exporter exporter = {map->l_addr, map->l_ld};
        const char *names = table_of(exporter, DT_STRTAB);
        if (names && are_equal(names + dynamic_value(map->l_ld, DT_SONAME), soname))
            return exporter;
    }
    return (struct exporter){0};
}

struct exporter exports_of_libc(void)
{
    return exports_of(LIBC_SO);
}

struct exporter exports_of_vdso(void)
{
    uintptr_t start = getauxval(AT_SYSINFO_EHDR);
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)start;
    for (size_t i = 0; header && i < header->e_phnum; i++) {
        const Elf64_Phdr *segment = (const Elf64_Phdr *)(start + header->e_phoff) + i;
        uintptr_t address = start + segment->p_offset;
        if (segment->p_type == PT_DYNAMIC)
            return (struct exporter){address - segment->p_vaddr, (const Elf64_Dyn *)address};
    }
    return (struct exporter){0};
}

static const Elf64_Sym *symbol_if_named(struct exporter exporter, uint32_t index, const char *name)
{
    const Elf64_Sym *symbol = (const Elf64_Sym *)table_of(exporter, DT_SYMTAB) + index;
    const Elf64_Half *versions = table_of(exporter, DT_VERSYM);
    if (symbol->st_shndx == SHN_UNDEF || (versions && versions[index] & VERSION_IS_HIDDEN))
        return NULL;
    return are_equal((const char *)table_of(exporter, DT_STRTAB) + symbol->st_name, name) ? symbol : NULL;
}

static const Elf64_Sym *find_by_hash(struct exporter exporter, const uint32_t *table, const char *name)
{
    enum { BUCKET_COUNT, FIRST_SYMBOL, FILTER_WORDS, FILTER_SHIFT, FILTER };
    const uint32_t *buckets = table + FILTER + 2 * (size_t)table[FILTER_WORDS], *chains = buckets + table[BUCKET_COUNT];
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    for (uint32_t index = table[BUCKET_COUNT] ? buckets[hash % table[BUCKET_COUNT]] : 0; index; index++) {
        uint32_t link = chains[index - table[FIRST_SYMBOL]];
        const Elf64_Sym *symbol = (link | 1) == (hash | 1) ? symbol_if_named(exporter, index, name) : NULL;
        if (symbol || link & 1)
            return symbol;
    }
    return NULL;
}

/* An object with only the older kind of hash table is rare, and that table gives the number of symbols. */
static const Elf64_Sym *find_among_all(struct exporter exporter, const char *name)
{
    const uint32_t *table = table_of(exporter, DT_HASH);
    const Elf64_Sym *symbol = NULL;
    for (uint32_t index = 1; table && index < table[1] && !symbol; index++)
        symbol = symbol_if_named(exporter, index, name);
    return symbol;
}

void *exports_find(struct exporter exporter, const char *name)
{
    const uint32_t *table = table_of(exporter, DT_GNU_HASH);
    const Elf64_Sym *symbol = table ? find_by_hash(exporter, table, name) : find_among_all(exporter, name);
    if (!symbol)
        return NULL;
    uintptr_t address = exporter.base + symbol->st_value;
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? abi_resolve(address) : (void *)address;
}

void *exports_find_first(const char *name)
{
    void *found = NULL;
    for (const struct link_map *map = _r_debug.r_map; map && !found; map = map->l_next)
        found = exports_find((struct exporter){map->l_addr, map->l_ld}, name);
    return found;
}
