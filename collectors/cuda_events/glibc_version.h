/* The processor's folder implements it. */
#ifndef LIBPROF_EVENTS_GLIBC_VERSION_H
#define LIBPROF_EVENTS_GLIBC_VERSION_H

/* The oldest on this processor, which every later glibc keeps. */
extern const char glibc_version_of_dlsym[] __attribute__((visibility("hidden")));

#endif
