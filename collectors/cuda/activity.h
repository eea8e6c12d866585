/* The GPU's side: CUPTI's buffers of records, one for each kernel, copy and memset that has run. Isolated. */
#ifndef LIBPROF_ACTIVITY_H
#define LIBPROF_ACTIVITY_H

#include <stdint.h>

/* Returns NULL, or why not. */
const char *activity_start(void);

/* `flags` are those of cuptiActivityFlushAll. */
void activity_flush(uint32_t flags);

#endif
