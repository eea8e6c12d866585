#include "abi.h"

#include <sys/auxv.h>

void *abi_resolve(uintptr_t resolver)
{
    const uint64_t has_second_argument = 1ULL << 62;
    const struct {
        uint64_t size, features, more_features;
    } processor = {sizeof processor, getauxval(AT_HWCAP), getauxval(AT_HWCAP2)};
    return ((void *(*)(uint64_t, const void *))resolver)(processor.features | has_second_argument, &processor);
}
