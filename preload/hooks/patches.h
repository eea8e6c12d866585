/* The changes to one object's code: made, taken back, and looked for. Isolated. */
#ifndef LIBPROF_PATCHES_H
#define LIBPROF_PATCHES_H

#include "machine.h"
#include "preload/hooks/selection.h"
#include "report/base/memory.h"

struct code_edit {
    uintptr_t address;
    uintptr_t destination;           /* of the jump that it is, or is a part of */
    const struct libprof_site *site; /* of an entry, unless it is only for libprof's own needs */
    bool is_entry;                   /* and so the last of its function's */
    bool is_known_lost;
    uint8_t size;
    uint8_t patched[MACHINE_LONGEST_JUMP], original[MACHINE_LONGEST_JUMP];
};

/* An instruction inside a patch, and its copy in the trampoline. */
struct code_move {
    uintptr_t original, copy;
};

struct patches {
    void *trampolines; /* NULL if there is nothing to patch */
    size_t size;
    int extra_protection; /* of the object's code, beyond what its segments say */
    /* By function, from low addresses to high; and of each function, a jump after what it leads to. */
    ARRAY_OF(struct code_edit) edits;
    ARRAY_OF(struct code_move) moves; /* only of patches that are held back */
    const uintptr_t *mark; /* in the object's memory, and gone if it is loaded afresh; NULL if there was no room */
};

/* While this is set, a commit does all but write the code. `libprof attach` does that, with every thread stopped. */
extern bool patches_are_held_back;

/* Starts the patches afresh, with writable memory for `size` bytes of trampolines. All of it is less than `reach` from
 * every address from `start` to `end`. False if no such memory is free. */
bool patches_map_near(struct patches *patches, size_t size, uintptr_t start, uintptr_t end, uintptr_t reach);

/* Makes the trampolines ready to run. If that fails, or no edit leads to them, it releases the patches. */
void patches_seal(struct patches *patches, struct selection *selection);

/* For each of the next two, no other thread may be running the object's code. Each returns NULL; or why not, with the
 * code as it was. */
const char *patches_commit(struct patches *patches, const struct object *object);

/* A call that is under way still returns safely. The trampolines stay mapped, since one may have been interrupted. */
const char *patches_revert(struct patches *patches, const struct object *object);

enum edit_state { EDIT_IN_PLACE, EDIT_UNDONE, EDIT_OVERWRITTEN };

/* The edit's bytes must be readable. */
enum edit_state patches_state_of(const struct code_edit *edit);

/* Whether the object that was patched is surely still there. It may have been unloaded. */
bool patches_mark_remains(const struct patches *patches);

/* Whether the object has its mark or any of its patches, rather than having been loaded afresh at the same address. */
bool patches_remain(const struct patches *patches, const struct object *object);

/* For patches that were never committed, or whose object has been unloaded. */
void patches_release(struct patches *patches);

/* The same if that is not certain. The trampolines stay, since the program may have kept a jump to one. */
void patches_abandon(struct patches *patches);

#endif
