#include "report/io/format_json.h"

#include "report/io/json_rows.h"
#include "report/io/json_sampled.h"
#include "report/io/json_stream.h"
#include "report/io/json_tables.h"
#include "report/io/json_warnings.h"
#include "report/model/compact/timeline.h"
#include "report/model/sampled/sums.h"
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { EVENTS_BETWEEN_THINNINGS = 1 << 15 };

struct parser {
    struct profile *profile;
    struct json_stream stream;
    char *error;
    bool has_format, has_version, has_rows, has_nodes;
    json_t *warnings, *warning_counts; /* kept until the coverage is known */
    size_t events_to_thin;
};

void report_json_set_up(void)
{
    json_set_alloc_funcs(memory_alloc, memory_free);
    /* Left to itself, jansson opens /dev/urandom through libc. An address is random enough. */
    json_object_seed((uintptr_t)profile_kind_names >> 12 | 1);
}

__attribute__((format(printf, 2, 3))) static bool fail(struct parser *parser, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!parser->error[0])
        vsnprintf(parser->error, PROFILE_ERROR_SIZE, format, arguments);
    va_end(arguments);
    return false;
}

static bool fail_syntax(struct parser *parser, const char *cause)
{
    if (stream_is_at_end(&parser->stream))
        return fail(parser, "the report is truncated, at %zu bytes", stream_position(&parser->stream));
    return fail(parser, "invalid JSON at byte %zu: %s", stream_position(&parser->stream), cause);
}

static bool accept(struct parser *parser, char token)
{
    return stream_accept(&parser->stream, token);
}

static bool expect(struct parser *parser, char token)
{
    char cause[] = "expected ' '";
    cause[sizeof cause - 3] = token;
    return accept(parser, token) || fail_syntax(parser, cause);
}

static json_t *parse_value(struct parser *parser)
{
    json_error_t error;
    json_t *value = stream_read_value(&parser->stream, &error);
    if (!value)
        fail_syntax(parser, error.text);
    return value;
}

static bool read_entry(struct parser *parser, json_entry_reader *read)
{
    json_error_t error;
    const struct json_item *entry = stream_read_item(&parser->stream, &error);
    return entry ? read(parser->profile, entry, parser->error) : fail_syntax(parser, error.text);
}

static const struct profile_event *find_stray_event(const struct profile *profile)
{
    ARRAY_EACH(event, profile->events) {
        if (event->row >= profile->rows.count || event->process >= profile->processes.count)
            return event;
    }
    return NULL;
}

/* An event may go only once it is known to be sound, so none goes while one names what is not read yet. */
static void thin_timeline(struct parser *parser)
{
    struct profile *profile = parser->profile;
    if (!profile->thins_timeline || profile->events.count < parser->events_to_thin)
        return;
    if (!find_stray_event(profile))
        timeline_thin(profile);
    parser->events_to_thin = 2 * profile->events.count + EVENTS_BETWEEN_THINNINGS;
}

static bool read_list(struct parser *parser, json_entry_reader *read)
{
    if (!expect(parser, '['))
        return false;
    if (accept(parser, ']'))
        return true;
    do {
        if (!read_entry(parser, read))
            return false;
        thin_timeline(parser);
    } while (accept(parser, ','));
    return expect(parser, ']');
}

static bool check_type(struct parser *parser, const char *key, const json_t *value, json_type type)
{
    return json_typeof(value) == type || fail(parser, "\"%s\" has the wrong type", key);
}

static bool read_records(struct parser *parser, const char *key, const struct record *record, void *array, json_t *list)
{
    if (!list)
        return true;
    const char *damaged = record_read_list(record, array, list);
    return damaged ? json_refuse_number(parser->error, damaged, key) : check_type(parser, key, list, JSON_ARRAY);
}

static bool read_coverage(struct parser *parser, json_t *object)
{
    struct profile_coverage *coverage = &parser->profile->coverage;
    return check_type(parser, "coverage", object, JSON_OBJECT) &&
           read_records(parser, "patterns", &record_of_pattern, &coverage->patterns,
                        json_object_get(object, "patterns")) &&
           read_records(parser, "skipped", &record_of_uncovered, &coverage->skipped,
                        json_object_get(object, "skipped")) &&
           read_records(parser, "untimed", &record_of_uncovered, &coverage->untimed,
                        json_object_get(object, "untimed")) &&
           read_records(parser, "late", &record_of_uncovered, &coverage->late, json_object_get(object, "late"));
}

static bool read_metrics(struct parser *parser, json_t *object)
{
    const char *name;
    json_t *description;
    json_object_foreach(object, name, description) {
        struct profile_metric *metric = metrics_named(&parser->profile->metrics, name);
        if (metric && !metric->is_declared)
            record_read(&record_of_metric, metrics_declare(&parser->profile->metrics, name), description);
    }
    return check_type(parser, "metrics", object, JSON_OBJECT);
}

static bool keep_list(struct parser *parser, const char *key, json_t **kept, json_t *list)
{
    json_decref(*kept);
    *kept = json_incref(list);
    return check_type(parser, key, list, JSON_ARRAY);
}

static bool read_summary(struct parser *parser, const char *key, json_t *value)
{
    if (strcmp(key, "format") == 0) {
        parser->has_format = json_is_string(value) && strcmp(json_string_value(value), "libprof") == 0;
        return parser->has_format || fail(parser, "not a libprof report");
    }
    if (strcmp(key, "version") == 0) {
        json_int_t version = json_integer_value(value);
        parser->has_version = version > 0;
        return version <= PROFILE_VERSION ||
               fail(parser, "report version %lld is newer than this libprof reads (%d); upgrade libprof", version,
                    PROFILE_VERSION);
    }
    if (strcmp(key, "processes") == 0)
        return read_records(parser, key, &record_of_process, &parser->profile->processes, value);
    if (strcmp(key, "collectors") == 0)
        return read_records(parser, key, &record_of_collector, &parser->profile->coverage.collectors, value);
    if (strcmp(key, "metrics") == 0)
        return read_metrics(parser, value);
    if (strcmp(key, "coverage") == 0)
        return read_coverage(parser, value);
    if (strcmp(key, "warnings") == 0)
        return keep_list(parser, key, &parser->warnings, value);
    if (strcmp(key, "warning_counts") == 0)
        return keep_list(parser, key, &parser->warning_counts, value);
    /* Other members are worked out afresh, or are a later release's. */
    return true;
}

/* From after its opening brace. */
static bool read_object(struct parser *parser, bool (*read_value)(struct parser *parser, const char *key))
{
    bool read;
    do {
        json_t *key = parse_value(parser);
        read = json_is_string(key) ? expect(parser, ':') && read_value(parser, json_string_value(key))
                                   : fail_syntax(parser, "expected a key");
        json_decref(key);
    } while (read && accept(parser, ','));
    return read && expect(parser, '}');
}

static bool read_member_of_sampled(struct parser *parser, const char *key)
{
    json_entry_reader *read = json_sampled_reader_for(key);
    if (read)
        return read_list(parser, read);
    json_t *value = parse_value(parser);
    json_decref(value);
    return value != NULL;
}

static bool read_member(struct parser *parser, const char *key)
{
    if (strcmp(key, "sampled") == 0)
        return expect(parser, '{') && (accept(parser, '}') || read_object(parser, read_member_of_sampled));
    if (strcmp(key, "functions") == 0)
        return parser->has_rows = read_list(parser, json_read_row);
    if (strcmp(key, "tree") == 0)
        return parser->has_nodes = read_list(parser, json_read_node);
    if (strcmp(key, "timeline") == 0)
        return read_list(parser, json_read_event);
    json_t *value = parse_value(parser);
    bool read = value && read_summary(parser, key, value);
    json_decref(value);
    return read;
}

static bool read_members(struct parser *parser)
{
    if (!read_object(parser, read_member))
        return false;
    return stream_has_only_space(&parser->stream) ||
           fail_syntax(parser, "more follows the report; keep one report in a file");
}

static bool check_references(struct parser *parser)
{
    const struct profile *profile = parser->profile;
    size_t processes = profile->processes.count;
    if (!parser->has_format)
        return fail(parser, "not a libprof report");
    if (!parser->has_version || !parser->has_rows || !parser->has_nodes || processes == 0)
        return fail(parser, "the report lacks one of \"version\", \"processes\", \"functions\" and \"tree\"");
    for (size_t i = 0; i < processes; i++) {
        if (!*text_or_empty(profile->processes.items[i].id))
            return fail(parser, "entry %zu of \"processes\" has no id", i);
    }
    for (size_t i = 0; i < profile->rows.count; i++) {
        struct profile_share share;
        for (size_t offset = 0; shares_next(&profile->rows.items[i].shares, &offset, &share);) {
            if (share.process >= processes)
                return fail(parser, "entry %zu of \"functions\" names a process that is not there", i);
        }
    }
    for (size_t i = 0; i < profile->nodes.count; i++) {
        const struct profile_node *node = &profile->nodes.items[i];
        if (node->row >= profile->rows.count || node->process >= processes)
            return fail(parser, "entry %zu of \"tree\" names a function or process that is not there", i + 1);
    }
    const struct profile_event *stray = find_stray_event(profile);
    if (stray)
        return fail(parser, "entry %zu of \"timeline\" names a function or process that is not there",
                    profile->thinned_events + (size_t)(stray - profile->events.items) + 1);
    const char *list = json_sampled_find_stray(profile);
    return !list || fail(parser, "an entry of \"%s\" in \"sampled\" names something that is not there", list);
}

static bool holds(const char *text, size_t size, const char *word)
{
    return memmem(text, size, word, strlen(word)) != NULL;
}

bool report_json_is_announced(const char *text, size_t size)
{
    return holds(text, size, "\"format\"") && holds(text, size, "\"libprof\"");
}

void report_describe_read_error(char error[PROFILE_ERROR_SIZE], int code)
{
    snprintf(error, PROFILE_ERROR_SIZE, "%s", code == -EFBIG ? "larger than the limit of 1 GiB" : strerror(-code));
}

int report_read_json(struct profile *profile, const char *head, size_t size, int fd, char error[PROFILE_ERROR_SIZE])
{
    size_t mark = size >= 3 && memcmp(head, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    struct parser parser = {
        .profile = profile,
        .stream = {.head = head + mark, .head_size = size - mark, .fd = fd, .limit = CAPTURE_MAX_BYTES, .passed = mark},
        .error = error,
        .events_to_thin = EVENTS_BETWEEN_THINNINGS};
    unsigned failures = memory_failures();
    error[0] = '\0';
    /* The search spares a parse of some other tool's huge trace. */
    bool read =
        accept(&parser, '{') && holds(head, size, "\"libprof\"")
            ? read_members(&parser) && check_references(&parser)
            : fail(&parser, "%s", size ? "not a libprof report (JSON in UTF-8) or capture" : "the file is empty");
    stream_free(&parser.stream);
    if (read) {
        json_warnings_read(profile, parser.warnings, parser.warning_counts);
        profile_name_overloads(profile);
        sampled_conclude(&profile->sampled);
    }
    json_decref(parser.warnings);
    json_decref(parser.warning_counts);
    if (memory_failures() != failures) {
        snprintf(error, PROFILE_ERROR_SIZE, "out of memory");
        return -ENOMEM;
    }
    if (parser.stream.error)
        report_describe_read_error(error, parser.stream.error);
    return parser.stream.error ?: read ? 0 : -EINVAL;
}
