/* The frames of Python's own that the tree of samples leaves out, as JSON. */
#ifndef LIBPROF_JSON_HIDDEN_H
#define LIBPROF_JSON_HIDDEN_H

#include "report/io/json_items.h"
#include "report/io/json_writer.h"
#include "report/model/sampled/sampled.h"

/* Each writes nothing if there are none. The first ends the list before it, and leaves its own open. */
void json_hidden_write_frames(struct json_writer *writer, const struct sampled *sampled);
void json_hidden_write_inside(struct json_writer *writer, const struct sampled_node *node);

/* Each is false for damage, or without memory. */
bool json_hidden_read_frame(struct sampled *sampled, const struct json_item *object);
bool json_hidden_read_inside(struct sampled_node *node, const struct json_item *object);

#endif
