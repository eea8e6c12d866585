/* Turns the `sh` at the other end of a transport into the agent, if the remote host is fit for it. */
#ifndef LIBPROF_REMOTE_BOOTSTRAP_H
#define LIBPROF_REMOTE_BOOTSTRAP_H

#include "cli/remote/file_bundle.h"
#include "report/elf/elf_file.h"

enum { BOOTSTRAP_ARCHITECTURE_SIZE = 16 };

/* The first step. Gives the remote host's processor, as `uname -m` prints it. False after saying why not. */
bool bootstrap_identify(struct transport *transport, char architecture[BOOTSTRAP_ARCHITECTURE_SIZE]);

/* The agent for a host with this machine's processor. */
struct elf_bytes bootstrap_own_agent(void);

/* The second. `bundles` are checked against the remote host before anything is sent. False after saying why not. */
bool bootstrap_agent(struct transport *transport, struct elf_bytes agent, const file_bundle_list *bundles);

#endif
