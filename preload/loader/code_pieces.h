/* Goes through all of an object's code without leaving it resident. Isolated. */
#ifndef LIBPROF_CODE_PIECES_H
#define LIBPROF_CODE_PIECES_H

#include "preload/loader/object.h"

struct code_piece {
    uintptr_t start, end;
    uintptr_t segment_start, segment_end;
    /* Added to any address of the segment, it gives the place to read. The two agree modulo the size of a page. */
    uintptr_t to_bytes;
};

/* Visits the pieces of each readable and executable segment in order. Those within a segment meet at page boundaries.
 * `file` is the object's own, as symbol_files_open() maps it. */
void code_pieces_visit(const struct object *object, const struct elf_file *file,
                       void (*visit)(const struct code_piece *piece, void *context), void *context);

#endif
