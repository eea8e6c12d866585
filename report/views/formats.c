#include "report/views/formats.h"

#include "report/format_json.h"

static int format_json(const struct profile *profile, const struct terminal *terminal)
{
    return report_write_json(profile, fileno(terminal->stream));
}

const struct format formats[] = {{"table", format_table}, {"tree", format_tree}, {"json", format_json}, {NULL, NULL}};
