/* What both the library and the command need of the instruction set. All but the name is safe in hook code. */
#ifndef LIBPROF_CPU_H
#define LIBPROF_CPU_H

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

/* As `uname -m` prints it, and as people write it. */
#define CPU_ARCHITECTURE "aarch64"
#define CPU_TITLE "aarch64"
/* What reports call the counter, and what the kernel's list of clock sources does. */
#define CPU_COUNTER_NAME "arch_sys_counter"
/* The letters with which compilers begin the suffix of a function's copy for some processors. A space follows each. */
#define CPU_FEATURE_WORDS "asimd simd neon sve sme lse dotprod crc aes sha "

enum { CPU_ELF_MACHINE = EM_AARCH64, CPU_NAME_SIZE = 49 };

/* The counter may step only every 40 ns. Ticks are finer, so that a mean of a few steps keeps its fraction. */
enum { CPU_TICK_BITS = 4 };

/* A system call clears SVE's predicates, and all of its vectors beyond NEON's 128 bits. While this is set, libprof
 * keeps them, since the caller of a wrapped function may have values there. */
extern bool cpu_keeps_scalable_vectors __attribute__((visibility("hidden")));
long cpu_syscall_keeping_vectors(long a, long b, long c, long d, long e, long f, long number)
    __attribute__((visibility("hidden")));

/* Returns the result or a negative errno, and leaves errno alone. */
static inline long cpu_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (cpu_keeps_scalable_vectors)
        return cpu_syscall_keeping_vectors(a, b, c, d, e, f, number);
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
    __asm__ volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
}

static inline uint64_t cpu_counter(void)
{
    uint64_t count;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
    return count << CPU_TICK_BITS;
}

/* Whether the counter keeps one rate, whatever the speed of the core and while it sleeps. The architecture says so. */
static inline bool cpu_counter_is_steady(void)
{
    return true;
}

/* The least by which the counter is seen to advance, rounded up; or zero if that is not known. Its stated frequency
 * does not tell: a counter of 1 GHz may advance by 40 at a time. */
unsigned cpu_counter_resolution_ns(void);

/* The model's name, which may have spaces at either end. */
void cpu_name(char name[CPU_NAME_SIZE]);

#endif
