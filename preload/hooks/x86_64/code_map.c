#include "preload/hooks/x86_64/code_map.h"

#include "preload/hooks/x86_64/decode.h"

enum { SHORT_REACH = 130 };

/* How many of `count` items, which begin with an address at `key_offset` and are sorted by it, are at most `address`.
 */
static size_t count_up_to(const void *items, size_t count, size_t item_size, size_t key_offset, uintptr_t address)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (*(const uintptr_t *)((const char *)items + middle * item_size + key_offset) <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static size_t starts_up_to(const struct code_map *map, uintptr_t address)
{
    return count_up_to(map->selection->starts.items, map->selection->starts.count, sizeof(uintptr_t), 0, address);
}

uintptr_t code_map_function_start(const struct code_map *map, uintptr_t address)
{
    size_t count = starts_up_to(map, address);
    uintptr_t start = count ? map->selection->starts.items[count - 1] : 0;
    struct unwind_entry entry;
    if (object_find_unwind_entry(map->object, address, &entry) && entry.start > start)
        start = entry.start;
    const Elf64_Phdr *segment = object_segment_at(map->object, address, 1, PF_X);
    return segment && segment == object_segment_at(map->object, start, 1, PF_X) ? start : 0;
}

bool code_map_make(struct code_map *map, const struct object *object, struct selection *selection)
{
    unsigned failures = memory_failures();
    *map = (struct code_map){.object = object, .selection = selection};
    selection_measure(selection, object);
    far_branches_find(&map->far_branches, object, selection);
    return memory_failures() == failures;
}

void code_map_free(struct code_map *map)
{
    memory_free(map->far_branches.items);
}

/* Whether the byte at `source` belongs to a real branch to `target`. When in doubt, it does. */
static bool really_branches(const struct code_map *map, uintptr_t source, uintptr_t target)
{
    const Elf64_Phdr *segment = object_segment_at(map->object, source, 1, PF_X);
    uintptr_t address = code_map_function_start(map, source);
    struct instruction instruction;
    for (; address && decode(address, map->object->base + segment->p_vaddr + segment->p_memsz, &instruction);
         address = instruction_end(&instruction)) {
        if (instruction_end(&instruction) > source)
            return instruction.target == target;
    }
    return true;
}

static bool is_inside(const struct target *function, uintptr_t address)
{
    return address - function->address < function->size;
}

/* Which branches are looked for: real ones from outside `function`, or whatever looks like one inside it. */
struct inquiry {
    const struct target *function;
    bool is_for_own;
    uintptr_t first, end;
};

static bool answers(const struct code_map *map, const struct inquiry *inquiry, uintptr_t source, uintptr_t target)
{
    return is_inside(inquiry->function, source) ? inquiry->is_for_own
                                                : !inquiry->is_for_own && really_branches(map, source, target);
}

static bool has_short_branch(const struct code_map *map, const struct inquiry *inquiry)
{
    const Elf64_Phdr *segment = object_segment_at(map->object, inquiry->function->address, 1, PF_X);
    uintptr_t lowest = map->object->base + segment->p_vaddr, highest = lowest + segment->p_memsz;
    uintptr_t first = inquiry->first, size = inquiry->end - first;
    for (uintptr_t source = first - lowest > SHORT_REACH ? first - SHORT_REACH : lowest;
         source < first + size + SHORT_REACH && source + 2 <= highest; source++) {
        const uint8_t *bytes = (const uint8_t *)source;
        uintptr_t target = source + 2 + (uintptr_t)(int8_t)bytes[1];
        if (target - first < size && (bytes[0] == 0xEB || (bytes[0] & 0xF0) == 0x70 || (bytes[0] & 0xFC) == 0xE0) &&
            answers(map, inquiry, source, target))
            return true;
    }
    return false;
}

static bool has_branch(const struct code_map *map, const struct inquiry *inquiry)
{
    const struct far_branch *branches = map->far_branches.items;
    size_t count = map->far_branches.count;
    for (size_t i =
             count_up_to(branches, count, sizeof *branches, offsetof(struct far_branch, target), inquiry->first - 1);
         i < count && branches[i].target < inquiry->end; i++) {
        if (answers(map, inquiry, branches[i].source, branches[i].target))
            return true;
    }
    return has_short_branch(map, inquiry);
}

bool code_map_is_entered(const struct code_map *map, const struct target *function, uintptr_t first, uintptr_t end)
{
    return first < end && (code_map_function_start(map, end - 1) >= first ||
                           has_branch(map, &(struct inquiry){function, false, first, end}));
}

bool code_map_may_loop_back(const struct code_map *map, const struct target *function, uintptr_t end)
{
    return end > function->address + FAR_BRANCHES_HEAD ||
           has_branch(map, &(struct inquiry){function, true, function->address, end});
}
