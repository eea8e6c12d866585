/* Turns the `sh` at the far end of a transport into the agent, if the far side is fit for it. */
#ifndef LIBPROF_REMOTE_BOOTSTRAP_H
#define LIBPROF_REMOTE_BOOTSTRAP_H

#include "cli/remote/parcels.h"

/* `parcels` are checked against the far side before anything is sent. False after saying why not. */
bool bootstrap_agent(struct transport *transport, const parcel_list *parcels);

#endif
