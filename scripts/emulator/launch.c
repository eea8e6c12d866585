/* Runs one command in the emulated machine, and tells its pid and how it ended, which ssh cannot.
 *
 * usage: launch RECORD FOLDER USER GROUP [NAME=VALUE...] -- COMMAND...
 * RECORD gets a line with the pid, or with the negative errno of a failed start; and then one with the wait status. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RECORD = 1, FOLDER, USER, GROUP, VARIABLES };

static void record(const char *path, int number)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0644);
    dprintf(fd, "%d\n", number);
    close(fd);
}

/* Returns only on failure. */
static void execute(char **words)
{
    char **command = words + VARIABLES;
    while (strcmp(*command, "--") != 0)
        command++;
    *command++ = NULL;
    environ = words + VARIABLES;
    if (setsid() >= 0 && chdir(words[FOLDER]) == 0 && setgroups(0, NULL) == 0 &&
        setgid((gid_t)strtoul(words[GROUP], NULL, 10)) == 0 && setuid((uid_t)strtoul(words[USER], NULL, 10)) == 0)
        execvp(command[0], command);
}

int main(int count, char **words)
{
    int failures[2], error = 0, status;
    pid_t child = count > VARIABLES && pipe2(failures, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        return EXIT_FAILURE;
    if (child == 0) {
        execute(words);
        _exit(write(failures[1], &errno, sizeof errno) < 0);
    }
    close(failures[1]);
    record(words[RECORD], read(failures[0], &error, sizeof error) > 0 ? -error : child);
    /* The other ends must see the command close them. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(failures[0], fd);
    if (waitpid(child, &status, 0) != child)
        return EXIT_FAILURE;
    record(words[RECORD], status);
    return EXIT_SUCCESS;
}
