#include "report/model/compact/shares.h"

enum { PROCESS, CALLS, TOTAL, IN_CALLEES, GPU, BYTES, FLOPS, NUMBERS };

bool shares_append(share_list *list, const struct profile_share *share)
{
    const uint64_t numbers[NUMBERS] = {[PROCESS] = share->process, [CALLS] = share->calls,
                                       [TOTAL] = share->total_ns,  [IN_CALLEES] = share->total_ns - share->self_ns,
                                       [GPU] = share->gpu_ns,      [BYTES] = share->bytes,
                                       [FLOPS] = share->flops};
    return packed_append(list, numbers, NUMBERS);
}

bool shares_next(const share_list *list, size_t *offset, struct profile_share *share)
{
    if (*offset >= list->count)
        return false;
    uint64_t numbers[NUMBERS];
    *offset = packed_read(list, *offset, numbers, NUMBERS);
    *share = (struct profile_share){.process = numbers[PROCESS],
                                    .calls = numbers[CALLS],
                                    .total_ns = numbers[TOTAL],
                                    .self_ns = numbers[TOTAL] - numbers[IN_CALLEES],
                                    .gpu_ns = numbers[GPU],
                                    .bytes = numbers[BYTES],
                                    .flops = numbers[FLOPS]};
    return true;
}
