/* The functions that the table of formats names, each in the file of its format. formats.h gives their contract. */
#ifndef LIBPROF_FORMAT_WRITERS_H
#define LIBPROF_FORMAT_WRITERS_H

#include "report/model/profile.h"
#include "report/views/terminal.h"

int format_table(const struct profile *profile, const struct terminal *terminal);
int format_tree(const struct profile *profile, const struct terminal *terminal);
int format_csv(const struct profile *profile, const struct terminal *terminal);
int format_tvm(const struct profile *profile, const struct terminal *terminal);
int format_folded(const struct profile *profile, const struct terminal *terminal);
int format_folded_gpu(const struct profile *profile, const struct terminal *terminal);
int format_pprof(const struct profile *profile, const struct terminal *terminal);
int format_perfetto(const struct profile *profile, const struct terminal *terminal);
int format_hta(const struct profile *profile, const struct terminal *terminal);
int format_html(const struct profile *profile, const struct terminal *terminal);

char *format_csv_omission(const struct profile *profile);
char *format_tvm_omission(const struct profile *profile);
char *format_folded_omission(const struct profile *profile);
char *format_folded_gpu_omission(const struct profile *profile);
char *format_perfetto_omission(const struct profile *profile);

#endif
