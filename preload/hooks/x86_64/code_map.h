/* Where an object's functions begin and end, and what jumps into the chosen ones from outside. */
#ifndef LIBPROF_CODE_MAP_H
#define LIBPROF_CODE_MAP_H

#include "preload/hooks/x86_64/far_branches.h"

struct code_map {
    const struct object *object;
    const struct selection *selection;
    far_branch_list far_branches;
};

/* Also gives each target a size, or a skip_reason. False without memory. */
bool code_map_make(struct code_map *map, const struct object *object, struct selection *selection);
void code_map_free(struct code_map *map);

/* The start of the function that holds `address`, or 0 if none is known. */
uintptr_t code_map_function_start(const struct code_map *map, uintptr_t address);

/* Whether a function begins at an address from `first` up to but not including `end`, or code outside `function` jumps
 * to one. */
bool code_map_is_entered(const struct code_map *map, const struct target *function, uintptr_t first, uintptr_t end);

/* Whether any of the function's own bytes look like a branch to its entry, or to an address from there up to `end`. */
bool code_map_may_loop_back(const struct code_map *map, const struct target *function, uintptr_t end);

#endif
