/* The call tree in pieces. A table only adds the tree up, and a large job's would take ten times the memory if it were
 * whole. So a merge for a table leaves the profile's `nodes` empty, and whatever a table prints reads the tree through
 * pieces_visit(). A piece has all the nodes of some processes, without their counters and locations. */
#ifndef LIBPROF_PIECES_H
#define LIBPROF_PIECES_H

#include "report/model/profile.h"

/* `piece` is the profile with one piece as its `nodes`, numbered from 1. */
typedef void piece_visitor(const struct profile *piece, void *context);

/* In order; once if the tree is whole. A failed allocation leaves pieces out, and shows in memory_failures(). */
void pieces_visit(const struct profile *profile, piece_visitor *visit, void *context);

static inline size_t pieces_count_nodes(const struct profile *profile)
{
    return profile->pieces.node_count + profile->nodes.count;
}

/* For a merge, between two addends: once `nodes` are enough for a piece, moves them into one. */
void pieces_pack_if_full(struct profile *profile);
/* After the last addend. It makes the last piece, which stays unpacked. */
void pieces_finish(struct profile *profile);

#endif
