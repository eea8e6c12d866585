/* Each library that uses ITT has a copy of its own, with a table of functions that a tool fills. Hook code, unless
 * noted. */
#include "preload/marks/tools/itt.h"

#include "collectors/collector.h"
#include "preload/marks/ranges.h"
#include "preload/marks/tools/itt_joining.h"
#include "preload/marks/tools/keyed_ranges.h"
#include "preload/process/debug.h"
#include "preload/process/process.h"
#include "preload/process/variables.h"
#include "preload/store/messages.h"
#include "report/base/list.h"
#include "report/base/sys.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* ITT's own layouts, as far as they are needed. A `reserved` field belongs to the tool. */
struct itt_domain {          /* NOLINT(clang-analyzer-optin.performance.Padding) */
    volatile int is_enabled; /* the program tests it before each call, and may clear it */
    const char *name;
    void *wide_name;
    uint32_t reserved_index; /* of libprof's domain, plus one; zero until it is known */
    void *reserved;
    struct itt_domain *next;
};

struct itt_string {
    const char *text;
    void *wide_text;
    int reserved_number;
    void *reserved;
    struct itt_string *next;
};

struct itt_id {
    uint64_t words[3];
};

struct itt_entry {
    const char *name; /* NULL ends the table */
    void **function;
    void *when_first_called, *without_tool;
    int group;
};

struct itt_copy {
    unsigned char magic[8];
    unsigned long major, minor, build;
    long is_initialized, has_mutex, counter;
    pthread_mutex_t mutex;
    void *library, *error_handler, *library_path;
    struct itt_entry *entries;
};

enum { ITT_ALL_GROUPS = -1, FIRST_BUILD_OF_THESE_LAYOUTS = 20111111, STRING_BUCKET_BITS = 14 };

extern struct libprof_collector itt_collector;

bool itt_is_on;

static const char *entry_path;
static struct itt_domain domains[LIMIT_DOMAINS];
/* PyTorch asks for the handle of an operator's name at each call. */
static struct itt_string *strings[1 << STRING_BUCKET_BITS];
static size_t string_count, string_bytes;

struct request {
    const char *text;
    void *made;
};

static void make_domain(void *context)
{
    struct request *request = context;
    uint32_t index = ranges_domain(request->text);
    process_lock();
    struct itt_domain *domain = request->made = &domains[index];
    if (!domain->reserved_index)
        *domain = (struct itt_domain){
            .is_enabled = true, .name = memory_copy_text(request->text) ?: "", .reserved_index = index + 1};
    process_unlock();
}

static struct itt_domain *create_domain(const char *name)
{
    static struct itt_domain disabled = {.name = ""};
    struct request request = {name, &disabled};
    if (!name)
        return NULL;
    isolate(make_domain, &request);
    return request.made;
}

static struct itt_string **bucket_of(const char *text)
{
    return &strings[hash_text(0, text) >> (32 - STRING_BUCKET_BITS)];
}

static struct itt_string *find_string(const char *text)
{
    for (struct itt_string *string = __atomic_load_n(bucket_of(text), __ATOMIC_ACQUIRE); string;
         string = string->next) {
        size_t same = 0;
        while (text[same] && text[same] == string->text[same])
            same++;
        if (text[same] == string->text[same])
            return string;
    }
    return NULL;
}

static void make_string(void *context)
{
    struct request *request = context;
    size_t size = strlen(request->text) + 1;
    process_lock();
    struct itt_string *string = find_string(request->text);
    if (!string && (string = memory_alloc(sizeof *string + size))) {
        string->text = memcpy(string + 1, request->text, size);
        string->next = *bucket_of(request->text);
        __atomic_store_n(bucket_of(request->text), string, __ATOMIC_RELEASE);
        string_count++;
        string_bytes += size;
    }
    process_unlock();
    request->made = string;
}

static struct itt_string *create_string(const char *text)
{
    static struct itt_string others = {.text = "(other names)"};
    if (!text)
        return NULL;
    struct request request = {text, find_string(text)};
    if (!request.made && string_count < LIMIT_NAMES && string_bytes < LIMIT_NAME_BYTES)
        isolate(make_string, &request);
    if (request.made)
        return request.made;
    ranges_count_loss(LOSS_NAMES);
    return &others;
}

static uint32_t index_of(struct itt_domain *domain)
{
    if (UNLIKELY(!domain))
        return DOMAIN_DEFAULT;
    if (UNLIKELY(domain->reserved_index - 1 >= LIMIT_DOMAINS))
        domain->reserved_index = ranges_domain(domain->name) + 1;
    return domain->reserved_index - 1;
}

static const struct libprof_site *site_of(struct itt_domain *domain, const struct itt_string *name)
{
    return ranges_site(index_of(domain), name ? name->text : NULL);
}

static void begin_task(struct itt_domain *domain, struct itt_id id, struct itt_id parent, const struct itt_string *name)
{
    (void)id, (void)parent;
    ranges_push_site(index_of(domain), site_of(domain, name));
}

/* It has a function's address for a name, and ends as any other task does. */
static void begin_unnamed_task(struct itt_domain *domain)
{
    ranges_push_site(index_of(domain), site_of(domain, NULL));
}

static void end_task(struct itt_domain *domain)
{
    ranges_pop(index_of(domain));
}

static uint64_t key_of(struct itt_domain *domain, struct itt_id id)
{
    return hash_mix(hash_mix(hash_mix(index_of(domain), id.words[0]), id.words[1]), id.words[2]);
}

static void begin_overlapped_task(struct itt_domain *domain, struct itt_id id, struct itt_id parent,
                                  const struct itt_string *name)
{
    (void)parent;
    keyed_ranges_start(key_of(domain, id), site_of(domain, name));
}

static void end_overlapped_task(struct itt_domain *domain, struct itt_id id)
{
    keyed_ranges_end(key_of(domain, id));
}

static const struct {
    const char *name;
    void *function;
} handlers[] = {
    {"__itt_domain_create", create_domain},
    {"__itt_string_handle_create", create_string},
    {"__itt_task_begin", begin_task},
    {"__itt_task_begin_fn", begin_unnamed_task},
    {"__itt_task_end", end_task},
    {"__itt_task_begin_overlapped", begin_overlapped_task},
    {"__itt_task_end_overlapped", end_overlapped_task},
};

struct arrival {
    struct itt_copy *copy;
    bool is_served;
};

/* Isolated. */
static void fill_table(void *context)
{
    const struct arrival *arrival = context;
    for (struct itt_entry *entry = arrival->copy->entries; entry->name; entry++) {
        void *function = entry->without_tool;
        for (size_t i = 0; arrival->is_served && i < COUNT_OF(handlers); i++)
            function = strcmp(entry->name, handlers[i].name) == 0 ? handlers[i].function : function;
        *entry->function = function;
    }
}

/* TBB asks for chosen groups, even where it is linked into another library. See is_left_alone(). */
void libprof_itt_join(struct itt_copy *copy, int groups)
{
    if (copy->build >= FIRST_BUILD_OF_THESE_LAYOUTS)
        isolate(fill_table, &(struct arrival){copy, itt_is_on && groups == ITT_ALL_GROUPS});
}

/* These runtimes take slower paths once they have a tool, and what they would tell it is only of their own workings. */
static bool is_left_alone(const struct object *asker)
{
    static const char *const beginnings[] = {"libtbb", "libomp", "libiomp", "libgomp", "libmkl"};
    for (size_t i = 0; i < COUNT_OF(beginnings); i++) {
        if (strncmp(asker->name, beginnings[i], strlen(beginnings[i])) == 0)
            return true;
    }
    return false;
}

static const char *other_tool(void)
{
    const char *value = list_find_variable(environ, ITT_VARIABLE);
    return value && *value ? value : NULL;
}

const char *itt_library_for(const struct object *asker)
{
    char reason[512] = "";
    if (is_left_alone(asker)) {
        DEBUG_LOG(DEBUG_COLLECTORS, "%s looks for an ITT tool, and is left alone", asker->name);
        return NULL;
    }
    if (other_tool())
        snprintf(reason, sizeof reason, ITT_VARIABLE " names another tool (%.300s); unset it to record tasks here",
                 other_tool());
    else if (access(entry_path, R_OK) != 0)
        snprintf(reason, sizeof reason, "%.300s cannot be read: %s", entry_path, sys_error_text(-errno));
    if (*reason) {
        messages_collector_is_off(itt_collector.name, reason);
        return NULL;
    }
    DEBUG_LOG(DEBUG_COLLECTORS, "%s looks for an ITT tool, and is given libprof", asker->name);
    return entry_path;
}

/* By default each of oneDNN's workers begins the task again, in each parallel region. Calls would then be no count of
 * the primitives that ran. */
const char *itt_level(void)
{
    return other_tool() || list_find_variable(environ, ITT_LEVEL_VARIABLE) ? NULL : "1";
}

static const char *itt_init(const struct libprof_services *services)
{
    (void)services;
    entry_path = variables_path_beside_library("libprof-itt.so");
    itt_is_on = entry_path != NULL;
    return itt_is_on ? NULL : "the folder of libprof.so cannot be found, or there was no memory";
}

struct libprof_collector itt_collector = {
    .size = sizeof itt_collector,
    .version = LIBPROF_COLLECTOR_VERSION,
    .name = "itt",
    .flags = LIBPROF_COLLECTOR_ASYNC_SAFE,
    .init = itt_init,
};
