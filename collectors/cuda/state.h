/* What the parts of the CUDA collector share. */
#ifndef LIBPROF_CUDA_STATE_H
#define LIBPROF_CUDA_STATE_H

#include "collectors/collector.h"

enum { CUDA_MAX_DEVICES = 64 };

/* Those that the tracker does not keep. */
enum cuda_count { CUDA_DROPPED_RECORDS, CUDA_DISCARDED_BUFFERS, CUDA_UNTRACKED_ALLOCATIONS, CUDA_COUNTS };

/* NULL unless the collector is on. */
extern const struct libprof_services *cuda_services;
extern struct libprof_collector *cuda_self;
/* NULL until CUPTI has been loaded. */
extern struct libprof_tracker *cuda_tracker;

/* This is a child that was forked after CUDA had started. It has none of CUPTI's threads, and any lock may be held. */
extern bool cuda_is_inherited;

/* Any thread, isolated or not. */
void cuda_count(enum cuda_count which, uint64_t amount);

/* The rest is isolated. */

/* Brings these counts and the tracker's up to date in the report. */
void cuda_publish_counts(void);

/* For a new recording. */
void cuda_restart_counts(void);

enum cuda_state { CUDA_NOT_INJECTED, CUDA_STARTING, CUDA_RUNNING, CUDA_OVER };

enum cuda_state cuda_state(void);
/* Returns false, and changes nothing, unless the state is `from`. */
bool cuda_change_state(enum cuda_state from, enum cuda_state to);
bool cuda_is_running(void);

/* CUPTI has shut itself down, and any further call would start it again. */
void cuda_note_given_up(void);
bool cuda_has_given_up(void);

#endif
