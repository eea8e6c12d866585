/* What each process of a merge added to a row. A job has a share for every rank and row, so they are kept packed. */
#ifndef LIBPROF_SHARES_H
#define LIBPROF_SHARES_H

#include "report/base/packed.h"

struct profile_share {
    size_t process;
    uint64_t calls, total_ns, self_ns, gpu_ns, bytes, flops;
};

/* Zeroed, it is empty. Its count is of bytes. */
typedef packed_records share_list;

/* False without memory. */
bool shares_append(share_list *list, const struct profile_share *share);
/* Reads the share at `*offset`, which is zero at first, and moves that on. False at the end. */
bool shares_next(const share_list *list, size_t *offset, struct profile_share *share);

#endif
