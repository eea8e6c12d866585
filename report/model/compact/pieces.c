#include "report/model/compact/pieces.h"

/* So many that what a visitor does for every row, once for each piece, costs little. */
enum { LEAST_NODES = 1 << 16 };

/* The parent, the thread and the process are stored as differences, which are mostly small or zero. */
enum { PARENT, ROW, CALLS, TOTAL, IN_CALLEES, GPU, THREAD, PROCESS, ESTIMATED, FOLDED, NUMBERS };

static bool pack_node(packed_records *records, size_t id, const struct profile_node *node,
                      const struct profile_node *previous)
{
    const uint64_t numbers[NUMBERS] = {[PARENT] = node->parent ? id - node->parent : 0,
                                       [ROW] = node->row,
                                       [CALLS] = node->calls,
                                       [TOTAL] = node->total_ns,
                                       [IN_CALLEES] = node->total_ns - node->self_ns,
                                       [GPU] = node->gpu_ns,
                                       [THREAD] = (uint64_t)node->thread ^ (uint64_t)previous->thread,
                                       [PROCESS] = node->process ^ previous->process,
                                       [ESTIMATED] = node->estimated,
                                       [FOLDED] = node->folded};
    return packed_append(records, numbers, NUMBERS);
}

static void unpack(const struct packed_piece *piece, struct profile_node *nodes)
{
    uint64_t numbers[NUMBERS], thread = 0, process = 0;
    for (size_t id = 1, offset = 0; id <= piece->node_count; id++) {
        offset = packed_read(&piece->records, offset, numbers, NUMBERS);
        thread ^= numbers[THREAD];
        process ^= numbers[PROCESS];
        nodes[id - 1] = (struct profile_node){.parent = numbers[PARENT] ? id - numbers[PARENT] : 0,
                                              .row = numbers[ROW],
                                              .process = process,
                                              .thread = (int64_t)thread,
                                              .folded = numbers[FOLDED],
                                              .calls = numbers[CALLS],
                                              .estimated = numbers[ESTIMATED],
                                              .total_ns = numbers[TOTAL],
                                              .self_ns = numbers[TOTAL] - numbers[IN_CALLEES],
                                              .gpu_ns = numbers[GPU]};
    }
}

void pieces_pack_if_full(struct profile *profile)
{
    static const struct profile_node none;
    const struct profile_node *nodes = profile->nodes.items;
    if (profile->nodes.count < LEAST_NODES)
        return;
    struct packed_piece piece = {.node_count = profile->nodes.count}, *place = NULL;
    bool is_packed = true;
    for (size_t i = 0; is_packed && i < piece.node_count; i++)
        is_packed = pack_node(&piece.records, i + 1, &nodes[i], i ? &nodes[i - 1] : &none);
    if (!is_packed || !(place = ARRAY_APPEND(&profile->pieces.packed))) {
        memory_free(piece.records.items);
        return;
    }
    *place = piece;
    ARRAY_EACH(node, profile->nodes)
        profile_node_free(node);
    profile->pieces.node_count += piece.node_count;
    profile->nodes.count = 0;
}

void pieces_finish(struct profile *profile)
{
    profile->pieces.last = profile->nodes;
    profile->pieces.node_count += profile->nodes.count;
    profile->nodes = (node_list){0};
}

void pieces_visit(const struct profile *profile, piece_visitor *visit, void *context)
{
    if (!profile->pieces.node_count) {
        visit(profile, context);
        return;
    }
    struct profile view = *profile;
    view.pieces = (struct tree_pieces){0};
    node_list unpacked = {0};
    ARRAY_EACH(piece, profile->pieces.packed) {
        if (ARRAY_RESERVE(&unpacked, piece->node_count)) {
            unpack(piece, unpacked.items);
            view.nodes = (node_list){unpacked.items, piece->node_count, piece->node_count};
            visit(&view, context);
        }
        view.pieces.nodes_before += piece->node_count;
    }
    memory_free(unpacked.items);
    view.nodes = profile->pieces.last;
    visit(&view, context);
}
