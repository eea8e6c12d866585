/* The slower way into frames_open(), for calls whose row or group depends on their arguments or on when they come.
 * Hook code. */
#ifndef LIBPROF_CHOSEN_FRAMES_H
#define LIBPROF_CHOSEN_FRAMES_H

#include "collectors/collector.h"
#include "preload/frames/frames.h"

/* As frames_open(), but returns LIBPROF_LEFT_OUT for a call outside the recording window. Unless `bound` is NULL, the
 * call is entering the gate, and `position` is its return slot. `has_countdown` is for budget_weigh_call(). */
uint32_t chosen_frames_open(const struct libprof_site *site, enum frame_kind kind, uintptr_t position, uint64_t tag,
                            const struct bound_rule *bound, bool has_countdown);

/* The same for a range, which is recorded in the group of arguments with the text `group` unless that is NULL. */
uint32_t chosen_frames_open_range(const struct libprof_site *site, uintptr_t position, uint64_t tag, const char *group);

/* Lends the thread's innermost frame, as loans_offer() does, until it closes or is lent for another job. */
void chosen_frames_lend(uintptr_t job);

#endif
