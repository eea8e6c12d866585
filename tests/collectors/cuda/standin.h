/* A stand-in for libcupti, built on NVIDIA's headers. It ends the process with status 99 on any use that the real one
 * forbids or is known to crash on. These functions are the driver's side of it, which tests/collectors/cuda/replay.c
 * plays.
 *
 *   STANDIN_FAIL=NAME:CODE  makes one CUPTI function fail; CODE may also be "hang", "crash" or "abort"
 *   STANDIN_VERSION=N       is the version that it reports
 *   STANDIN_REAL=PATH       has a real libcupti iterate the buffers, name the callbacks and check metrics */
#ifndef STANDIN_H
#define STANDIN_H

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <stdbool.h>

enum { STANDIN_VIOLATION = 99 };

/* The callback id of a driver function, or 0. */
CUpti_CallbackId standin_id_of(const char *function);

struct standin_call {
    CUpti_CallbackId id;
    uint32_t correlation;
    CUresult result;
    const void *parameters; /* NULL for a pointer that cannot be read, as is the next */
    const char *symbol;
    bool makes_graph_node;
    void (*inside)(void); /* runs between the two callbacks, unless it is NULL */
};

void standin_call(const struct standin_call *call);

/* Each device has one context. The calling thread's is that of device 0 until it is set. */
void standin_set_device(uint32_t device);
void standin_destroy_context(void);

/* CUPTI's clock, which starts near zero. */
uint64_t standin_now(void);
void standin_set_clock(uint64_t now);

/* Adds a record to the calling thread's buffer, if its kind is enabled. A kernel's name is shared, not copied. Until it
 * ends, which is never if its end is zero, only a forced flush takes its buffer. */
void standin_add_record(const CUpti_Activity *record, const char *name);
size_t standin_record_size(CUpti_ActivityKind kind);

void standin_drop_records(size_t count);
void standin_fail_fatally(const char *message);

/* Hands the client a buffer that it never lent, as happens beside a second profiler. */
void standin_complete_foreign_buffer(void);

/* Has the range profiler measure something that was never launched. */
void standin_add_stray_range(void);

/* Between the stand-in's own files. */
CUptiResult standin_enter(const char *function);
void standin_require(bool condition, const char *rule);
void *standin_real(const char *function);
uint32_t standin_version(void);
CUcontext standin_context(void);
/* Whether the range profiler took the kernel, whose record then has no times. */
bool standin_measure(const CUpti_ActivityKernel10 *kernel);
bool standin_is_profiling(void);
extern __thread bool standin_may_not_flush;
extern unsigned standin_open_captures;

#endif
