/* Records of numbers in few bytes, to be read back in order. A zero takes one bit, and a small number a byte or two. */
#ifndef LIBPROF_PACKED_H
#define LIBPROF_PACKED_H

#include "report/base/array.h"

#include <stdint.h>

typedef ARRAY_OF(unsigned char) packed_records;

/* A record has at most 64 numbers. False without memory, with nothing changed. */
bool packed_append(packed_records *records, const uint64_t *numbers, size_t count);
/* Reads the record at `offset`, whose `count` the caller must know. Returns the offset of the next. */
size_t packed_read(const packed_records *records, size_t offset, uint64_t *numbers, size_t count);

#endif
