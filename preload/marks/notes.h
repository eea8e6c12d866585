/* What libprof.h calls to attach a number or a label to the open frame. Hook code. */
#ifndef LIBPROF_NOTES_H
#define LIBPROF_NOTES_H

#include "preload/process/this_thread.h"

EXPORTED void libprof_frame_number(const char *key, int64_t number);
EXPORTED void libprof_frame_label(const char *key, const char *label);

#endif
