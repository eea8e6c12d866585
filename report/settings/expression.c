#include "report/settings/expression.h"

#include "report/base/spelling.h"
#include "report/settings/list_syntax.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NESTING = 48, MAX_CHOICES = 32 };

static const struct function {
    const char *name;
    enum operation operation;
    unsigned least, most;
    enum value_type type;
} functions[] = {
    {"int", OP_INT, 1, 2, TYPE_NUMBER},       {"uint", OP_UINT, 1, 2, TYPE_NUMBER},
    {"int_at", OP_INT_AT, 1, 2, TYPE_NUMBER}, {"long_at", OP_LONG_AT, 1, 1, TYPE_NUMBER},
    {"string", OP_STRING, 1, 2, TYPE_TEXT},   {"tensors", OP_TENSORS, 2, 2, TYPE_TEXT},
    {"pow2", OP_POW2, 1, 1, TYPE_NUMBER},     {"min", OP_MIN, 2, 2, TYPE_NUMBER},
    {"max", OP_MAX, 2, 2, TYPE_NUMBER},       {"pick", OP_PICK, 2, MAX_CHOICES + 1, TYPE_ANY},
    {"long", OP_INT, 1, 1, TYPE_NUMBER},
};

/* C's precedence. A sign comes before any shorter one that it begins with. */
static const struct {
    const char *sign;
    enum operation operation;
    unsigned precedence;
} operators[] = {
    {"*", OP_MULTIPLY, 7},  {"/", OP_DIVIDE, 7},      {"%", OP_REMAINDER, 7},    {"+", OP_ADD, 6},
    {"-", OP_SUBTRACT, 6},  {"<<", OP_SHIFT_LEFT, 5}, {">>", OP_SHIFT_RIGHT, 5}, {"<=", OP_AT_MOST, 4},
    {">=", OP_AT_LEAST, 4}, {"<", OP_LESS, 4},        {">", OP_GREATER, 4},      {"==", OP_EQUAL, 3},
    {"!=", OP_UNEQUAL, 3},  {"&", OP_AND, 2},         {"|", OP_OR, 1},
};

static void emit(struct rule_parser *parser, enum operation operation, unsigned operands, int64_t number)
{
    if (*parser->error)
        return;
    parser->stack_height += 1 - operands;
    struct step *step = ARRAY_APPEND(&parser->rule->steps);
    if (!step)
        parser_fail(parser, "out of memory");
    else if (parser->stack_height > RULE_MAX_DEPTH || parser->rule->steps.count > RULE_MAX_STEPS)
        parser_fail(parser, "it is past the limit of %d numbers, names and operators", RULE_MAX_STEPS);
    else
        *step = (struct step){operation, operands, number};
}

static bool is_result(enum value_type type)
{
    return type == TYPE_PER_LONG_RESULT || type == TYPE_PER_INT_RESULT;
}

static void require_number(struct rule_parser *parser, enum value_type type)
{
    if (type == TYPE_TEXT)
        parser_fail(parser, "a text stands where a number is needed");
    else if (is_result(type))
        parser_fail(parser, "'result' can only be multiplied, as in bytes=result*arg2");
}

static enum value_type either_of(struct rule_parser *parser, enum value_type one, enum value_type other)
{
    if (is_result(other))
        require_number(parser, other);
    else if (one != other && one != TYPE_ANY && other != TYPE_ANY)
        parser_fail(parser, "the choices must be all numbers or all texts");
    return one == TYPE_ANY ? other : one;
}

/* The opening quote has been taken. Returns the text's index in `list`. */
static int64_t read_text(struct rule_parser *parser, string_list *list)
{
    const char *end = strchr(parser->next, parser->next[-1]);
    size_t index = list->count;
    if (!end) {
        parser_fail(parser, "a text has no closing quote");
        return 0;
    }
    list_append(list, memory_copy_prefix(parser->next, (size_t)(end - parser->next)));
    if (list->count == index)
        parser_fail(parser, "out of memory");
    parser->next = end + 1;
    return (int64_t)index;
}

static bool take_quote(struct rule_parser *parser)
{
    return parser_take(parser, "\"") || parser_take(parser, "'");
}

static void require(struct rule_parser *parser, const char *sign, const char *description)
{
    if (!parser_take(parser, sign))
        parser_expected(parser, description);
}

static enum value_type read_matches(struct rule_parser *parser)
{
    if (parser_take(parser, "(") && take_quote(parser))
        emit(parser, OP_MATCHES, 0, read_text(parser, &parser->rule->globs));
    else
        parser_expected(parser, "a quoted glob, as in matches(\"*64\")");
    if (parser->rule->globs.count > RULE_MAX_GLOBS)
        parser_fail(parser, "it is past the limit of %d uses of matches()", RULE_MAX_GLOBS);
    require(parser, ")", "')'");
    return TYPE_NUMBER;
}

static enum value_type read_call(struct rule_parser *parser, const struct function *function)
{
    require(parser, "(", "'('");
    enum value_type first = expression_read(parser), type = function->type;
    bool is_long = strcmp(function->name, "long") == 0;
    if (function->operation == OP_INT && first == TYPE_PER_LONG_RESULT && parser_take(parser, ")"))
        return is_long ? first : TYPE_PER_INT_RESULT;
    require_number(parser, first);
    unsigned count = 1;
    for (; parser_take(parser, ","); count++) {
        if (function->operation == OP_PICK)
            type = either_of(parser, type, expression_read(parser));
        else
            require_number(parser, expression_read(parser));
    }
    require(parser, ")", "')'");
    if (count < function->least || count > function->most)
        parser_fail(parser, "%s() takes from %u to %u values", function->name, function->least, function->most);
    parser->depends_on_call |= function->operation >= OP_INT_AT && function->operation <= OP_TENSORS;
    if (!is_long)
        emit(parser, function->operation, count, 0);
    return type;
}

static void refuse_word(struct rule_parser *parser, size_t length)
{
    const char *known[COUNT_OF(functions) + LIMIT_DEFINITIONS + 5] = {"arg1", "result", "matches", "unknown"};
    size_t count = 4;
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        known[count++] = functions[i].name;
    for (size_t i = 0; i < parser->rule->definitions.count; i++)
        known[count++] = parser->rule->definitions.items[i].name;
    char *word = memory_copy_prefix(parser->next, length);
    parser_fail(parser, "'%.40s' is not known here; did you mean '%s'?", word ? word : "",
                spelling_nearest(word ? word : "", known));
    memory_free(word);
}

static enum value_type read_word(struct rule_parser *parser, size_t length)
{
    const char *word = parser->next;
    bool is_call = word[length + strspn(word + length, " \t")] == '(';
    for (size_t i = 0; i < parser->rule->definitions.count && !is_call; i++) {
        const struct definition *earlier = &parser->rule->definitions.items[i];
        if (strncmp(earlier->name, word, length) == 0 && !earlier->name[length] && earlier->role < ROLE_NAME) {
            parser->next += length;
            parser->depends_on_call |= earlier->depends_on_call;
            emit(parser, OP_VARIABLE, 0, (int64_t)i);
            return earlier->type;
        }
    }
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (parser_take_word(parser, functions[i].name))
            return read_call(parser, &functions[i]);
    }
    if (parser_take_word(parser, "matches"))
        return read_matches(parser);
    if (parser_take_word(parser, "unknown")) {
        emit(parser, OP_UNKNOWN, 0, 0);
        return TYPE_ANY;
    }
    parser->depends_on_call = true;
    if (parser_take_word(parser, "result")) {
        emit(parser, OP_NUMBER, 0, 1);
        return TYPE_PER_LONG_RESULT;
    }
    if (length > 3 && strncasecmp(word, "arg", 3) == 0 && strspn(word + 3, "0123456789") == length - 3) {
        long position = strtol(word + 3, NULL, 10);
        if (position < 1 || position > LIMIT_ARGUMENT_POSITION)
            parser_fail(parser, "arguments go from arg1 to arg%d", LIMIT_ARGUMENT_POSITION);
        parser->next += length;
        emit(parser, OP_ARGUMENT, 0, position - 1);
    } else {
        refuse_word(parser, length);
    }
    return TYPE_NUMBER;
}

static void read_number(struct rule_parser *parser)
{
    char *end;
    errno = 0;
    int64_t number = strtoll(parser->next, &end, strncasecmp(parser->next, "0x", 2) == 0 ? 16 : 10);
    if (errno || *end == '.')
        parser_fail(parser, "numbers must be whole, and fit in 64 bits");
    parser->next = end;
    emit(parser, OP_NUMBER, 0, number);
}

static enum value_type read_operand(struct rule_parser *parser)
{
    enum value_type type = TYPE_NUMBER;
    size_t length = parser_word_length(parser);
    if (++parser->depth > MAX_NESTING) {
        parser_fail(parser, "it nests deeper than %d", MAX_NESTING);
    } else if (length) {
        type = read_word(parser, length);
    } else if (*parser->next >= '0' && *parser->next <= '9') {
        read_number(parser);
    } else if (take_quote(parser)) {
        emit(parser, OP_TEXT, 0, read_text(parser, &parser->rule->texts));
        type = TYPE_TEXT;
    } else if (parser_take(parser, "-")) {
        require_number(parser, read_operand(parser));
        emit(parser, OP_NEGATE, 1, 0);
    } else if (parser_take(parser, "(")) {
        type = expression_read(parser);
        require(parser, ")", "')'");
    } else {
        parser_expected(parser, "a value, such as arg1, int(arg2), int_at(arg3) or string(arg4)");
    }
    parser->depth--;
    return type;
}

static enum value_type read_operations(struct rule_parser *parser, unsigned least_precedence)
{
    enum value_type left = read_operand(parser);
    for (;;) {
        const char *before = parser->next;
        size_t i = 0;
        while (i < COUNT_OF(operators) && !parser_take(parser, operators[i].sign))
            i++;
        if (i == COUNT_OF(operators) || operators[i].precedence < least_precedence) {
            parser->next = before;
            return left;
        }
        enum value_type right = read_operations(parser, operators[i].precedence + 1);
        bool scales_result = operators[i].operation == OP_MULTIPLY && (is_result(left) || is_result(right));
        enum value_type scaled = is_result(left) ? left : right;
        require_number(parser, is_result(left) && scales_result ? right : left);
        if (!scales_result)
            require_number(parser, right);
        left = scales_result ? scaled : TYPE_NUMBER;
        emit(parser, operators[i].operation, 2, 0);
    }
}

enum value_type expression_read(struct rule_parser *parser)
{
    enum value_type type = read_operations(parser, 0);
    if (!parser_take(parser, "?"))
        return type;
    require_number(parser, type);
    parser->depth++;
    type = either_of(parser, TYPE_ANY, expression_read(parser));
    require(parser, ":", "':'");
    type = either_of(parser, type, expression_read(parser));
    parser->depth--;
    emit(parser, OP_CHOOSE, 3, 0);
    return type;
}
