#include "report/select/rewrite.h"

struct profile_row *rewrite_add_row(struct profile *fresh, const struct row_key *like, char *name)
{
    struct row_key key = *like;
    size_t count = fresh->rows.count;
    key.signature = "";
    while (name) {
        key.name = name;
        struct profile_row *row = profile_row(fresh, &key);
        if (!row || fresh->rows.count > count) {
            memory_free(name);
            return row;
        }
        char *marked = memory_format("%s'", name);
        memory_free(name);
        name = marked;
    }
    return NULL;
}

struct profile_row *rewrite_move_row(struct profile *fresh, struct profile_row *row)
{
    struct profile_row *moved = profile_row(fresh, &row->key);
    if (moved) {
        struct profile_row empty = *moved;
        *moved = *row;
        *row = empty;
    }
    return moved;
}

void rewrite_finish(struct profile *profile, struct profile *fresh)
{
    struct profile old = *profile;
    profile->rows = fresh->rows;
    profile->row_index = fresh->row_index;
    fresh->rows = old.rows;
    fresh->row_index = old.row_index;
    profile_free(fresh);
}

void rewrite_warn(struct profile *profile, char *text)
{
    profile_warn(profile, text);
    memory_free(text);
}
