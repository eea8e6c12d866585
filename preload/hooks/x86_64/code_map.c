#include "preload/hooks/x86_64/code_map.h"

#include "preload/hooks/x86_64/decode.h"

#include <emmintrin.h>
#include <stdlib.h>
#include <string.h>

enum { PADDING_REACH = 32, SHORT_REACH = 130, BLOCK = 16 };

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

static void find_extent(const struct code_map *map, struct target *target)
{
    struct unwind_entry entry;
    bool has_entry = object_find_unwind_entry(map->object, target->address, &entry) && target->address < entry.end;
    if (has_entry && !(entry.start == target->address ? entry.starts_as_a_call : entry.has_no_frame))
        target->skip_reason = "its unwind table shows no return address on top of the stack, so it is no entry point";
    size_t next = starts_up_to(map, target->address);
    if (!target->size && has_entry)
        target->size = entry.end - target->address;
    else if (!target->size && next < map->selection->starts.count)
        target->size = map->selection->starts.items[next] - target->address;
    if (!target->skip_reason && (!target->size || !object_segment_at(map->object, target->address, target->size, PF_X)))
        target->skip_reason = "nothing tells where it ends";
}

/* `displacement` is the address of the four bytes after an opcode. */
static void note_far_branch(struct code_map *map, uintptr_t opcode, uintptr_t displacement)
{
    int32_t distance;
    memcpy(&distance, (const void *)displacement, sizeof distance);
    uintptr_t target = displacement + sizeof distance + (uintptr_t)distance;
    const struct target *targets = map->selection->targets.items;
    size_t count = count_up_to(targets, map->selection->targets.count, sizeof *targets,
                               offsetof(struct target, address), target - 1);
    /* Chosen functions may overlap, so the function's own branches are left out later and not here. */
    if (count == 0 || target >= targets[count - 1].address + targets[count - 1].size + PADDING_REACH)
        return;
    struct far_branch *branch = ARRAY_APPEND(&map->far_branches);
    if (branch)
        *branch = (struct far_branch){opcode, target};
}

/* Finds every E8, E9 and 0F 8x. Decoding the whole object would take fifty times as long, so the few that matter are
 * checked when they do. */
static void scan_segment(struct code_map *map, uintptr_t start, uintptr_t end)
{
    for (uintptr_t block = start; block < end; block += BLOCK) {
        unsigned candidates = (1U << BLOCK) - 1;
        if (block + BLOCK < end) {
            __m128i bytes = _mm_loadu_si128((const __m128i *)block),
                    next = _mm_loadu_si128((const __m128i *)(block + 1));
            __m128i jumps = _mm_cmpeq_epi8(_mm_and_si128(bytes, _mm_set1_epi8((char)0xFE)), _mm_set1_epi8((char)0xE8));
            __m128i branches = _mm_and_si128(
                _mm_cmpeq_epi8(bytes, _mm_set1_epi8(0x0F)),
                _mm_cmpeq_epi8(_mm_and_si128(next, _mm_set1_epi8((char)0xF0)), _mm_set1_epi8((char)0x80)));
            candidates = (unsigned)_mm_movemask_epi8(_mm_or_si128(jumps, branches));
        }
        for (; candidates; candidates &= candidates - 1) {
            uintptr_t address = block + (unsigned)__builtin_ctz(candidates);
            const uint8_t *bytes = (const uint8_t *)address;
            if (address + 5 <= end && (bytes[0] & 0xFE) == 0xE8)
                note_far_branch(map, address, address + 1);
            else if (address + 6 <= end && bytes[0] == 0x0F && (bytes[1] & 0xF0) == 0x80)
                note_far_branch(map, address, address + 2);
        }
    }
}

static int compare_targets(const void *left, const void *right)
{
    uintptr_t a = ((const struct far_branch *)left)->target, b = ((const struct far_branch *)right)->target;
    return (a > b) - (a < b);
}

bool code_map_make(struct code_map *map, const struct object *object, struct selection *selection)
{
    unsigned failures = memory_failures();
    *map = (struct code_map){.object = object, .selection = selection};
    for (size_t i = 0; i < selection->targets.count; i++) {
        if (!selection->targets.items[i].skip_reason)
            find_extent(map, &selection->targets.items[i]);
    }
    for (const Elf64_Phdr *segment = object->segments; segment < object->segments + object->segment_count; segment++) {
        if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_X)) == (PF_R | PF_X))
            scan_segment(map, object->base + segment->p_vaddr, object->base + segment->p_vaddr + segment->p_filesz);
    }
    if (map->far_branches.count)
        qsort(map->far_branches.items, map->far_branches.count, sizeof(struct far_branch), compare_targets);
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

static bool has_short_branch_from_outside(const struct code_map *map, const struct target *function, uintptr_t first,
                                          uintptr_t end)
{
    const Elf64_Phdr *segment = object_segment_at(map->object, function->address, 1, PF_X);
    uintptr_t lowest = map->object->base + segment->p_vaddr, highest = lowest + segment->p_memsz;
    for (uintptr_t source = first - lowest > SHORT_REACH ? first - SHORT_REACH : lowest;
         source < end + SHORT_REACH && source + 2 <= highest; source++) {
        const uint8_t *bytes = (const uint8_t *)source;
        bool is_branch = bytes[0] == 0xEB || (bytes[0] & 0xF0) == 0x70 || (bytes[0] & 0xFC) == 0xE0;
        uintptr_t target = source + 2 + (uintptr_t)(int8_t)bytes[1];
        if (is_branch && target >= first && target < end && !is_inside(function, source) &&
            really_branches(map, source, target))
            return true;
    }
    return false;
}

bool code_map_is_entered(const struct code_map *map, const struct target *function, uintptr_t first, uintptr_t end)
{
    if (first >= end)
        return false;
    if (code_map_function_start(map, end - 1) >= first)
        return true;
    const struct far_branch *branches = map->far_branches.items;
    size_t count = map->far_branches.count;
    for (size_t i = count_up_to(branches, count, sizeof *branches, offsetof(struct far_branch, target), first - 1);
         i < count && branches[i].target < end; i++) {
        if (!is_inside(function, branches[i].source) && really_branches(map, branches[i].source, branches[i].target))
            return true;
    }
    return has_short_branch_from_outside(map, function, first, end);
}
