// Shared by all cases. A case that behaved properly prints exactly "ok\n".
#ifndef CHECK_H
#define CHECK_H
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A function to be wrapped: never inlined, cloned, merged or renamed.
// clang has no noipa, but assumes nothing about a weak function.
#ifdef __clang__
#define OPAQUE __attribute__((noinline, weak))
#define LOCAL_TARGET static __attribute__((noinline, used))
#else
#define OPAQUE __attribute__((noipa))
#define LOCAL_TARGET static OPAQUE
#endif
#ifdef __cplusplus
#define TARGET extern "C" OPAQUE
#else
#define TARGET OPAQUE
#endif

// Placed after a call, keeps it from becoming a tail call or a loop.
#define KEEP(x) __asm__ volatile("" : "+r"(x))

// Brackets a target written in assembly.
#define ASM_BEGIN(name) ".globl " #name "\n.type " #name ",%function\n" #name ":\n.cfi_startproc\n"
#define ASM_END(name) ".cfi_endproc\n.size " #name ",.-" #name "\n"

#define CHECK(cond) \
    do { \
        if (!(cond)) { \
            fprintf(stderr, "FAILED line %d: %s\n", __LINE__, #cond); \
            _exit(1); \
        } \
    } while (0)

// Cheap arithmetic that gives a target an ordinary body of more than 5 bytes.
static inline __attribute__((always_inline)) long mix(long x) { return x * 100003 + 7001; }

// Unbuffered, so the line survives _exit, exec and fatal signals.
static inline int ok(void) { return write(1, "ok\n", 3) == 3 ? 0 : 1; }
#endif
