/* Where an object's functions begin and end, and what jumps into the chosen ones from outside. */
#ifndef LIBPROF_CODE_MAP_H
#define LIBPROF_CODE_MAP_H

#include "preload/hooks/selection.h"

struct far_branch {
    uintptr_t source, target;
};

struct code_map {
    const struct object *object;
    const struct selection *selection;
    ARRAY_OF(struct far_branch) far_branches; /* bytes that look like one; sorted by target */
};

/* Also gives each target a size, or a skip_reason. False without memory. */
bool code_map_make(struct code_map *map, const struct object *object, struct selection *selection);
void code_map_free(struct code_map *map);

/* The start of the function that holds `address`, or 0 if none is known. */
uintptr_t code_map_function_start(const struct code_map *map, uintptr_t address);

/* Whether a function begins at an address from `first` up to but not including `end`, or code outside `function` jumps
 * to one. */
bool code_map_is_entered(const struct code_map *map, const struct target *function, uintptr_t first, uintptr_t end);

#endif
