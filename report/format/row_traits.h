/* What is known of a row beside its names. Captures store these values, so they never change. */
#ifndef LIBPROF_ROW_TRAITS_H
#define LIBPROF_ROW_TRAITS_H

/* Bits of a row's `roles`. */
enum row_role {
    ROLE_LAUNCH = 1 << 0,           /* starts work on a device */
    ROLE_WAIT = 1 << 1,             /* lasts as long as another thread makes it */
    ROLE_COMMUNICATION = 1 << 2,    /* a call or kernel of MPI, NCCL or Gloo */
    ROLE_WARM_UP = 1 << 3,          /* the first calls of a row, which are kept apart */
    ROLE_DEVICE_CALL = 1 << 4,      /* of a device's API */
    ROLE_DEVICE_WAIT = 1 << 5,      /* waits for a device */
    ROLE_IDLE = 1 << 6,             /* its purpose is to do nothing until there is work */
    ROLE_JOB_START = 1 << 7,        /* communication that lasts until the launcher has started every rank */
    ROLE_PYTHON = 1 << 8,           /* a function that is written in Python */
    ROLE_BEGINS_STEP = 1 << 9,      /* --step names it */
    ROLE_WHOLE_STEP = 1 << 10,      /* from the start of such a call to that of the next */
    ROLE_HOLDS_WINDOW = 1 << 11,    /* --only-in names it */
    ROLE_PARALLEL_REGION = 1 << 12, /* its children are what each thread of a team did for it */
    ROLE_TEAM_MEMBER = 1 << 13,     /* one thread's part of such a region */
};

enum { ROLE_COUNT = 14 };

/* Of a row's FLOPs. */
enum precision { PRECISION_NONE, PRECISION_F64, PRECISION_F32, PRECISION_F16, PRECISION_COUNT };

#endif
