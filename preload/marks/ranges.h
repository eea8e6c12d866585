/* Ranges that a program marks for itself. Each domain has a stack of its own on each thread.
 * Safe anywhere, unless noted. */
#ifndef LIBPROF_RANGES_H
#define LIBPROF_RANGES_H

#include "preload/frames/frame_tags.h"
#include "preload/store/sites.h"

/* Isolated, once. */
void ranges_init(void);

/* capture_count_loss(), for a thread that may not have a block. */
void ranges_count_loss(enum capture_loss loss);

/* Finds or adds a domain. Past the limit it returns the default one. */
uint32_t ranges_domain(const char *name);

/* The site for a name, which may be NULL, in a domain. NULL without memory. */
const struct libprof_site *ranges_site(uint32_t domain, const char *name);

/* Every function below accepts a NULL site, and counts the range as lost. */

/* Returns the range's node, 0 if it could only be counted; or LIBPROF_LEFT_OUT. */
uint32_t ranges_push_site(uint32_t domain, const struct libprof_site *site);
/* For a part of something that the recording window has admitted. The thread must have a block, and `site` is not NULL.
 */
void ranges_push_admitted(uint32_t domain, const struct libprof_site *site);
/* Each returns the range's depth in its domain, from 0; or -1 if there is none. */
int ranges_push(uint32_t domain, const struct libprof_site *site);
int ranges_push_name(uint32_t domain, const char *name);
int ranges_pop(uint32_t domain);

/* Whether the thread has pushed more ranges of the domain than it has popped. */
bool ranges_are_open(uint32_t domain);

/* A range that may overlap others and end on any thread. Returns its handle, or 0. */
uint64_t ranges_start(const struct libprof_site *site);
void ranges_end(uint64_t handle);

/* An instant: counted, and of no length. */
void ranges_mark(const struct libprof_site *site);

#endif
