#include "cli/commands/stacks/process_stacks.h"

#include "cli/live/proc_files.h"
#include "cli/live/processes.h"
#include "cli/live/snapshot.h"
#include "cli/live/trace_refusal.h"
#include "report/base/array.h"
#include "report/base/path.h"
#include "report/base/sys.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct reading {
    struct address_space space;
    struct native_walker *walker;
    struct python_threads python;
    struct thread_stack *thread;
    struct native_stack native;
};

static void list_threads(struct process_stacks *process)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", process->pid);
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        struct thread_watch watch = {.state = THREAD_ENDED};
        if (*entry->d_name != '.')
            thread_watch_begin(&watch, (int)strtol(entry->d_name, NULL, 10));
        struct thread_stack *thread = watch.state == THREAD_ENDED ? NULL : ARRAY_APPEND(&process->threads);
        if (thread)
            *thread = (struct thread_stack){.watch = watch};
    }
    if (folder)
        closedir(folder);
}

static struct placement read_placement(int tid)
{
    size_t size = 0, count = 0;
    char *text = proc_files_read(tid, "environ", &size), **variables = memory_alloc_array(size + 1, sizeof(char *));
    for (size_t next = 0; variables && next < size; next += strlen(text + next) + 1)
        variables[count++] = text + next;
    struct placement placement = placement_find(variables ?: (char *[]){NULL});
    memory_free(variables);
    memory_free(text);
    return placement;
}

static void describe(struct process_stacks *process, int tid)
{
    size_t size = 0;
    char *status = proc_files_read(tid, "status", NULL);
    process->parent = (int)proc_files_number(status, "PPid", 10);
    memory_free(status);
    process->placement = read_placement(tid);
    process->command = proc_files_read(tid, "cmdline", &size);
    while (size && !process->command[size - 1])
        size--;
    while (size-- > 0)
        process->command[size] = (char)(process->command[size] ?: ' ');
}

static void read_capture(struct process_stacks *process, const struct address_space *space)
{
    struct process_maps maps;
    char path[PATH_MAX], error[PROFILE_ERROR_SIZE] = "";
    struct stat file;
    if (processes_read_maps(space->pid, &maps) != 0 || !*maps.capture)
        return;
    path_format(path, "%s%s", space->root, maps.capture);
    const char *found = access(path, F_OK) == 0 ? path : maps.capture;
    int fd = stat(found, &file) == 0 && S_ISREG(file.st_mode) ? sys_open(found, O_RDONLY, 0) : -ENOENT;
    int result = fd < 0 ? fd : snapshot_take(&(struct snapshot){.omits_timeline = true}, &process->recorded, fd, error);
    if (result)
        list_append(&process->problems, memory_format("its open calls are missing: %s: %s", maps.capture,
                                                      *error ? error : strerror(-result)));
    if (fd >= 0)
        close(fd);
}

static bool read_still_thread(void *context, const struct thread_registers *registers)
{
    struct reading *reading = context;
    struct thread_stack *thread = reading->thread;
    pthread_mutex_t mutex;
    address_space_forget(&reading->space);
    native_walk(reading->walker, registers, &reading->native);
    python_threads_read(&reading->python, thread->watch.own_tid, &thread->python);
    bool is_in_futex = thread->watch.call == SYS_futex &&
                       address_space_read(&reading->space, thread->watch.arguments[0], &mutex, sizeof mutex);
    thread->futex_owner = is_in_futex ? mutex.__data.__owner : 0;
    return !reading->native.lacks_link;
}

static char *explain_unread(const struct thread_watch *watch, int error)
{
    if (error == -EBUSY)
        return memory_copy_text("a running thread can be read only by stopping it. Leave out --no-stop");
    if (error == -ETIMEDOUT)
        return memory_copy_text("it did not stop in time, since it is busy in the kernel or has no core. Try again");
    return trace_refusal_explain(watch->tid, error);
}

static void read_threads(struct process_stacks *process, struct reading *reading, bool may_stop)
{
    size_t kept = 0;
    ARRAY_EACH(thread, process->threads) {
        reading->thread = thread;
        int error = thread_watch_read(&thread->watch, may_stop, read_still_thread, reading);
        /* ptrace refuses a thread that is ending. */
        if (error == -EPERM) {
            struct thread_watch again;
            thread_watch_begin(&again, thread->watch.tid);
            error = again.state == THREAD_ENDED ? -ESRCH : error;
        }
        if (error)
            python_calls_free(&thread->python);
        if (error == -ESRCH)
            continue;
        if (error)
            thread->problem = explain_unread(&thread->watch, error);
        else
            mixed_frames_add(&thread->frames, &reading->space, &reading->python, &reading->native, &thread->python);
        process->threads.items[kept++] = *thread;
    }
    process->threads.count = kept;
    ARRAY_EACH(thread, process->threads)
        python_threads_qualify(&reading->python, reading->space.root, &thread->python);
}

static void note_unread_files(struct process_stacks *process, const struct address_space *space)
{
    ARRAY_EACH(object, space->objects) {
        if (object->file && object->file->fd < 0 && object->file->points.count)
            list_append(&process->problems,
                        memory_format("frames in %s have no names, and their callers may be missing: the file cannot "
                                      "be read. Root can read one that was deleted or replaced",
                                      object->path));
    }
}

static bool is_of_another_machine(struct address_space *space)
{
    Elf64_Ehdr header;
    ARRAY_EACH(object, space->objects) {
        if (object->is_program && address_space_read(space, object->start, &header, sizeof header))
            return header.e_machine != CPU_ELF_MACHINE || header.e_ident[EI_CLASS] != ELFCLASS64;
    }
    return false;
}

static char *read_opened(struct process_stacks *process, struct reading *reading, bool may_stop)
{
    if (is_of_another_machine(&reading->space))
        return memory_copy_text("it is not a 64-bit program for " CPU_TITLE ". Use a debugger such as gdb");
    if (!(reading->walker = native_walker_new(&reading->space)))
        return memory_copy_text("neither its executable nor any of its libraries can be read. Run this with sudo");
    describe(process, reading->space.pid);
    python_threads_find(&reading->python, &reading->space);
    list_append(&process->problems, text_copy(reading->python.problem));
    read_threads(process, reading, may_stop);
    read_capture(process, &reading->space);
    note_unread_files(process, &reading->space);
    return process->threads.count ? NULL : memory_copy_text("it has just ended");
}

char *process_stacks_read(struct process_stacks *process, int pid, bool may_stop, struct object_files *files)
{
    *process = (struct process_stacks){.pid = pid};
    profile_init(&process->recorded);
    list_threads(process);
    /* A main thread that has ended has no memory, though the others run on. */
    int tid = process->threads.count ? process->threads.items[0].watch.tid : pid;
    struct reading reading = {0};
    int error = address_space_open(&reading.space, tid, files);
    char *refusal = error ? trace_refusal_explain(tid, error) : read_opened(process, &reading, may_stop);
    memory_free(reading.native.frames.items);
    python_threads_free(&reading.python);
    native_walker_free(reading.walker);
    address_space_close(&reading.space);
    return refusal;
}

void process_stacks_free(struct process_stacks *process)
{
    ARRAY_EACH(thread, process->threads) {
        python_calls_free(&thread->python);
        memory_free(thread->frames.items);
        memory_free(thread->problem);
    }
    memory_free(process->threads.items);
    memory_free(process->command);
    profile_free(&process->recorded);
    list_free(&process->problems);
}
