/* The small program that `libprof doctor` profiles: the command itself, under the library. */
#ifndef LIBPROF_PROBE_H
#define LIBPROF_PROBE_H

#define PROBE_FUNCTION "getppid"

/* The machine has none of the devices, and a user is not expected to add them. */
enum { PROBE_HAS_NO_DEVICE = 3 };

/* Calls that function, and does the work that `what` names: "cpu", "gpu", "opencl" or "tools". If that is not possible,
 * says why on standard output. Returns an exit status. */
int probe_run(const char *what);

#endif
