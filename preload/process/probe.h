/* Asks the kernel whether an address may be touched, and changes nothing there. Of the system calls that can tell,
 * futex is one that every sandbox allows. Hook code. */
#ifndef LIBPROF_PROBE_H
#define LIBPROF_PROBE_H

#include "report/base/sys.h"

#include <linux/futex.h>
#include <stdbool.h>

static inline long probe_for_reading(uintptr_t address)
{
    enum { UNLIKELY_VALUE = 0x5A17C3E9 };
    const struct timespec no_wait = {0};
    return SYS(futex, address & -sizeof(uint32_t), FUTEX_WAIT_PRIVATE, UNLIKELY_VALUE, &no_wait);
}

static inline bool probe_is_readable(uintptr_t address)
{
    return probe_for_reading(address) != -EFAULT;
}

/* The same, but false if the kernel would not look. */
static inline bool probe_is_surely_readable(uintptr_t address)
{
    return probe_for_reading(address) == -EAGAIN;
}

static inline bool probe_is_writable(uintptr_t address)
{
    uint32_t awaited_by_none = 0;
    return SYS(futex, &awaited_by_none, FUTEX_WAKE_OP_PRIVATE, 0, 0, address & -sizeof(uint32_t),
               FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

#endif
