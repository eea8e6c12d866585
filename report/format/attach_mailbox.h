/* How `libprof attach` and the library talk. The command reads and writes the mailbox from outside, and has a thread of
 * the program call the entry with the ticket. Both are of one build, so the layout needs no version. */
#ifndef LIBPROF_ATTACH_MAILBOX_H
#define LIBPROF_ATTACH_MAILBOX_H

#include <linux/limits.h>
#include <stdint.h>

#define ATTACH_ENTRY "libprof_attach"
#define ATTACH_MAILBOX "libprof_attach_mailbox"
/* Between the library's folder and its name, in the path that is opened. The constructor then starts no recording. */
#define ATTACH_PATH_MARK "/.//.//./"
/* The library starts the command so, with a pid, a thread and the mailbox's address, for a plan of its own.
 */
#define ATTACH_PAUSE_OPTION "--hold-threads"

enum { ATTACH_SETTINGS_SIZE = 64 << 10 };

/* A tick waits for the end of a system call, and the command's stop would pass for that: the handler would then make
 * the call fail with EINTR. So the ticks end first, on a thread that can be borrowed wherever it is found. */
enum attach_order { ATTACH_START, ATTACH_END_TICKS, ATTACH_STOP };

enum attach_state {
    ATTACH_IDLE,
    ATTACH_WORKING,
    ATTACH_WANTS_PAUSE, /* the command is to stop every thread, carry out the plan, and answer */
    ATTACH_DONE,        /* the command is to give the thread its registers back, and make the state idle */
};

enum attach_answer {
    ATTACH_NO_ANSWER,
    ATTACH_NOT_WRITTEN,
    ATTACH_WRITTEN,
    /* And no thread was in the plan's areas, nor has a block of an earlier epoch any longer. */
    ATTACH_WRITTEN_UNUSED,
};

enum attach_result {
    ATTACH_SUCCEEDED,
    ATTACH_TRY_AGAIN, /* this was a bad moment */
    ATTACH_LEFT_OVER, /* an earlier recording must be stopped first */
    ATTACH_NO_PAUSE,  /* the plan was not carried out */
    ATTACH_REFUSED,   /* the text says why */
};

/* The code is sound after each, so the command may die between any two. */
struct attach_write {
    uint64_t address;
    uint8_t size, bytes[12];
};

/* A thread that is about to run the instruction at `from` must go on at `to`, which does the same. */
struct attach_move {
    uint64_t from, to;
};

struct attach_area {
    uint64_t start, size;
};

struct attach_list {
    uint64_t address, count;
};

struct attach_plan {
    struct attach_list writes, moves, areas;
    uint64_t epoch;
    /* From a thread's pointer to these words of its this_thread. */
    int64_t busy_offset, epoch_offset, block_offset, countdowns_offset, callbacks_offset;
    uint64_t busy_if_isolated;
};

struct attach_mailbox {
    /* The command writes these. */
    uint32_t ticket, order, answer;
    uint64_t first_thread_pointer;
    char folder[PATH_MAX];               /* where relative paths of the settings start */
    char settings[ATTACH_SETTINGS_SIZE]; /* as an environment: terminated entries, and then an empty one */

    /* The library writes these. */
    uint64_t progress; /* attach_progress() of the call that is under way, or zero */
    uint32_t result;
    uint8_t is_claimed; /* the command loaded it, rather than LD_PRELOAD or the program */
    uint8_t has_ticks;
    struct attach_plan plan;
    char text[PATH_MAX]; /* the capture's path, or why it refused */
};

static inline uint64_t attach_progress(uint32_t ticket, enum attach_state state)
{
    return (uint64_t)ticket << 32 | state;
}

#endif
