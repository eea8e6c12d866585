/* This process's settings, as the remote host needs them: with the files that they name, and those files' new paths. */
#ifndef LIBPROF_REMOTE_CONFIGURATION_H
#define LIBPROF_REMOTE_CONFIGURATION_H

#include "cli/remote/file_bundle.h"

struct configuration {
    struct settings settings;
    file_bundle_list bundles; /* the first is libprof's own */
};

/* Fills a zeroed configuration. False after saying why not; free it either way. `other_library` is the
 * libprof.so for a remote host with another processor, or NULL. */
bool configuration_gather(struct configuration *configuration, const char *other_library);

/* Queues the variables and preloads of one run. The file bundles have been sent. */
void configuration_send(const struct configuration *configuration, struct channel *link);

void configuration_free(struct configuration *configuration);

#endif
