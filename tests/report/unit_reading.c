#include "report/io/format_json.h"
#include "report/io/json_stream.h"
#include "tests/support/unit.h"

#include <stdio.h>

enum { WINDOW = 1 << 16 };

static const char *const texts[] = {"0",
                                    "-0",
                                    "7",
                                    "07",
                                    "1234567",
                                    "12345678",
                                    "987654321",
                                    "12:",
                                    "12/",
                                    "12\xb3",
                                    "-",
                                    "-7",
                                    "+7",
                                    "7.",
                                    "7.5",
                                    ".5",
                                    "4.8e10",
                                    "1E+2",
                                    "1e",
                                    "1e999",
                                    "999999999999999999",
                                    "9223372036854775807",
                                    "9223372036854775808",
                                    "18446744073709551617",
                                    "true",
                                    "tru",
                                    "false",
                                    "null",
                                    "nul",
                                    "\"\"",
                                    "\"1234567\"",
                                    "\"12345678\"",
                                    "\"a\\\"b\\\\\"",
                                    "\"\\u00e9\\ud83d\\ude00\"",
                                    "\"\\ud800\"",
                                    "\"\\u0000\"",
                                    "\"\\x\"",
                                    "\"größe\"",
                                    "\"\xff\"",
                                    "\"\xc3\"",
                                    "\"a\tb\"",
                                    "\"\x7f\"",
                                    "\"open",
                                    "[]",
                                    "[ ]",
                                    "[,]",
                                    "[1,]",
                                    "[1,2]",
                                    "[1, 2]",
                                    "[1,2,3]",
                                    "[1,02]",
                                    "[1.5,2e1]",
                                    "[1,2}",
                                    "[1 2]",
                                    "[1\r\n,\t2 ]",
                                    "[1\f]",
                                    "[[1],[2,[3]]]",
                                    "{}",
                                    "{,}",
                                    "{1:2}",
                                    "{\"a\"}",
                                    "{\"a\":}",
                                    "{\"a\":1,}",
                                    "{ \"a\" : 1 }",
                                    "{\"a\":1,\"b\":2,\"a\":3}",
                                    "{\"\\u0061\":1,\"a\":2}",
                                    "{\"long_key_1\":1,\"long_key_2\":2}",
                                    "{\"a\":[1}",
                                    "[{\"a\":1]"};

/* NOLINTNEXTLINE(misc-no-recursion) */
static void assert_same(const struct json_item *item, json_t *value)
{
    assert_non_null(item);
    assert_int_equal(item->type, json_typeof(value));
    if (json_is_integer(value))
        assert_int_equal(item->integer, json_integer_value(value));
    if (json_is_real(value))
        assert_true(item->real == json_real_value(value));
    if (json_is_string(value))
        assert_string_equal(item->text, json_string_value(value));
    size_t count = 0;
    ITEM_EACH(element, item)
        assert_same(element, json_array_get(value, count++));
    assert_int_equal(count, json_array_size(value));
    const struct json_item *place = NULL;
    const char *key;
    json_t *member;
    json_object_foreach(value, key, member) {
        assert_same(item_member(item, key), member);
        assert_ptr_equal(item_next_member(item, &place), item_member(item, key));
    }
    assert_null(item_next_member(item, &place));
}

static void check_at(const char *text, size_t offset)
{
    char *list = memory_format("[%*s[%s]]%*s", (int)offset, "", text, ITEMS_PADDING, "");
    json_t *expected = json_loads(list, 0, NULL);
    json_error_t error;
    struct json_stream stream = {.head = list, .head_size = strlen(list), .fd = -1, .limit = SIZE_MAX};
    assert_true(stream_accept(&stream, '['));
    const struct json_item *item = stream_read_item(&stream, &error);
    if (expected)
        assert_same(item, json_array_get(expected, 0));
    else
        assert_null(item);
    stream_free(&stream);
    json_decref(expected);
    memory_free(list);
}

static void the_scanner_agrees_with_jansson_wherever_the_window_ends(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        check_at(texts[i], 0);
        for (size_t before_end = 0; before_end < strlen(texts[i]) + 4; before_end++)
            check_at(texts[i], WINDOW - before_end);
    }
}

static void a_number_that_the_window_cuts_is_read_whole(void **state)
{
    (void)state;
    for (int before_end = 0; before_end < 12; before_end++) {
        char *list = memory_format("[%*s1234567890]", WINDOW - before_end, "");
        json_error_t error;
        struct json_stream stream = {.head = list, .head_size = strlen(list), .fd = -1, .limit = SIZE_MAX};
        assert_true(stream_accept(&stream, '['));
        json_t *value = stream_read_value(&stream, &error);
        assert_int_equal(json_integer_value(value), 1234567890);
        json_decref(value);
        stream_free(&stream);
        memory_free(list);
    }
}

static void nesting_has_the_limit_that_jansson_has(void **state)
{
    (void)state;
    for (size_t depth = JSON_PARSER_MAX_DEPTH - 1; depth <= JSON_PARSER_MAX_DEPTH + 1; depth++) {
        char *list = memory_alloc(2 * depth + 2);
        memset(list, '[', depth + 1);
        memset(list + depth + 1, ']', depth);
        json_error_t error;
        struct json_stream stream = {.head = list, .head_size = strlen(list), .fd = -1, .limit = SIZE_MAX};
        assert_true(stream_accept(&stream, '['));
        json_t *expected = json_loads(list + 1, 0, NULL);
        assert_int_equal(stream_read_item(&stream, &error) != NULL, expected != NULL);
        json_decref(expected);
        stream_free(&stream);
        memory_free(list);
    }
}

static void packed_shares_keep_every_bit(void **state)
{
    (void)state;
    share_list list = {0};
    struct profile_share shares[64], read;
    for (unsigned bit = 0; bit < COUNT_OF(shares); bit++) {
        uint64_t one = 1ULL << bit;
        shares[bit] = (struct profile_share){bit, one, one - 1, bit % 2 ? one : 0, ~one, one + 1, bit % 3 ? 0 : -one};
        assert_true(shares_append(&list, &shares[bit]));
    }
    size_t count = 0;
    for (size_t offset = 0; shares_next(&list, &offset, &read); count++)
        assert_memory_equal(&read, &shares[count], sizeof read);
    assert_int_equal(count, COUNT_OF(shares));
    memory_free(list.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_scanner_agrees_with_jansson_wherever_the_window_ends),
        cmocka_unit_test(a_number_that_the_window_cuts_is_read_whole),
        cmocka_unit_test(nesting_has_the_limit_that_jansson_has),
        cmocka_unit_test(packed_shares_keep_every_bit),
    };
    report_json_set_up();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
