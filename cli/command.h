/* The subcommands, and what they share. Each takes its own name as argv[0] and returns the exit status. */
#ifndef LIBPROF_COMMAND_H
#define LIBPROF_COMMAND_H

enum { STATUS_PARTIAL = 1, STATUS_REFUSED = 2 };

int run_main(int argc, char **argv);
int report_main(int argc, char **argv);
int list_main(int argc, char **argv);

/* Prints one line on standard error. */
void command_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Words the ':' or '?' that getopt_long has just returned, and returns STATUS_REFUSED. */
struct option;
int command_refuse_option(int result, char **argv, const struct option *options);

#endif
