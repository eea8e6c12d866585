#include "report/model/row_roles.h"

#include "report/base/text.h"

#include <string.h>

enum { LONGEST_NAME = 127 };

const char *const row_role_names[ROLE_COUNT] = {
    "launch",    "wait",   "communication", "warm-up",    "device-call",  "device-wait",     "idle",
    "job-start", "python", "begins-step",   "whole-step", "holds-window", "parallel-region", "team-member"};

/* The glob START*INSIDE*END, or with only a start that name itself. fnmatch() may allocate, which the library must not.
 */
struct name_form {
    const char *start, *inside, *end;
};

#define EXACTLY(name) \
    { \
        name, NULL, NULL \
    }
#define STARTING(start) \
    { \
        start, "", "" \
    }
#define HOLDING(inside) \
    { \
        "", inside, "" \
    }
#define MATCHES(name, forms) matches_any(name, forms, COUNT_OF(forms))

/* These three are for a name in lower case, with no labels. */
static const struct name_form idling[] = {EXACTLY("sleep"),
                                          EXACTLY("usleep"),
                                          EXACTLY("nanosleep"),
                                          EXACTLY("clock_nanosleep"),
                                          EXACTLY("pause"),
                                          EXACTLY("poll"),
                                          EXACTLY("ppoll"),
                                          EXACTLY("select"),
                                          EXACTLY("pselect"),
                                          {"epoll_", "wait", ""},
                                          EXACTLY("accept"),
                                          EXACTLY("accept4"),
                                          EXACTLY("wait"),
                                          EXACTLY("wait3"),
                                          EXACTLY("wait4"),
                                          EXACTLY("waitpid"),
                                          EXACTLY("waitid"),
                                          {"sig", "wait", ""},
                                          EXACTLY("sigsuspend"),
                                          EXACTLY("pthread_join"),
                                          {"pthread_cond_", "", "wait"}};
static const struct name_form waiting[] = {HOLDING("barrier"), HOLDING("_wait"), STARTING("pthread_"),
                                           STARTING("recv")};
/* OpenMP's other barriers and its waits for tasks. */
static const struct name_form awaiting_team[] = {
    EXACTLY("gomp_loop_end"),       EXACTLY("gomp_loop_end_cancel"),
    EXACTLY("gomp_sections_end"),   EXACTLY("gomp_sections_end_cancel"),
    EXACTLY("gomp_taskgroup_end"),  STARTING("gomp_single_copy_"),
    STARTING("gomp_taskwait"),      STARTING("gomp_workshare_task_reduction_unregister"),
    STARTING("__kmpc_reduce"),      EXACTLY("__kmpc_end_reduce"),
    EXACTLY("__kmpc_copyprivate"),  EXACTLY("__kmpc_omp_taskwait"),
    EXACTLY("__kmpc_end_taskgroup")};

/* Letter case and Fortran's underscore keep out the program's own mpi_solver. A label follows a space. */
static const struct name_form communicating[] = {STARTING("MPI_"),   STARTING("PMPI_"),           {"mpi_", "", "_"},
                                                 {"mpi_", "_ ", ""}, {"pmpi_", "", "_"},          {"pmpi_", "_ ", ""},
                                                 STARTING("gloo::"), STARTING("c10d::Work::wait")};
static const struct name_form starting_job[] = {HOLDING("MPI_Init"), HOLDING("mpi_init"), STARTING("ncclCommInit")};

/* "(3 other kernel rows)" and "(every kernel)" */
static const struct name_form some_rows = {"(", " other ", ""}, every_row = {"(every ", ")", ""};

static bool matches(const char *name, const struct name_form *form)
{
    const char *start = form->start;
    for (; *start; start++, name++) {
        if (*name != *start)
            return false;
    }
    if (!form->inside)
        return !*name;
    name = strstr(name, form->inside);
    if (!name)
        return false;
    name += strlen(form->inside);
    size_t left = strlen(name), end = strlen(form->end);
    return left >= end && strcmp(name + left - end, form->end) == 0;
}

static bool matches_any(const char *name, const struct name_form *forms, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (matches(name, &forms[i]))
            return true;
    }
    return false;
}

static bool is_capital(char letter)
{
    return letter >= 'A' && letter <= 'Z';
}

static void find_plain_name(char plain[LONGEST_NAME + 1], const char *name)
{
    const char *label = strstr(name, ROW_LABEL_OPENING);
    size_t length = 0;
    for (; *name && name != label && length < LONGEST_NAME; name++)
        plain[length++] = (char)(is_capital(*name) ? *name - 'A' + 'a' : *name);
    plain[length] = '\0';
}

static unsigned communication_roles(const struct row_key *key)
{
    bool is_of_nccl = strncmp(key->name, "nccl", 4) == 0 && is_capital(key->name[4]);
    if (key->kind == KIND_CALLER || !(is_of_nccl || MATCHES(key->name, communicating)))
        return 0;
    return ROLE_COMMUNICATION | (MATCHES(key->name, starting_job) ? ROLE_JOB_START : 0);
}

unsigned row_roles_of_known_names(const struct row_key *key)
{
    char plain[LONGEST_NAME + 1];
    find_plain_name(plain, key->name);
    unsigned roles = communication_roles(key);
    if (key->kind == KIND_FUNCTION && MATCHES(plain, idling))
        roles |= ROLE_IDLE;
    if (MATCHES(plain, waiting) || MATCHES(plain, awaiting_team))
        roles |= ROLE_WAIT;
    return roles;
}

unsigned row_roles_from_names(const struct profile_row *row)
{
    const struct row_key *key = &row->key;
    unsigned roles = row_roles_of_known_names(key);
    if (key->kind == KIND_LAUNCH)
        roles |= ROLE_LAUNCH;
    if (key->kind != KIND_RANGE && strcmp(key->object, device_apis_title(DEVICE_UNSTATED_API)) == 0)
        roles |= ROLE_DEVICE_CALL;
    if (strcmp(text_or_empty(row->category), "synchronize") == 0)
        roles |= ROLE_DEVICE_WAIT;
    if (strstr(key->name, " (warm-up)"))
        roles |= ROLE_WARM_UP;
    return roles;
}

void row_add_label(struct profile_row *row, size_t start)
{
    size_t place = 0;
    while (place + 1 < ROW_MAX_LABELS && row->label_starts[place])
        place++;
    if (start <= UINT16_MAX)
        row->label_starts[place] = (uint16_t)start;
}

static bool is_named_as_gathered(const struct row_key *key)
{
    if (*key->object)
        return false;
    const char *rows = matches(key->name, &some_rows) ? strstr(strstr(key->name, some_rows.inside), " row") : NULL;
    return (rows && strchr(rows, ')')) || matches(key->name, &every_row);
}

void row_describe_from_names(struct profile_row *row, const char *category)
{
    const char *name = row->key.name;
    memset(row->label_starts, 0, sizeof row->label_starts);
    for (const char *label = name; (label = strstr(label, ROW_LABEL_OPENING)); label++)
        row_add_label(row, (size_t)(label - name));
    row->is_gathered = is_named_as_gathered(&row->key);
    if (!*text_or_empty(category) || profile_row_category(row))
        return;
    enum precision precision = text_find(profile_precision_names, PRECISION_COUNT, category);
    if (precision < PRECISION_COUNT)
        row->precision = precision;
    else
        row->category = text_as_utf8(category);
}

bool row_is_of_sampled(const struct profile_row *row, const struct sampled_function *function)
{
    if (row->key.kind == KIND_RANGE || row->key.kind == KIND_CALLER)
        return false;
    if (row_has_role(row, ROLE_PYTHON) && strcmp(row->key.object, function->object) != 0)
        return false;
    size_t length = row->label_starts[0] ?: strlen(row->key.name);
    return strncmp(function->name, row->key.name, length) == 0 && !function->name[length];
}
