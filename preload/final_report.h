#ifndef LIBPROF_FINAL_REPORT_H
#define LIBPROF_FINAL_REPORT_H

/* Isolated, after recording has stopped. Turns the capture into the report and says where it is, or why there is none.
 */
void final_report_write(void);

#endif
