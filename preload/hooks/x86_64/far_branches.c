#include "preload/hooks/x86_64/far_branches.h"

#include "preload/loader/address_sort.h"
#include "preload/loader/code_pieces.h"

#include <emmintrin.h>
#include <string.h>

enum { PADDING_REACH = 32, GRANULE = 64, BLOCK = 64, CHUNK = 4096, DISTANCE_SIZE = 4, PREFETCH_DISTANCE = 1024 };
/* If the chosen functions lie within so many bytes, few chunks have any distance that could lead to them. */
enum { NARROW_SPAN = 1 << 17 };

struct extent {
    uintptr_t start, end;
    bool stands_alone; /* it overlaps no other */
};

struct scan {
    far_branch_list *branches;
    struct extent *extents; /* of the chosen functions, by address */
    size_t count;
    size_t around_source; /* the last that starts at or before the code being scanned */
    uintptr_t to_bytes;   /* of the piece being scanned */
    uintptr_t lowest, granules;
    uint64_t *is_near; /* a bit for each granule from `lowest`, and then a clear one for all other addresses */
};

static bool map_extents(struct scan *scan, const struct selection *selection)
{
    scan->extents = memory_alloc_array(selection->targets.count, sizeof *scan->extents);
    uintptr_t highest = 0;
    for (size_t i = 0; scan->extents && i < selection->targets.count; i++) {
        const struct target *target = &selection->targets.items[i];
        if (target->skip_reason)
            continue;
        struct extent *extent = &scan->extents[scan->count++];
        *extent = (struct extent){target->address, target->address + target->size, target->address >= highest};
        if (!extent->stands_alone)
            extent[-1].stands_alone = false;
        /* A function within another is searched as far as the outer one goes. */
        highest = extent->end = extent->end > highest ? extent->end : highest;
    }
    if (scan->count == 0)
        return false;
    scan->lowest = scan->extents[0].start - PADDING_REACH;
    scan->granules = (highest + PADDING_REACH - scan->lowest) / GRANULE + 1;
    scan->is_near = memory_alloc_array(scan->granules / 64 + 1, sizeof *scan->is_near);
    for (const struct extent *extent = scan->extents; scan->is_near && extent < scan->extents + scan->count; extent++) {
        uintptr_t last = (extent->end + PADDING_REACH - scan->lowest) / GRANULE;
        for (uintptr_t granule = (extent->start - PADDING_REACH - scan->lowest) / GRANULE; granule <= last; granule++)
            scan->is_near[granule / 64] |= 1ULL << granule % 64;
    }
    return scan->is_near != NULL;
}

static bool holds(const struct extent *extent, uintptr_t address)
{
    return address >= extent->start && address < extent->end;
}

static bool matters(struct scan *scan, uintptr_t source, uintptr_t target)
{
    while (scan->around_source + 1 < scan->count && scan->extents[scan->around_source + 1].start <= source)
        scan->around_source++;
    const struct extent *own = &scan->extents[scan->around_source];
    if (holds(own, source) && (!own->stands_alone || holds(own, target)))
        return !own->stands_alone || target < own->start + FAR_BRANCHES_HEAD;
    const struct extent *before = scan->extents;
    for (size_t count = scan->count; count > 1; count -= count / 2)
        before += before[count / 2].start < target ? count / 2 : 0;
    const struct extent *after = before + (before->start < target);
    return (target > before->start && target < before->end + PADDING_REACH) ||
           (after < scan->extents + scan->count && target < after->start && target >= after->start - PADDING_REACH);
}

static uintptr_t target_of(const struct scan *scan, uintptr_t source)
{
    int32_t distance;
    __builtin_memcpy(&distance, (const void *)(source + scan->to_bytes + 1), sizeof distance);
    return source + 1 + sizeof distance + (uintptr_t)distance;
}

static void note(struct scan *scan, uintptr_t source)
{
    struct far_branch *branch = matters(scan, source, target_of(scan, source)) ? ARRAY_APPEND(scan->branches) : NULL;
    if (branch)
        *branch = (struct far_branch){target_of(scan, source), source};
}

static inline bool leads_near(const struct scan *scan, uintptr_t source)
{
    uintptr_t granule = (target_of(scan, source) - scan->lowest) / GRANULE;
    granule = granule < scan->granules ? granule : scan->granules;
    return scan->is_near[granule / 64] >> granule % 64 & 1;
}

/* Unlike its neighbours this file is never hook code, so it may use vector registers. */
#define USES_VECTORS __attribute__((target("sse2")))

/* A bit for each of 16 bytes that is E8, E9, or 8x after 0F. */
USES_VECTORS static inline uint64_t opcodes_among(uintptr_t address)
{
    __m128i bytes = _mm_loadu_si128((const __m128i *)address), before = _mm_loadu_si128((const __m128i *)(address - 1));
    __m128i jumps = _mm_cmpeq_epi8(_mm_or_si128(bytes, _mm_set1_epi8(1)), _mm_set1_epi8((char)0xE9));
    __m128i branches =
        _mm_and_si128(_mm_cmpeq_epi8(before, _mm_set1_epi8(0x0F)), _mm_cmplt_epi8(bytes, _mm_set1_epi8((char)0x90)));
    return (uint64_t)_mm_movemask_epi8(_mm_or_si128(jumps, branches));
}

/* Looks only at the upper half of each distance that the chunk could hold, which hardly varies across it. */
USES_VECTORS static bool may_lead_near(const struct scan *scan, uintptr_t chunk)
{
    uintptr_t least = scan->lowest - (chunk + CHUNK + DISTANCE_SIZE), span = scan->granules * GRANULE + CHUNK;
    if (span > NARROW_SPAN)
        return true;
    const __m128i first = _mm_set1_epi16((short)(least >> 16)),
                  further = _mm_set1_epi16((short)((least % 65536 + span) >> 16));
    const char *halves = (const char *)(chunk + scan->to_bytes + 1 + DISTANCE_SIZE / 2);
    __m128i found = _mm_setzero_si128();
    for (unsigned block = 0; block < CHUNK; block += BLOCK) {
        __builtin_prefetch(halves + block + PREFETCH_DISTANCE);
#pragma GCC unroll 8
        for (size_t load = 0; load < BLOCK / 8; load++) {
            __m128i values = _mm_loadu_si128((const __m128i *)(halves + block + load / 2 * 16 + load % 2));
            found = _mm_or_si128(
                found, _mm_cmpeq_epi16(_mm_subs_epu16(_mm_sub_epi16(values, first), further), _mm_setzero_si128()));
        }
    }
    return _mm_movemask_epi8(found);
}

/* Each step writes an offset and then decides whether to keep it, since a branch on code bytes cannot be predicted. */
USES_VECTORS static void scan_chunk(struct scan *scan, uintptr_t chunk)
{
    uint16_t offsets[CHUNK + 1];
    size_t count = 0;
    for (unsigned block = 0; block < CHUNK; block += BLOCK) {
        uintptr_t address = chunk + scan->to_bytes + block;
        __builtin_prefetch((const void *)(address + PREFETCH_DISTANCE));
        uint64_t found = opcodes_among(address) | opcodes_among(address + 16) << 16 |
                         opcodes_among(address + 32) << 32 | opcodes_among(address + 48) << 48;
        do {
#pragma GCC unroll 4
            for (int step = 0; step < 4; step++) {
                offsets[count] = (uint16_t)(block + (unsigned)__builtin_ctzll(found | 1ULL << 63));
                count += found != 0;
                found &= found - 1;
            }
        } while (found);
    }
    for (size_t i = 0; i < count; i++) {
        if (leads_near(scan, chunk + offsets[i]))
            note(scan, chunk + offsets[i]);
    }
}

static void scan_byte(struct scan *scan, uintptr_t address, bool is_first)
{
    const uint8_t *byte = (const uint8_t *)(address + scan->to_bytes);
    if (((*byte & 0xFE) == 0xE8 || (!is_first && byte[-1] == 0x0F && (*byte & 0xF0) == 0x80)) &&
        leads_near(scan, address))
        note(scan, address);
}

static void scan_piece(const struct code_piece *piece, void *context)
{
    struct scan *scan = context;
    uintptr_t start = piece->segment_start, end = piece->segment_end;
    scan->to_bytes = piece->to_bytes;
    if (piece->start == start)
        scan->around_source = 0;
    for (uintptr_t address = piece->start; address < piece->end && address + DISTANCE_SIZE < end;) {
        bool is_whole_chunk = address > start && address % CHUNK == 0 && address + CHUNK + DISTANCE_SIZE <= end;
        if (!is_whole_chunk)
            scan_byte(scan, address, address == start);
        else if (may_lead_near(scan, address))
            scan_chunk(scan, address);
        address += is_whole_chunk ? CHUNK : 1;
    }
}

void far_branches_find(far_branch_list *branches, const struct object *object, const struct selection *selection)
{
    struct scan scan = {.branches = branches};
    if (map_extents(&scan, selection))
        code_pieces_visit(object, selection->file, scan_piece, &scan);
    address_sort((uintptr_t *)branches->items, branches->count, sizeof *branches->items / sizeof(uintptr_t));
    memory_free(scan.extents);
    memory_free(scan.is_near);
}
