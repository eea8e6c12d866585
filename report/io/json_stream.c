#include "report/io/json_stream.h"

#include "report/base/memory.h"
#include "report/base/sys.h"

#include <stdio.h>

enum { FIRST_CAPACITY = 1 << 16, FIRST_ITEMS = 256 };
/* A token that the window's end has cut is found invalid this close to it, at most. */
enum { CUT_TOKEN_BYTES = 8 };

static bool stop_reading(struct json_stream *stream, int error)
{
    stream->error = error;
    stream->has_ended = true;
    return false;
}

/* Moves what is unread to the start of a window that has as much room again. */
static bool make_room(struct json_stream *stream)
{
    size_t unread = stream->end - stream->next, capacity = stream->capacity;
    char *window = stream->window;
    if (2 * unread >= capacity) {
        capacity = capacity ? 2 * capacity : FIRST_CAPACITY;
        if (!(window = memory_alloc(2 * (capacity + ITEMS_PADDING))))
            return stop_reading(stream, -ENOMEM);
    }
    if (unread)
        memmove(window, stream->window + stream->next, unread);
    if (window != stream->window)
        memory_free(stream->window);
    stream->window = window;
    stream->list.texts = window + capacity + ITEMS_PADDING;
    stream->capacity = capacity;
    stream->passed += stream->next;
    stream->next = 0;
    stream->end = unread;
    return true;
}

/* False if the text had ended before. */
static bool refill(struct json_stream *stream)
{
    if (stream->has_ended || !make_room(stream))
        return false;
    char *place = stream->window + stream->end;
    size_t room = stream->capacity - stream->end, copied = stream->head_size < room ? stream->head_size : room;
    if (copied) {
        memcpy(place, stream->head, copied);
        stream->head += copied;
        stream->head_size -= copied;
    }
    long got = stream->fd < 0 || copied == room ? 0 : sys_read_all(stream->fd, place + copied, room - copied);
    stream->end += copied + (got > 0 ? (size_t)got : 0);
    stream->window[stream->end] = '\0';
    if (got < 0)
        stop_reading(stream, (int)got);
    else if (stream->passed + stream->end > stream->limit)
        stop_reading(stream, -EFBIG);
    else
        stream->has_ended = stream->end < stream->capacity;
    return true;
}

bool stream_is_at_end(struct json_stream *stream)
{
    if (stream->next == stream->end)
        refill(stream);
    return stream->next == stream->end;
}

bool stream_has_only_space(struct json_stream *stream)
{
    for (; !stream_is_at_end(stream); stream->next++) {
        char byte = stream->window[stream->next];
        if (byte != ' ' && byte != '\n' && byte != '\t' && byte != '\r')
            return false;
    }
    return true;
}

bool stream_accept(struct json_stream *stream, char token)
{
    bool is_found = !stream_has_only_space(stream) && stream->window[stream->next] == token;
    stream->next += is_found;
    return is_found;
}

/* What ends near the window's end may go on beyond it, as a number can. */
static bool must_read_again(struct json_stream *stream, size_t stop)
{
    return stream->end - stop <= CUT_TOKEN_BYTES && refill(stream);
}

json_t *stream_read_value(struct json_stream *stream, json_error_t *error)
{
    for (;;) {
        json_t *value = json_loadb(stream->window + stream->next, stream->end - stream->next,
                                   JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, error);
        if (!must_read_again(stream, stream->next + (size_t)error->position)) {
            stream->next += (size_t)error->position;
            return value;
        }
        json_decref(value);
    }
}

static bool enlarge_list(struct item_list *list)
{
    size_t capacity = list->capacity ? 2 * list->capacity : FIRST_ITEMS;
    struct json_item *items = memory_alloc_array(capacity, sizeof *items);
    if (!items)
        return false;
    memory_free(list->items);
    list->items = items;
    list->capacity = capacity;
    return true;
}

const struct json_item *stream_read_item(struct json_stream *stream, json_error_t *error)
{
    for (bool can_scan = stream->list.items || enlarge_list(&stream->list); can_scan;) {
        const char *stop;
        enum scan_result result = items_scan(&stream->list, stream->window + stream->next, &stop);
        if (result == SCAN_NEEDS_MORE_ITEMS) {
            can_scan = enlarge_list(&stream->list);
        } else if (!must_read_again(stream, (size_t)(stop - stream->window))) {
            if (result == SCAN_INVALID)
                break;
            stream->next = (size_t)(stop - stream->window);
            return stream->list.items;
        }
    }
    /* jansson words the fault. */
    json_t *value = stream_read_value(stream, error);
    if (value)
        snprintf(error->text, sizeof error->text, "the value that ends here is damaged");
    json_decref(value);
    return NULL;
}

void stream_free(struct json_stream *stream)
{
    memory_free(stream->window);
    memory_free(stream->list.items);
}
