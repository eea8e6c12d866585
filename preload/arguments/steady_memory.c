#include "preload/arguments/steady_memory.h"

#include "preload/process/own_stack.h"
#include "preload/process/probe.h"

#include <sys/auxv.h>
#include <sys/mman.h>

enum { PAGE = MACHINE_SMALLEST_PAGE_SIZE, SPINS = 1000, NAPS = 5000, NAP_NS = 100000 };
/* Later kinds of advice, such as MADV_GUARD_INSTALL and MADV_HWPOISON, can make a page fault. */
enum { LAST_HARMLESS_ADVICE = 25 };

/* So that no stamp is that of a zeroed struct. */
uint64_t steady_memory_changes = 1;
uintptr_t steady_memory_asked_break;
uint64_t steady_memory_taken[STEADY_TAKEN_BITS / 64];

static struct steady_reader readers[STEADY_READERS];
static uint32_t readers_in_use;
static bool is_watched;
static uintptr_t in_program, heap_start;

void steady_memory_set_watched(bool is_watched_now)
{
    if (is_watched_now) {
        in_program = getauxval(AT_PHDR);
        heap_start = heap_start ?: (uintptr_t)SYS(brk, 0);
        __atomic_store_n(&steady_memory_asked_break, UINTPTR_MAX, __ATOMIC_SEQ_CST);
    }
    __atomic_store_n(&is_watched, is_watched_now, __ATOMIC_SEQ_CST);
    __atomic_add_fetch(&steady_memory_changes, 1, __ATOMIC_SEQ_CST);
}

static void begin_anew(struct steady_memory *memory, uint32_t block, uint64_t stamp)
{
    uint32_t index = block % STEADY_READERS, in_use = __atomic_load_n(&readers_in_use, __ATOMIC_SEQ_CST);
    while (in_use <= index &&
           !__atomic_compare_exchange_n(&readers_in_use, &in_use, index + 1, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
        continue;
    memory->reader = &readers[index].thread;
    memory->stack_high = own_stack_top();
    memory->stack_low = memory->stack_high;
    memory->has_whole_stack = false;
    for (size_t i = 0; i < STEADY_PAGES; i++)
        memory->pages[i].caller_span = 0;
    /* A signal handler may jump out of this hook at any point. */
    SIGNAL_FENCE();
    memory->stamp = stamp;
}

/* Page by page from the top, so that a guard keeps out the stack of a coroutine that happens to lie nearby. */
static void learn_stack(struct steady_memory *memory, uintptr_t position)
{
    while (position < memory->stack_low && !memory->has_whole_stack) {
        uintptr_t next = (memory->stack_low - 1) & -(uintptr_t)PAGE;
        if (probe_is_surely_readable(next))
            memory->stack_low = next;
        else
            memory->has_whole_stack = true;
    }
}

/* The loader unmaps libraries unseen, but not one that a call is to return to. */
static bool find_callers(struct steady_page *page, uintptr_t address, uintptr_t caller)
{
    uintptr_t start, end;
    page->lowest_caller = 0;
    page->caller_span = UINTPTR_MAX;
    page->is_of_heap = address >= heap_start && steady_memory_is_below_break(address);
    if (page->is_of_heap)
        return true;
    if (!object_table_extent(address, &start, &end))
        return false;
    if (in_program - start < end - start)
        return true;
    page->lowest_caller = start;
    page->caller_span = end - start;
    return caller - start < end - start;
}

void steady_memory_learn(struct steady_memory *memory, uint32_t block, const uintptr_t *return_slot, uintptr_t address)
{
    uint64_t stamp = steady_memory_stamp();
    if (!__atomic_load_n(&is_watched, __ATOMIC_SEQ_CST))
        return;
    if (memory->stamp != stamp)
        begin_anew(memory, block, stamp);
    /* A signal handler jumped out of an earlier read. */
    if (__atomic_load_n(memory->reader, __ATOMIC_RELAXED) == (uintptr_t)&this_thread)
        __atomic_store_n(memory->reader, 0, __ATOMIC_RELAXED);
    uintptr_t position = (uintptr_t)return_slot;
    if (address >= position && address < memory->stack_high && own_stack_holds(position)) {
        learn_stack(memory, position);
        return;
    }
    struct steady_page found = {.number = address / PAGE}, *place = &memory->pages[found.number % STEADY_PAGES];
    if (steady_memory_was_taken(found.number) || !find_callers(&found, address, *return_slot) ||
        !probe_is_surely_readable(address))
        return;
    place->caller_span = 0;
    SIGNAL_FENCE();
    place->number = found.number;
    place->lowest_caller = found.lowest_caller;
    place->is_of_heap = found.is_of_heap;
    SIGNAL_FENCE();
    place->caller_span = found.caller_span;
}

/* A reader may have been preempted. One that takes longer is gone, as after a fork, or waits for the calling thread. */
static void wait_for_reader(uintptr_t *reader)
{
    uintptr_t thread = __atomic_load_n(reader, __ATOMIC_SEQ_CST);
    if (!thread || thread == (uintptr_t)&this_thread)
        return;
    for (unsigned tries = 0; tries < SPINS + NAPS; tries++) {
        if (__atomic_load_n(reader, __ATOMIC_SEQ_CST) != thread)
            return;
        if (tries >= SPINS)
            SYS(nanosleep, &(const struct timespec){.tv_nsec = NAP_NS});
    }
    __atomic_compare_exchange_n(reader, &thread, 0, false, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
}

static void wait_for_readers(void)
{
    uint32_t count = __atomic_load_n(&readers_in_use, __ATOMIC_SEQ_CST);
    for (uint32_t i = 0; i < count; i++)
        wait_for_reader(&readers[i].thread);
}

static size_t in_whole_pages(size_t size)
{
    return (size + machine_page_size() - 1) & -machine_page_size();
}

static void take(uintptr_t start, size_t size)
{
    const uintptr_t most = (uintptr_t)STEADY_TAKEN_BITS * PAGE;
    uintptr_t page = start / PAGE;
    uintptr_t end = page + in_whole_pages(size < most ? size : most) / PAGE;
    while (page < end) {
        uintptr_t count = end - page < 64 - page % 64 ? end - page : 64 - page % 64;
        __atomic_fetch_or(&steady_memory_taken[page % STEADY_TAKEN_BITS / 64], UINT64_MAX >> (64 - count) << page % 64,
                          __ATOMIC_SEQ_CST);
        page += count;
    }
    wait_for_readers();
}

/* Programs map and unmap other memory all the time, which would soon set every bit. */
static void take_if_steady(uintptr_t start, size_t size, uintptr_t position)
{
    uintptr_t end = start + in_whole_pages(size);
    if (object_table_overlaps(start, end) ||
        (end > heap_start && start < (uintptr_t)__atomic_load_n(&__curbrk, __ATOMIC_RELAXED)) ||
        (end > position && start < own_stack_top() && own_stack_holds(position)))
        take(start, size);
}

static void move_break(uintptr_t asked)
{
    __atomic_store_n(&steady_memory_asked_break, asked, __ATOMIC_SEQ_CST);
    wait_for_readers();
}

void steady_memory_before_system_call(long number, const uintptr_t *arguments, uintptr_t position)
{
    uintptr_t start = arguments[0], size = arguments[1];
    int third = (int)arguments[2], fourth = (int)arguments[3];
    if (number == SYS_brk && start)
        move_break(start);
    if (number == SYS_pkey_mprotect || (number == SYS_mprotect && !(third & PROT_READ)) ||
        (number == SYS_madvise && (third == MADV_DONTFORK || third > LAST_HARMLESS_ADVICE)))
        take(start, size);
    if (number == SYS_munmap || number == SYS_mremap || (number == SYS_mmap && fourth & MAP_FIXED))
        take_if_steady(start, size, position);
    if (number == SYS_mremap && fourth & MREMAP_FIXED)
        take_if_steady(arguments[4], arguments[2], position);
}
