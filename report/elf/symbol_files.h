/* The files that hold an object's symbols: its own, and a separate debug file if it is stripped. */
#ifndef LIBPROF_SYMBOL_FILES_H
#define LIBPROF_SYMBOL_FILES_H

#include <linux/limits.h>

enum { SYMBOL_FILES_IDENTITY_SIZE = 129 };
#include "report/elf/elf_file.h"

struct symbol_files {
    struct elf_file own, debug;                /* data is NULL if absent */
    char identity[SYMBOL_FILES_IDENTITY_SIZE]; /* the build id; without one, the file's size and time */
    char debug_path[PATH_MAX];
};

/* Each returns NULL, or why the symbols cannot be read. Close the files either way. */
const char *symbol_files_open(struct symbol_files *files, const char *path);
const char *symbol_files_reopen(struct symbol_files *files, const char *path, const char *identity);
void symbol_files_close(struct symbol_files *files);

/* Whether only exported functions have names. */
bool symbol_files_are_stripped(const struct symbol_files *files);

void symbol_files_visit(const struct symbol_files *files, void (*visit)(const struct elf_symbol *symbol, void *context),
                        void *context);

#endif
