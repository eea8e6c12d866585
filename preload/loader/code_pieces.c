#include "preload/loader/code_pieces.h"

#include "machine.h"
#include "report/base/sys.h"

#include <sys/mman.h>

enum { PIECE_SIZE = 2 << 20 };

/* Pages of the loaded code cannot be given back, since any may hold a patch or a breakpoint. So a large segment is read
 * from libprof's own mapping of the file, unless the loader has written to it. */
static const unsigned char *copy_in_file(const struct object *object, const struct elf_file *file,
                                         const Elf64_Phdr *segment)
{
    if (segment->p_filesz <= PIECE_SIZE || segment->p_flags & PF_W ||
        object_dynamic_value(object, DT_FLAGS) & DF_TEXTREL)
        return NULL;
    return elf_file_bytes(file, segment->p_offset, segment->p_filesz).data;
}

static void give_back(const struct code_piece *piece)
{
    uintptr_t start = (piece->start + piece->to_bytes) & -machine_page_size();
    SYS(madvise, start, piece->end + piece->to_bytes - start, MADV_DONTNEED);
}

void code_pieces_visit(const struct object *object, const struct elf_file *file,
                       void (*visit)(const struct code_piece *piece, void *context), void *context)
{
    for (const Elf64_Phdr *segment = object->segments; segment < object->segments + object->segment_count; segment++) {
        if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_X)) != (PF_R | PF_X))
            continue;
        uintptr_t start = object->base + segment->p_vaddr, end = start + segment->p_filesz;
        const unsigned char *copy = copy_in_file(object, file, segment);
        struct code_piece piece = {start, start, start, end, copy ? (uintptr_t)copy - start : 0};
        for (; piece.start < end; piece.start = piece.end) {
            uintptr_t boundary = ((piece.start + piece.to_bytes) | (PIECE_SIZE - 1)) + 1 - piece.to_bytes;
            piece.end = boundary < end ? boundary : end;
            visit(&piece, context);
            if (copy)
                give_back(&piece);
        }
    }
}
