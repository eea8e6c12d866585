/* What both the library and the command need of the instruction set. All but the name is safe in hook code. */
#ifndef LIBPROF_CPU_H
#define LIBPROF_CPU_H

#include <cpuid.h>
#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

/* As `uname -m` prints it, and as people write it. */
#define CPU_ARCHITECTURE "x86_64"
#define CPU_TITLE "x86-64"
/* What reports call the counter, and what the kernel's list of clock sources does. */
#define CPU_COUNTER_NAME "tsc"
/* The letters with which compilers begin the suffix of a function's copy for some processors. A space follows each. */
#define CPU_FEATURE_WORDS "mmx sse ssse avx avxvnni fma xop bmi popcnt aes pclmul gfni vpclmulqdq "

enum { CPU_ELF_MACHINE = EM_X86_64, CPU_NAME_SIZE = 49 };

/* Returns the result or a negative errno, and leaves errno alone. */
static inline long cpu_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return result;
}

static inline uint64_t cpu_counter(void)
{
    return __builtin_ia32_rdtsc();
}

/* Whether the counter keeps one rate, whatever the speed of the core and while it sleeps. */
static inline bool cpu_counter_is_steady(void)
{
    enum { POWER_MANAGEMENT_LEAF = 0x80000007, INVARIANT_TSC = 1 << 8 };
    unsigned eax, ebx, ecx, edx;
    /* Every x86-64 processor has this leaf, and in a virtual machine each question takes microseconds. */
    __cpuid(POWER_MANAGEMENT_LEAF, eax, ebx, ecx, edx);
    return edx & INVARIANT_TSC;
}

/* Zero, since the counter advances in less time than reading it takes. */
static inline unsigned cpu_counter_resolution_ns(void)
{
    return 0;
}

/* The model's name, which may have spaces at either end. */
static inline void cpu_name(char name[CPU_NAME_SIZE])
{
    const unsigned first_name_leaf = 0x80000002;
    unsigned words[3][4] = {{0}};
    for (unsigned i = 0; i < 3; i++)
        __get_cpuid(first_name_leaf + i, &words[i][0], &words[i][1], &words[i][2], &words[i][3]);
    __builtin_memcpy(name, words, sizeof words);
    name[sizeof words] = '\0';
}

#endif
