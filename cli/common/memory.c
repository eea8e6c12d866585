#include "report/base/memory.h"

#include <stdlib.h>
#include <string.h>

static _Atomic unsigned failures;

void *memory_alloc(size_t size)
{
    void *block = calloc(1, size ? size : 1);
    if (!block)
        failures++;
    return block;
}

bool memory_enlarge(void *block_pointer, size_t used, size_t size)
{
    (void)used;
    void *block;
    memcpy(&block, block_pointer, sizeof block);
    if (!(block = realloc(block, size))) {
        failures++;
        return false;
    }
    memcpy(block_pointer, &block, sizeof block);
    return true;
}

void memory_free(void *block)
{
    free(block);
}

unsigned memory_failures(void)
{
    return failures;
}
