/* The recordings that begin in a running process. They leave its environment, its streams and its children alone, and
 * write no report: whoever started one reads the capture. Isolated. */
#ifndef LIBPROF_ATTACHED_H
#define LIBPROF_ATTACHED_H

#include "report/settings/settings.h"

#include <linux/limits.h>

/* Before each order. */
void attached_init(void);

/* `entries` are as an environment. NULL, with the first problem, which is valid until the next call. */
struct settings *attached_read_settings(char *const *entries, const char *folder, const char **problem);
void attached_free_settings(struct settings *chosen);

/* The first and the last of these three are under the loader's load lock. */

/* Takes over `chosen`, and starts a recording with its patches held back. Returns NULL and gives the capture's path, or
 * says why not. */
const char *attached_start(struct settings *chosen, char capture[PATH_MAX]);
/* Ends the recording, if one is under way. The capture can still be read. */
void attached_finish(void);
/* The same, and then leaves the capture. The patches stay. */
void attached_stop(void);

/* The patches are in. Without that lock, which a thread inside a device's driver may be waiting for. */
void attached_go(void);

/* Ends sampling, and leaves no tick pending on this thread. */
void attached_end_ticks(void);

#endif
