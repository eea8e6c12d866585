#include "report/elf/elf_file.h"

#include <string.h>

static volatile size_t sink;

static void touch_symbol(const struct elf_symbol *symbol, void *unused)
{
    (void)unused;
    sink = strlen(symbol->name) + symbol->entry->st_size;
}

static void touch_bytes(struct elf_bytes bytes)
{
    sink = bytes.size ? bytes.data[0] + bytes.data[bytes.size - 1] : 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct elf_file file;
    if (elf_file_parse(&file, data, size))
        return 0;
    elf_file_visit_symbols(&file, NULL, touch_symbol, NULL);
    sink = elf_file_has_local_symbols(&file);
    touch_bytes(elf_file_build_id(&file));
    touch_bytes(elf_file_section(&file, ".gnu_debuglink"));
    const Elf64_Phdr *dynamic = elf_file_segment(&file, PT_DYNAMIC);
    if (dynamic)
        touch_bytes(elf_file_bytes(&file, dynamic->p_offset, dynamic->p_filesz));
    return 0;
}
