/* Every limit on what is recorded. docs/limits.md lists them, with what happens past each. */
#ifndef LIBPROF_RECORDING_LIMITS_H
#define LIBPROF_RECORDING_LIMITS_H

enum {
    LIMIT_LIVE_THREADS = 16384,
    LIMIT_ENDED_THREADS = 128, /* that keep a block of their own; after that, ended threads' blocks are reused */
    LIMIT_CALL_PATHS = 262144,
    LIMIT_TREE_DEPTH = 1024,
    LIMIT_OPEN_FRAMES = 524288,
    LIMIT_TAIL_CALL_CHAIN = 8,
    LIMIT_NAMES = 65536,
    LIMIT_NAME_BYTES = 32 << 20,
    LIMIT_ARGUMENT_GROUPS = 16384,
    LIMIT_GROUPS_OF_ONE_ROW = 256,
    LIMIT_NATIVE_STACKS = 16384,
    LIMIT_NATIVE_STACK_DEPTH = 256,
    LIMIT_DOMAINS = 256,
    LIMIT_OPEN_SPANS = 65536,
    LIMIT_OVERLAPPING_RANGES = 64,
    LIMIT_SUSPENDED_CALLS = 16384,
};

#endif
