#ifndef LIBPROF_LEFT_OUT_H
#define LIBPROF_LEFT_OUT_H

/* What open_frame returns for a call outside the recording window. Work that is delivered with it as the cause is only
 * counted as left out, and so are the facets that follow that work. */
#define LIBPROF_LEFT_OUT 0x3FFFFFFFU

#endif
