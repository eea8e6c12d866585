#include "report/elf/elf_file.h"

#include "cpu.h"
#include "report/base/hash.h"

#include <string.h>

enum { NAMES_AHEAD = 16, FILTER_BITS = 16 };

struct symbol_table {
    const Elf64_Sym *entries; /* NULL if it is damaged */
    uint64_t count;
    struct elf_bytes strings;
};

struct elf_bytes elf_file_bytes(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    if (offset > file->size || size > file->size - offset)
        return (struct elf_bytes){NULL, 0};
    return (struct elf_bytes){file->data + offset, size};
}

static const void *table_at(const struct elf_file *file, uint64_t offset, uint64_t count, size_t item_size)
{
    return offset % 8 == 0 && count <= file->size / item_size ? elf_file_bytes(file, offset, count * item_size).data
                                                              : NULL;
}

static bool has_all_segments(const struct elf_file *file)
{
    for (const Elf64_Phdr *segment = file->segments; segment < file->segments + file->header->e_phnum; segment++) {
        if (segment->p_type == PT_LOAD && !elf_file_bytes(file, segment->p_offset, segment->p_filesz).data)
            return false;
    }
    return file->header->e_phnum > 0;
}

static const char for_another_processor[] = "it is for another processor, and libprof is for " CPU_TITLE;

const char *elf_file_parse_any(struct elf_file *file, const void *data, size_t size)
{
    *file = (struct elf_file){.data = data, .size = size, .header = data};
    const Elf64_Ehdr *header = file->header;
    if (size < EI_NIDENT || memcmp(data, ELFMAG, SELFMAG) != 0)
        return "it is not an ELF file";
    if (file->data[EI_CLASS] != ELFCLASS64)
        return "it is a 32-bit program, and libprof is for " CPU_TITLE;
    if (size < sizeof *header)
        return "it is truncated";
    if (file->data[EI_VERSION] != EV_CURRENT)
        return "its ELF version is not known";
    if (header->e_machine != EM_X86_64 && header->e_machine != EM_AARCH64)
        return for_another_processor;
    file->segments = table_at(file, header->e_phoff, header->e_phnum, sizeof *file->segments);
    if (!file->segments)
        return "it is truncated";
    /* A count that does not fit the header is in the first section. */
    const Elf64_Shdr *first = header->e_shoff ? table_at(file, header->e_shoff, 1, sizeof *first) : NULL;
    uint64_t count = header->e_shnum || !first ? header->e_shnum : first->sh_size;
    file->sections = first ? table_at(file, header->e_shoff, count, sizeof *first) : NULL;
    file->section_count = file->sections ? count : 0;
    return file->sections || has_all_segments(file) ? NULL : "it is truncated";
}

const char *elf_file_refuse_foreign(const struct elf_file *file)
{
    return file->header->e_machine == CPU_ELF_MACHINE ? NULL : for_another_processor;
}

const char *elf_file_parse(struct elf_file *file, const void *data, size_t size)
{
    return elf_file_parse_any(file, data, size) ?: elf_file_refuse_foreign(file);
}

static struct elf_bytes section_bytes(const struct elf_file *file, uint64_t index)
{
    if (index >= file->section_count || file->sections[index].sh_type == SHT_NOBITS)
        return (struct elf_bytes){NULL, 0};
    return elf_file_bytes(file, file->sections[index].sh_offset, file->sections[index].sh_size);
}

static const char *string_at(struct elf_bytes strings, uint64_t offset)
{
    return offset < strings.size && strings.data[strings.size - 1] == '\0' ? (const char *)strings.data + offset : "";
}

struct elf_bytes elf_file_section(const struct elf_file *file, const char *name)
{
    uint64_t names_index = file->header->e_shstrndx;
    if (names_index == SHN_XINDEX && file->section_count)
        names_index = file->sections[0].sh_link;
    struct elf_bytes names = section_bytes(file, names_index);
    size_t index = 0;
    while (index < file->section_count && strcmp(string_at(names, file->sections[index].sh_name), name) != 0)
        index++;
    return section_bytes(file, index);
}

static struct elf_bytes build_id_among(struct elf_bytes notes, uint64_t alignment)
{
    Elf64_Nhdr note;
    for (uint64_t at = 0; at + sizeof note <= notes.size;) {
        memcpy(&note, notes.data + at, sizeof note);
        uint64_t name = at + sizeof note, value = (name + note.n_namesz + alignment - 1) & -alignment;
        if (value + note.n_descsz > notes.size)
            break;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(notes.data + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
            return (struct elf_bytes){notes.data + value, note.n_descsz};
        at = (value + note.n_descsz + alignment - 1) & -alignment;
    }
    return (struct elf_bytes){NULL, 0};
}

struct elf_bytes elf_file_build_id(const struct elf_file *file)
{
    struct elf_bytes id = build_id_among(elf_file_section(file, ".note.gnu.build-id"), 4);
    for (size_t i = 0; !id.data && i < file->header->e_phnum; i++) {
        const Elf64_Phdr *notes = &file->segments[i];
        if (notes->p_type == PT_NOTE)
            id = build_id_among(elf_file_bytes(file, notes->p_offset, notes->p_filesz), notes->p_align == 8 ? 8 : 4);
    }
    return id;
}

const Elf64_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type)
{
    for (size_t i = 0; i < file->header->e_phnum; i++) {
        if (file->segments[i].p_type == type)
            return &file->segments[i];
    }
    return NULL;
}

static struct symbol_table table_of_section(const struct elf_file *file, const Elf64_Shdr *section)
{
    uint64_t count = section->sh_size / sizeof(Elf64_Sym);
    return (struct symbol_table){table_at(file, section->sh_offset, count, sizeof(Elf64_Sym)), count,
                                 section_bytes(file, section->sh_link)};
}

bool elf_file_has_local_symbols(const struct elf_file *file)
{
    for (size_t i = 0; i < file->section_count; i++) {
        if (file->sections[i].sh_type != SHT_SYMTAB)
            continue;
        struct symbol_table table = table_of_section(file, &file->sections[i]);
        for (uint64_t index = 0; table.entries && index < table.count; index++) {
            unsigned info = table.entries[index].st_info, type = ELF64_ST_TYPE(info);
            if (ELF64_ST_BIND(info) == STB_LOCAL && (type == STT_FUNC || type == STT_OBJECT))
                return true;
        }
    }
    return false;
}

static uint64_t dynamic_entry(const struct elf_file *file, int64_t tag)
{
    const Elf64_Phdr *segment = elf_file_segment(file, PT_DYNAMIC);
    uint64_t count = segment ? segment->p_filesz / sizeof(Elf64_Dyn) : 0;
    const Elf64_Dyn *entries = segment ? table_at(file, segment->p_offset, count, sizeof *entries) : NULL;
    for (uint64_t i = 0; entries && i < count && entries[i].d_tag != DT_NULL; i++) {
        if (entries[i].d_tag == tag)
            return entries[i].d_un.d_val;
    }
    return 0;
}

/* From the address that a dynamic entry gives, to the end of its segment. */
static struct elf_bytes dynamic_bytes(const struct elf_file *file, int64_t tag)
{
    uint64_t address = dynamic_entry(file, tag);
    for (size_t i = 0; address && i < file->header->e_phnum; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        uint64_t inside = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && inside < segment->p_filesz)
            return elf_file_bytes(file, segment->p_offset + inside, segment->p_filesz - inside);
    }
    return (struct elf_bytes){NULL, 0};
}

static uint32_t word_at(struct elf_bytes words, uint64_t index)
{
    uint32_t word = 0;
    if (words.data && index < words.size / sizeof word)
        memcpy(&word, words.data + index * sizeof word, sizeof word);
    return word;
}

/* Only the hash tables tell. GNU's does by the end of its last chain, where the lowest bit is set. */
static uint64_t count_dynamic_symbols(const struct elf_file *file)
{
    enum { BUCKET_COUNT, FIRST_SYMBOL, BLOOM_COUNT, BLOOM = 4, PLAIN_SYMBOL_COUNT = 1 };
    struct elf_bytes hash = dynamic_bytes(file, DT_GNU_HASH);
    if (!hash.data)
        return word_at(dynamic_bytes(file, DT_HASH), PLAIN_SYMBOL_COUNT);
    uint64_t words = hash.size / sizeof(uint32_t), first = word_at(hash, FIRST_SYMBOL), last = 0;
    uint64_t buckets = BLOOM + 2 * (uint64_t)word_at(hash, BLOOM_COUNT), chains = buckets + word_at(hash, BUCKET_COUNT);
    for (uint64_t i = buckets; i < chains && i < words; i++)
        last = word_at(hash, i) > last ? word_at(hash, i) : last;
    if (last < first)
        return first;
    while (chains + last - first < words && !(word_at(hash, chains + last - first) & 1))
        last++;
    return last + 1;
}

static struct symbol_table table_of_loader(const struct elf_file *file)
{
    struct elf_bytes symbols = dynamic_bytes(file, DT_SYMTAB), strings = dynamic_bytes(file, DT_STRTAB);
    uint64_t count = count_dynamic_symbols(file), strings_size = dynamic_entry(file, DT_STRSZ);
    if (!symbols.data || strings_size > strings.size)
        return (struct symbol_table){0};
    return (struct symbol_table){table_at(file, (uint64_t)(symbols.data - file->data), count, sizeof(Elf64_Sym)),
                                 count,
                                 {strings.data, strings_size}};
}

void elf_address_filter_add(struct elf_address_filter *filter, uint64_t address)
{
    uint64_t bit = hash_number(address, FILTER_BITS);
    filter->bits[bit / 64] |= 1ULL << bit % 64;
}

bool elf_address_filter_holds(const struct elf_address_filter *filter, uint64_t address)
{
    uint64_t bit = hash_number(address, FILTER_BITS);
    return filter->bits[bit / 64] >> bit % 64 & 1;
}

static void visit_table(struct symbol_table table, elf_symbol_test *is_wanted,
                        void (*visit)(const struct elf_symbol *symbol, void *context), void *context)
{
    if (!table.entries || !table.strings.size || table.strings.data[table.strings.size - 1] != '\0')
        return;
    const char *names = (const char *)table.strings.data;
    for (const Elf64_Sym *entry = table.entries, *end = entry + table.count; entry < end; entry++) {
        if (is_wanted && !is_wanted(entry, context))
            continue;
        /* A large library's names are in no cache, and waiting for each in turn would be most of the work. */
        if (!is_wanted && end - entry > NAMES_AHEAD && entry[NAMES_AHEAD].st_name < table.strings.size)
            __builtin_prefetch(names + entry[NAMES_AHEAD].st_name);
        if (entry->st_shndx != SHN_UNDEF && entry->st_shndx != SHN_ABS && entry->st_name < table.strings.size &&
            names[entry->st_name])
            visit(&(struct elf_symbol){names + entry->st_name, entry}, context);
    }
}

void elf_file_visit_symbols(const struct elf_file *file, elf_symbol_test *is_wanted,
                            void (*visit)(const struct elf_symbol *symbol, void *context), void *context)
{
    bool has_table = false;
    for (const Elf64_Shdr *section = file->sections; section && section < file->sections + file->section_count;
         section++) {
        if (section->sh_type != SHT_SYMTAB && section->sh_type != SHT_DYNSYM)
            continue;
        has_table = true;
        visit_table(table_of_section(file, section), is_wanted, visit, context);
    }
    if (!has_table)
        visit_table(table_of_loader(file), is_wanted, visit, context);
}

size_t elf_file_count_symbols(const struct elf_file *file)
{
    size_t count = 0;
    for (size_t i = 0; i < file->section_count; i++) {
        if (file->sections[i].sh_type != SHT_SYMTAB && file->sections[i].sh_type != SHT_DYNSYM)
            continue;
        struct symbol_table table = table_of_section(file, &file->sections[i]);
        count += table.entries ? table.count : 0;
    }
    if (count)
        return count;
    struct symbol_table table = table_of_loader(file);
    return table.entries ? table.count : 0;
}
