#ifndef LIBPROF_ABSENCE_H
#define LIBPROF_ABSENCE_H

/* Isolated, at exit. Why a CUDA program never had libprof injected; NULL if this is no CUDA program. */
const char *absence_reason(void);

#endif
