/* Everything that a report says in words. Facts are kept in memory, because most processes never open a capture, and
 * copied into the capture once there is one, so that they survive a kill. All isolated. */
#ifndef LIBPROF_FACTS_H
#define LIBPROF_FACTS_H

#include "report/format/capture_layout.h"
#include "report/format/warning_codes.h"

#include <stdbool.h>
#include <stddef.h>

/* Each replaces what was said of the same thing before. Those that return bool tell whether the thing is new. */
void facts_process_text(const char *key, const char *text);
void facts_process_number(const char *key, uint64_t number);
void facts_argument(size_t position, const char *text);
void facts_setting(const char *variable, const char *value);
/* `slot` is the metric's index, with the CAPTURE_METRIC_ bits. */
void facts_metric(const char *name, const char *unit, const char *combine, uint64_t slot);
/* `reason` is NULL for a collector that is active. */
void facts_collector_state(const char *collector, const char *reason);
void facts_collector_detail(const char *collector, const char *key, const char *text);
/* Adds to the count. `warning` may be NULL. */
void facts_collector_count(const char *collector, const char *key, const char *warning, uint64_t amount);
void facts_device_figure(const char *device, const char *key, uint64_t value);
void facts_device_model(const char *device, const char *model);
/* `message` is empty unless the pattern has wrapped nothing. */
void facts_pattern(const char *pattern, const char *message, uint64_t wrapped);
bool facts_skipped(const char *name, const char *object, const char *reason);
void facts_untimed(const char *name, const char *object, const char *reason);
void facts_late(const char *object, const char *reason);
bool facts_warning(const char *code, const char *text);

/* Each visits oldest first. */
void facts_visit_warnings(void (*visit)(const char *text));
void facts_visit_pattern_messages(void (*visit)(const char *message));

bool facts_has_warning(const char *text);

/* Whether a fact had to be dropped for lack of memory. */
bool facts_are_incomplete(void);

/* Under the lock. */
void facts_copy_to_capture(void);
void facts_leave_capture(void);
/* Forgets all but what is known of the process and its collectors. */
void facts_forget_recording(void);

#endif
