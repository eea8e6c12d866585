/* What libprof.so offers to libprof-itt.so. */
#ifndef LIBPROF_ITT_JOINING_H
#define LIBPROF_ITT_JOINING_H

struct itt_copy;

/* Fills the table of functions of one library's copy of ITT, which has asked for those groups of them. */
__attribute__((visibility("default"))) void libprof_itt_join(struct itt_copy *copy, int groups);

#endif
