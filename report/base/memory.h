/* Allocation for code that runs both in the command and inside the profiled program.
 * cli/common/memory.c supplies it from malloc; preload/process/memory.c from mmap, because the program's heap may be
 * locked. */
#ifndef LIBPROF_MEMORY_H
#define LIBPROF_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

/* Returns zeroed memory aligned to 16 bytes, or NULL. */
void *memory_alloc(size_t size);
void memory_free(void *block);
/* Gives the block that `*block_pointer` points at, or NULL, a larger size, and may move it. Its first `used` bytes
 * stay, and the rest are not zeroed. False without memory, with nothing changed. */
bool memory_enlarge(void *block_pointer, size_t used, size_t size);
/* NULL too if the product does not fit a size_t. */
void *memory_alloc_array(size_t count, size_t item_size);

/* How many allocations have failed so far. jansson tolerates NULL values, so code that builds many of them compares
 * this before and after instead of checking each one. */
unsigned memory_failures(void);

/* Each returns a new string, or NULL. */
char *memory_copy_text(const char *text);
char *memory_copy_prefix(const char *text, size_t length);
char *memory_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Appends one zeroed item to a growable array and returns it, or NULL with the array unchanged.
 * The array is any struct with `items`, `count` and `capacity`. */
#define ARRAY_APPEND(array) \
    (memory_grow(&(array)->items, (array)->count, &(array)->capacity, sizeof *(array)->items) \
         ? &(array)->items[(array)->count++] \
         : NULL)
#define ARRAY_OF(type) \
    struct { \
        __typeof__(type) *items; \
        size_t count, capacity; \
    }
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

bool memory_grow(void *items_pointer, size_t count, size_t *capacity, size_t item_size);

#endif
