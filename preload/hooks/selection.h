/* Chooses the functions of one object that the patterns ask for. Isolated. */
#ifndef LIBPROF_SELECTION_H
#define LIBPROF_SELECTION_H

#include "preload/hooks/special.h"
#include "preload/loader/object.h"
#include "report/base/memory.h"
#include "report/elf/suffixes.h"

#include <stdint.h>

/* One symbol that one pattern matched. */
struct match {
    uintptr_t address;
    size_t size;
    const char *symbol;
    const Elf64_Sym *entry;
    const struct special_function *special;
    size_t pattern;        /* its index; SIZE_MAX if the symbol is here only for being special */
    unsigned rank;         /* among aliases, lowest first */
    enum suffix_kind part; /* if the pattern names only the function that this is a part of; else SUFFIX_OF_COPY */
    bool excluded;
    bool unresolved; /* an IFUNC whose resolver could not be called, so `address` is the resolver's */
};

/* One address to wrap, with all its aliases. */
struct target {
    uintptr_t address;
    size_t size;        /* 0 if no symbol gives it */
    const char *symbol; /* the alias asked for */
    const char *twin;   /* another function that has the same code, or NULL */
    bool is_wanted;     /* by the user; otherwise only by libprof */
    unsigned flags;     /* enum hook_flag */
    const char *untimed_reason;
    const char *skip_reason; /* constant text; NULL while it can be wrapped */
    const struct libprof_site *site;
    const struct bound_rule *bound; /* NULL unless its arguments are read */
    const struct match *matches;
    size_t match_count;
};

struct selection {
    ARRAY_OF(struct target) targets; /* by address */
    ARRAY_OF(struct match) matches;
    ARRAY_OF(uintptr_t) starts;  /* of every function, wanted or not; sorted */
    const struct elf_file *file; /* the object's own */
    const char *label;           /* the object's name in rows */
    uintptr_t get_cfa;           /* the object's _Unwind_GetCFA, if the object is libunwind */
};

/* Whether any pattern, or libprof itself, needs a look at the object's symbols. */
bool selection_concerns(const struct object *object);
/* Whether that is because of a pattern, and not only for libprof's own needs. */
bool selection_has_pattern_for(const struct object *object);

/* Strings stay valid while `files` is open. IFUNC resolvers run only if `is_relocated`. False without memory. */
bool selection_make(struct selection *selection, const struct object *object, const struct symbol_files *files,
                    bool is_relocated);
void selection_free(struct selection *selection);

/* Gives each target a size, or a skip_reason. */
void selection_measure(struct selection *selection, const struct object *object);

/* Gives `reason` to each target that has none. */
void selection_skip_rest(struct selection *selection, const char *reason);

#endif
