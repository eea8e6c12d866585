/* JSON text, read a value at a time through a window that need hold only the largest value. */
#ifndef LIBPROF_JSON_STREAM_H
#define LIBPROF_JSON_STREAM_H

#include "report/io/json_items.h"

/* Set the first five, and zero the rest. */
struct json_stream {
    const char *head; /* the first part of the text */
    size_t head_size;
    int fd;        /* gives the rest; negative if there is none */
    size_t limit;  /* on the size of the whole */
    size_t passed; /* bytes of the file that come before the window, and so at first before the head */
    int error;     /* of reading, as a negative errno: -EFBIG past the limit. The text then seems to end */

    char *window;
    size_t capacity, next, end;
    bool has_ended;
    struct item_list list;
};

/* Passes over white space, and over `token` if that comes next. */
bool stream_accept(struct json_stream *stream, char token);
/* Whether nothing at all is left. */
bool stream_is_at_end(struct json_stream *stream);
/* Passes over white space first. */
bool stream_has_only_space(struct json_stream *stream);

static inline size_t stream_position(const struct json_stream *stream)
{
    return stream->passed + stream->next;
}

/* Only once a token has been accepted. Each reads the next value, or stops where it is invalid and returns NULL with
 * the cause in `error`. The first returns a new value; the second one that lasts until the next call on the stream. */
json_t *stream_read_value(struct json_stream *stream, json_error_t *error);
const struct json_item *stream_read_item(struct json_stream *stream, json_error_t *error);

void stream_free(struct json_stream *stream);

#endif
