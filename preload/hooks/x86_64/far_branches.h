/* Finds the bytes of an object that look like a call or jump with a 32-bit distance into a chosen function. Decoding
 * the whole object would take hundreds of times as long, so the few that matter are checked when they do. */
#ifndef LIBPROF_FAR_BRANCHES_H
#define LIBPROF_FAR_BRANCHES_H

#include "preload/hooks/selection.h"

/* Of a function's own branches, only those that lead this near its entry are sure to be listed. */
enum { FAR_BRANCHES_HEAD = 32 };

struct far_branch {
    uintptr_t target;
    uintptr_t source; /* the last byte of the opcode */
};

typedef ARRAY_OF(struct far_branch) far_branch_list;

/* Lists, by target, those that lead past the entry of a function in `selection`, or into the padding around it, and a
 * function's own that lead to its entry. memory_failures() tells whether the list is whole. */
void far_branches_find(far_branch_list *branches, const struct object *object, const struct selection *selection);

#endif
