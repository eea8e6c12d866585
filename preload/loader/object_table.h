/* The one table of the objects that are loaded, as of its latest refresh. */
#ifndef LIBPROF_OBJECT_TABLE_H
#define LIBPROF_OBJECT_TABLE_H

#include "preload/loader/object.h"

struct loaded_object {
    uintptr_t start, end;
    /* Both count from 1 in the order of loading. A library that is closed and opened again often gets its old address,
     * and the loader does not tell that from one that stayed. So in doubt an object keeps its id, and gets a new
     * serial.
     */
    uint64_t id, serial;
    uint64_t path_hash;
    struct object object;
};

struct object_counts {
    uint64_t latest_serial;
    uint64_t unloads; /* changes whenever an address may have come to mean other code */
};

/* Anywhere: it takes no lock, so a signal handler and a forked child may call it. What the entry points to is the
 * loader's, and is gone if the object has been unloaded since the latest refresh. */
bool object_table_find(uintptr_t address, struct loaded_object *found);

/* Hook code. Whether any object has a byte from `start` up to `end`. */
bool object_table_overlaps(uintptr_t start, uintptr_t end);

/* Hook code. Where the object that holds `address` lies; false if there is none. */
bool object_table_extent(uintptr_t address, uintptr_t *start, uintptr_t *end);

/* It rises with each change of the table. */
extern uint64_t object_table_version __attribute__((visibility("hidden")));

/* The rest is isolated, and not for a holder of the process's lock. */

/* Brings the table up to date, quickly if nothing has changed. `counts` may be NULL. Returns 0; -ENOMEM; or -EDEADLK in
 * a forked child that may not ask the loader, as loader_locks.h explains. */
int object_table_refresh(struct object_counts *counts);

/* Under the load lock. The same, but it takes the list lock only if the list looks different. A library that was closed
 * and opened again at its old address, with no refresh in between, may escape it. */
int object_table_refresh_if_changed(uint64_t *latest_serial);

/* As object_table_refresh(), and then visits each object by address. None can be unloaded meanwhile, and `visit` must
 * not load any. */
int object_table_visit(struct object_counts *counts, void (*visit)(const struct loaded_object *loaded, void *context),
                       void *context);

/* The same, and then runs `work` once. */
int object_table_hold(void (*work)(void *context), void *context);

/* Gives the executable's entry its name, which is empty until then. */
void object_table_name_program(void);

#endif
