/* The files that hold an object's symbols: its own, and a separate debug file or the MiniDebugInfo inside it. */
#ifndef LIBPROF_SYMBOL_FILES_H
#define LIBPROF_SYMBOL_FILES_H

#include "report/elf/elf_file.h"

#include <linux/limits.h>

enum { SYMBOL_FILES_IDENTITY_SIZE = 129 };

struct symbol_files {
    struct elf_file own, debug, mini;          /* data is NULL if absent */
    char identity[SYMBOL_FILES_IDENTITY_SIZE]; /* the build id; without one, the file's size and time */
    char debug_path[PATH_MAX];                 /* without `debug`: a debug file of another build, or empty */
};

/* Opens the object's own file. Returns NULL, or why it cannot be read. Close the files either way. */
const char *symbol_files_open(struct symbol_files *files, const char *path);

/* Adds the symbols that were taken out of the file at `path`, if they can be found. */
void symbol_files_find_rest(struct symbol_files *files, const char *path);

/* The same, and looks under the root folder of a process too, which may be in another mount namespace. */
void symbol_files_find_rest_under(struct symbol_files *files, const char *path, const char *root);

/* Opens and finds the rest, for a file that must still be what it was in a run. */
const char *symbol_files_reopen(struct symbol_files *files, const char *path, const char *identity);
void symbol_files_close(struct symbol_files *files);

/* Gives back the memory of the pages that have been read. They can be read again. */
void symbol_files_drop_pages(const struct symbol_files *files);

/* Whether static functions have no names. */
bool symbol_files_are_stripped(const struct symbol_files *files);

/* As elf_file_visit_symbols(), for each file. */
void symbol_files_visit(const struct symbol_files *files, void (*visit)(const struct elf_symbol *symbol, void *context),
                        void *context);
void symbol_files_visit_some(const struct symbol_files *files, elf_symbol_test *is_wanted,
                             void (*visit)(const struct elf_symbol *symbol, void *context), void *context);
size_t symbol_files_count(const struct symbol_files *files);

#endif
