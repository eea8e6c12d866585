#include "preload/hooks/pattern.h"
#include "preload/list_syntax.h"
#include "tests/unit/unit.h"

static bool matches(const char *text, const char *symbol)
{
    static struct symbol_names names;
    struct pattern pattern;
    names.raw = symbol;
    names.is_demangled = false;
    assert_true(pattern_parse(&pattern, text));
    bool result = pattern_matches(&pattern, &names);
    pattern_free(&pattern);
    return result;
}

static void a_pattern_matches_raw_and_readable_names(void **state)
{
    (void)state;
    assert_true(matches("ns::f", "_ZN2ns1fEi"));
    assert_true(matches("ns::f(int)", "_ZN2ns1fEi"));
    assert_true(matches("_ZN2ns*", "_ZN2ns1fEi"));
    assert_true(matches("ns::A::operator[]", "_ZN2ns1AixEi"));
    assert_true(matches("std::*::size", "_ZNKSs4sizeEv"));
    assert_true(matches("hot", "hot.constprop.0.isra.0"));
    assert_false(matches("ns::f(long)", "_ZN2ns1fEi"));
    assert_false(matches("hot", "hotter"));
}

static void commas_inside_brackets_do_not_split(void **state)
{
    (void)state;
    string_list list = {0};
    list_split(&list, " f<a, b>(c, d) ,, operator<,g<*,h\r\n");
    assert_int_equal(list.count, 4);
    assert_string_equal(list.items[0], "f<a, b>(c, d)");
    assert_string_equal(list.items[1], "operator<");
    assert_string_equal(list.items[2], "g<*");
    assert_string_equal(list.items[3], "h");
    list_free(&list);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pattern_matches_raw_and_readable_names),
        cmocka_unit_test(commas_inside_brackets_do_not_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
