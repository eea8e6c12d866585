#include "report/io/json_hidden.h"

#include "report/base/text.h"
#include "report/io/json_values.h"

void json_hidden_write_frames(struct json_writer *writer, const struct sampled *sampled)
{
    ARRAY_EACH(frame, sampled->hidden)
        writer_put_value(writer, frame == sampled->hidden.items ? "],\n\"hidden_frames\": [\n" : ",\n",
                         json_pack("{so* ss ss ss* ss*}", "parent",
                                   frame->parent ? values_integer(frame->parent) : NULL, "name", frame->name, "object",
                                   frame->object, "language",
                                   frame->language ? sampled_language_names[frame->language] : NULL, "form",
                                   frame->form ? sampled_form_names[frame->form] : NULL));
}

void json_hidden_write_inside(struct json_writer *writer, const struct sampled_node *node)
{
    ARRAY_EACH(part, node->inside) {
        writer_put_number(writer, part == node->inside.items ? ",\"inside\":[[" : "],[", part->hidden);
        writer_put_number(writer, ",", part->amounts.samples);
        writer_put_number(writer, ",", part->amounts.cpu_ns);
        writer_put_number(writer, ",", part->amounts.wait_samples);
        writer_put_number(writer, ",", part->amounts.wait_ns);
    }
    writer_put_text(writer, node->inside.count ? "]]" : "");
}

bool json_hidden_read_frame(struct sampled *sampled, const struct json_item *object)
{
    const struct json_item *stored_parent = item_member(object, "parent");
    uint64_t parent = 0;
    if ((stored_parent && !item_read_count(stored_parent, &parent)) || parent > sampled->hidden.count)
        return false;
    struct hidden_frame *frame = ARRAY_APPEND(&sampled->hidden);
    if (!frame)
        return false;
    *frame = (struct hidden_frame){
        parent, memory_copy_text(item_string(object, "name")), memory_copy_text(item_string(object, "object")),
        text_find(sampled_language_names, SAMPLED_LANGUAGE_COUNT, item_string(object, "language")) %
            SAMPLED_LANGUAGE_COUNT,
        text_find(sampled_form_names, SAMPLED_FORM_COUNT, item_string(object, "form")) % SAMPLED_FORM_COUNT};
    return frame->name && frame->object;
}

bool json_hidden_read_inside(struct sampled_node *node, const struct json_item *object)
{
    ITEM_EACH(stored, item_member(object, "inside")) {
        uint64_t numbers[5];
        struct hidden_samples *part = ARRAY_APPEND(&node->inside);
        if (!part || !item_read_counts(stored, numbers, COUNT_OF(numbers)))
            return false;
        *part = (struct hidden_samples){
            numbers[0],
            {.samples = numbers[1], .cpu_ns = numbers[2], .wait_samples = numbers[3], .wait_ns = numbers[4]}};
    }
    return true;
}
