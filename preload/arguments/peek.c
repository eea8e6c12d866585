#include "preload/arguments/peek.h"

#include "report/base/sys.h"

#include <sys/uio.h>

enum { WORD = sizeof(uint64_t), LINE = PEEK_LINE_WORDS * WORD };

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a word's first byte is its lowest");

/* The kernel does the copy, so that not even memory which another thread unmaps at this moment can fault. */
static const uint64_t *copy_line(struct peek *peek, uintptr_t start)
{
    unsigned index = peek->reads % PEEK_LINES;
    struct iovec copy = {peek->lines[index], LINE}, original = {(void *)start, LINE};
    if (SYS(process_vm_readv, peek->thread->tid, &copy, 1, &original, 1) != LINE)
        return NULL;
    peek->starts[index] = start;
    peek->reads++;
    return peek->lines[index];
}

static bool read_word(struct peek *peek, uintptr_t address, uint64_t *word)
{
    uintptr_t offset = address % LINE, start = address - offset;
    if (peek_word_quickly(peek->steady, peek->return_slot, address, word))
        return true;
    if (address < MACHINE_SMALLEST_PAGE_SIZE)
        return false;
    const uint64_t *line = NULL;
    for (unsigned i = 0; i < PEEK_LINES && i < peek->reads; i++)
        line = peek->starts[i] == start ? peek->lines[i] : line;
    if (!line && peek->steady) {
        steady_memory_learn(peek->steady, peek->thread->id, peek->return_slot, address);
        if (steady_memory_read(peek->steady, peek->return_slot, address, word))
            return true;
    }
    line = line ?: copy_line(peek, start);
    if (line)
        *word = line[offset / WORD];
    return line != NULL;
}

bool peek_integer(struct peek *peek, uintptr_t address, unsigned width, int64_t *number)
{
    unsigned offset = address % WORD;
    uint64_t low, high = 0;
    if (width < 1 || width > WORD || !read_word(peek, address - offset, &low) ||
        (offset + width > WORD && !read_word(peek, address - offset + WORD, &high)))
        return false;
    uint64_t bits = offset ? low >> 8 * offset | high << 8 * (WORD - offset) : low;
    *number = (int64_t)(bits << 8 * (WORD - width)) >> 8 * (WORD - width);
    return true;
}

bool peek_string(struct peek *peek, uintptr_t address, size_t limit, char *copy)
{
    uint64_t word = 0;
    for (size_t length = 0; length < limit; length++, address++) {
        if ((length == 0 || address % WORD == 0) && !read_word(peek, address & -(uintptr_t)WORD, &word))
            return false;
        if (!(copy[length] = (char)(word >> address % WORD * 8)))
            return true;
    }
    copy[limit] = '\0';
    return true;
}
