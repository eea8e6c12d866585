/* Reads CUPTI's records of kernels, copies and memsets. Isolated; any thread. */
#ifndef LIBPROF_RECORDS_H
#define LIBPROF_RECORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Makes cuda_tracker, without calling CUPTI. False without memory. */
bool records_init(void);

/* Returns false if CUPTI could not read the buffer to its end. */
bool records_read(uint8_t *buffer, size_t size);

#endif
