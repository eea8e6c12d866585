/* libprof.h: mark ranges of a C or C++ program for libprof. Copy this file into your project; there is nothing to link.
 *
 *     void step(void)
 *     {
 *         LIBPROF_FUNCTION();             // a range named "step", to the end of the block
 *         libprof_begin("solve");
 *         libprof_number("rows", rows);   // "solve" is reported for each number of rows
 *         solve();
 *         libprof_end();
 *     }
 *
 * Without LD_PRELOAD=libprof.so a mark costs one load and one branch. Define LIBPROF_DISABLE to compile marks away.
 * Marks may be used on any thread and in signal handlers. A name is copied, so it need not outlive the call.
 *
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef LIBPROF_H
#define LIBPROF_H

#if defined(__GNUC__) && defined(__linux__) && defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__)) && \
    !defined(LIBPROF_DISABLE)

/* The address of a function that the loader fills in if the library is there. C cannot say this: in a fixed-address
 * executable the compiler would have the linker settle a weak reference as null. */
#ifdef __aarch64__
#define LIBPROF_LOOK_UP_(symbol, address) \
    __asm__(".weak " #symbol "\n\tadrp %0, :got:" #symbol "\n\tldr %0, [%0, :got_lo12:" #symbol "]" : "=r"(address))
#else
#define LIBPROF_LOOK_UP_(symbol, address) \
    __asm__(".weak " #symbol "\n\t{movq " #symbol "@GOTPCREL(%%rip), %0|mov %0, QWORD PTR [rip + " #symbol \
            "@GOTPCREL]}" \
            : "=r"(address))
#endif

/* Opens a range on this thread. */
static __inline__ void libprof_begin(const char *name)
{
    void (*begin)(const char *);
    LIBPROF_LOOK_UP_(libprof_range_begin, begin);
    if (__builtin_expect(begin != 0, 0))
        begin(name);
}

/* Closes the range that this thread opened last. */
static __inline__ void libprof_end(void)
{
    void (*end)(void);
    LIBPROF_LOOK_UP_(libprof_range_end, end);
    if (__builtin_expect(end != 0, 0))
        end();
}

/* Attaches a number to this thread's innermost range or wrapped function, whose calls are then grouped by it. The keys
 * "flops" and "bytes" make no group: they add to the work that the call has done. */
static __inline__ void libprof_number(const char *key, long number)
{
    void (*attach)(const char *, long);
    LIBPROF_LOOK_UP_(libprof_frame_number, attach);
    if (__builtin_expect(attach != 0, 0))
        attach(key, number);
}

/* The same for a text, which is copied. */
static __inline__ void libprof_label(const char *key, const char *label)
{
    void (*attach)(const char *, const char *);
    LIBPROF_LOOK_UP_(libprof_frame_label, attach);
    if (__builtin_expect(attach != 0, 0))
        attach(key, label);
}

/* Leaves out the calls and ranges that any thread begins, until libprof_resume(). Pauses do not nest. */
static __inline__ void libprof_pause(void)
{
    void (*change)(void);
    LIBPROF_LOOK_UP_(libprof_recording_pause, change);
    if (__builtin_expect(change != 0, 0))
        change();
}

static __inline__ void libprof_resume(void)
{
    void (*change)(void);
    LIBPROF_LOOK_UP_(libprof_recording_resume, change);
    if (__builtin_expect(change != 0, 0))
        change();
}

static __inline__ void libprof_end_scope_(const char *unused)
{
    (void)unused;
    libprof_end();
}

#define LIBPROF_PASTE_(a, b) a##b
#define LIBPROF_VARIABLE_(number) LIBPROF_PASTE_(libprof_scope_, number)

/* A range from here to the end of the enclosing block. */
#define LIBPROF_SCOPE(name) \
    const char LIBPROF_VARIABLE_(__COUNTER__) __attribute__((cleanup(libprof_end_scope_), unused)) = \
        (libprof_begin(name), 0)

#else

#ifndef LIBPROF_DISABLE
#pragma message("libprof.h: marks do nothing here, for they need GCC or Clang and Linux on x86-64 or aarch64. " \
                "Define LIBPROF_DISABLE to accept that.")
#endif

#define libprof_begin(name) ((void)(name))
#define libprof_end() ((void)0)
#define libprof_number(key, number) ((void)(key), (void)(number))
#define libprof_label(key, label) ((void)(key), (void)(label))
#define libprof_pause() ((void)0)
#define libprof_resume() ((void)0)
#define LIBPROF_SCOPE(name) ((void)(name))

#endif

/* A range named for the enclosing function. */
#define LIBPROF_FUNCTION() LIBPROF_SCOPE(__func__)

#endif
