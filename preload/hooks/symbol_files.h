/* The files that hold a loaded object's symbols: its own, and a separate debug file if it is stripped. Isolated. */
#ifndef LIBPROF_SYMBOL_FILES_H
#define LIBPROF_SYMBOL_FILES_H

#include "preload/hooks/object.h"
#include "report/elf/elf_file.h"

struct symbol_files {
    struct elf_file own, debug; /* data is NULL if absent */
};

/* Returns NULL, or why the symbols cannot be read. Close the files either way. */
const char *symbol_files_open(struct symbol_files *files, const struct object *object);
void symbol_files_close(struct symbol_files *files);

/* Whether only exported functions have names. */
bool symbol_files_are_stripped(const struct symbol_files *files);

void symbol_files_visit(const struct symbol_files *files, void (*visit)(const struct elf_symbol *symbol, void *context),
                        void *context);

#endif
