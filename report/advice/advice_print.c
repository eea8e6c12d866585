#include "report/advice/advice_print.h"

#include "report/advice/advice.h"
#include "report/json_values.h"

#include <string.h>

enum { INDENT = 2 };

static void print_wrapped(const struct terminal *terminal, enum style style, const char *margin, const char *text)
{
    size_t room = terminal->columns > INDENT ? terminal->columns - INDENT : SIZE_MAX;
    char *safe = terminal_escaped(text, "");
    for (const char *line = safe; line && *line; margin = "") {
        size_t length = strlen(line);
        if (length > room) {
            const char *space = memrchr(line, ' ', room + 1);
            length = space ? (size_t)(space - line) : strcspn(line, " ");
        }
        fprintf(terminal->stream, "%-*s", INDENT, margin);
        terminal_print(terminal, style, "%.*s", (int)length, line);
        fputc('\n', terminal->stream);
        line += length + strspn(line + length, " ");
    }
    memory_free(safe);
}

void advice_print(const struct terminal *terminal, const struct profile *profile)
{
    size_t index;
    json_t *advice = advice_for(profile), *line;
    json_array_foreach(advice, index, line) {
        if (index == 0) {
            fputc('\n', terminal->stream);
            terminal_print(terminal, STYLE_BOLD, "Advice");
            fputc('\n', terminal->stream);
        }
        char *finding = memory_format("%s: %s", values_string(line, "rule"), values_string(line, "finding"));
        print_wrapped(terminal, STYLE_PLAIN, "*", finding ? finding : "");
        print_wrapped(terminal, STYLE_DIM, "", values_string(line, "remedy"));
        memory_free(finding);
    }
    json_decref(advice);
}
