#include "cli/commands/pause.h"

#include "cli/common/command.h"
#include "cli/live/target.h"
#include "report/base/sys.h"

#include "cli/commands/subcommands.h"
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

static int change_header(struct capture_header *header, bool pauses)
{
    if (header->version != CAPTURE_VERSION)
        return -EPROTONOSUPPORT;
    uint32_t before = __atomic_load_n(&header->pause, __ATOMIC_RELAXED);
    uint64_t now_ns = sys_clock_ns(CLOCK_MONOTONIC);
    /* If it is killed, this may be the last that is known of the process, and the pause must fit in its life. */
    header->alive_ns = now_ns;
    if (pauses && !(before & PAUSE_FROM_OUTSIDE)) {
        header->paused_since_ns = now_ns;
        __atomic_fetch_or(&header->pause, PAUSE_FROM_OUTSIDE, __ATOMIC_SEQ_CST);
    } else if (!pauses && before & PAUSE_FROM_OUTSIDE) {
        header->paused_ns += now_ns > header->paused_since_ns ? now_ns - header->paused_since_ns : 0;
        __atomic_fetch_and(&header->pause, ~(uint32_t)PAUSE_FROM_OUTSIDE, __ATOMIC_SEQ_CST);
    }
    return (int)(before & INT32_MAX);
}

int pause_switch(int fd, bool pauses)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    int writable = open(path, O_RDWR | O_CLOEXEC);
    if (writable < 0)
        return -errno;
    /* Between commands only: this kind of lock does not meet the process's flock. */
    struct capture_header *header = lockf(writable, F_LOCK, 0) == 0
                                        ? mmap(NULL, sizeof *header, PROT_READ | PROT_WRITE, MAP_SHARED, writable, 0)
                                        : MAP_FAILED;
    int result = header == MAP_FAILED ? -errno : change_header(header, pauses);
    if (header != MAP_FAILED)
        munmap(header, sizeof *header);
    close(writable);
    return result;
}

static bool switch_and_tell(const struct live_capture *capture, bool pauses)
{
    int before = pause_switch(capture->fd, pauses);
    if (before < 0) {
        command_say("cannot %s pid %d: %s", pauses ? "pause" : "resume", capture->pid, strerror(-before));
        return false;
    }
    bool was_paused = before & PAUSE_FROM_OUTSIDE;
    bool stays_paused = !pauses && before & (PAUSE_BY_PROGRAM | PAUSE_BY_PROFILER_API);
    printf("pid %d: recording %s%s\n", capture->pid,
           pauses       ? was_paused ? "was paused already" : "paused"
           : was_paused ? "resumed"
                        : "was not paused from outside",
           stays_paused ? ", but the program itself has it paused" : "");
    return true;
}

static int switch_all(const char *typed, bool pauses)
{
    struct target target;
    size_t switched = 0;
    target_open(&target, typed);
    /* A child that was forked meanwhile has the state from before. */
    for (size_t next = 0; next < target.captures.count; target_scan(&target)) {
        while (next < target.captures.count)
            switched += switch_and_tell(&target.captures.items[next++], pauses);
    }
    bool is_whole = target_explain(&target) == 0 && switched == target.captures.count;
    target_close(&target);
    return !command_finish_output(0) || !switched ? STATUS_REFUSED : is_whole ? 0 : STATUS_PARTIAL;
}

static int switch_main(int argc, char **argv, bool pauses)
{
    static const struct option known[] = {{"help", no_argument, NULL, 'h'}, {0}};
    int option = getopt_long(argc, argv, ":h", known, NULL);
    if (option == 'h') {
        printf("usage: libprof %s PID|PATH\n\n%s\n" TARGET_HELP
               "\nExit status: 0, or 1 if some process was not reached, or 2 if none was.\n",
               pauses ? "pause" : "resume",
               pauses ? "Leaves out the calls that begin from now on, until libprof resume. The program runs on."
                      : "Ends a pause that libprof pause began. The program's own recording window still applies.");
        return 0;
    }
    if (option != -1)
        return command_refuse_option(option, argv, known);
    const char *typed = target_operand(argc, argv);
    return typed ? switch_all(typed, pauses) : STATUS_REFUSED;
}

int pause_main(int argc, char **argv)
{
    return switch_main(argc, argv, true);
}

int resume_main(int argc, char **argv)
{
    return switch_main(argc, argv, false);
}
