#include "report/settings/list_syntax.h"
#include "report/settings/pattern.h"
#include "tests/support/unit.h"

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

static void a_scope_is_the_functions_and_not_its_return_types(void **state)
{
    (void)state;
    assert_true(matches("a::b::*", "_ZNK1a1b1fEv"));
    assert_true(matches("a::b::f", "_ZN1a1bIiE1fEv"));
    assert_true(matches("a::b::f", "_ZN1a1bB3tag1fEv"));
    assert_true(matches("a::f", "_ZN1aL1fEv"));
    assert_true(matches("a::f*", "_ZZN1a1fEvENKUlvE_clEv"));
    assert_true(matches("main::*", "_ZZ4mainENKUlvE_clEv"));
    assert_true(matches("std::sort", "_ZSt4sortIPiEvT_S1_"));
    assert_true(matches("a_long_namespace::f", "_ZN16a_long_namespace1fEv"));
    assert_true(matches("core::fmt::*", "_ZN4core3fmt5write17h0123456789abcdefE"));
    assert_true(matches("a::T b::f<int>()", "_ZN1b1fIiEEN1a1TEv"));
    assert_true(matches("a::(anonymous namespace)::T b::f<int>()", "_ZN1b1fIiEEN1a12_GLOBAL__N_11TEv"));
    assert_false(matches("a::*", "_ZN1b1fIiEEN1a1TEv"));
    assert_false(matches("a::b::*", "_ZN1a2bb1fEv"));
}

static void no_shortcut_loses_a_match(void **state)
{
    (void)state;
    assert_true(matches("(|scipy_)[sdcz]gemm_(|64_|64)", "scipy_zgemm_64_"));
    assert_true(matches("(|scipy_)[sdcz]gemm_(|64_|64)", "sgemm_"));
    assert_true(matches("a[b-d]?e*f", "ac9exf"));
    assert_true(matches("a[!b]c", "a_c"));
    assert_true(matches("a[bc]d", "a[bc]d"));
    assert_true(matches("ab cd", "abcd"));
    assert_true(matches("ab", "ab@@VERSION_2"));
    assert_true(matches("a$b", "a$b"));
    assert_true(matches("more_than_twelve_Letters9", "more_than_twelve_Letters9"));
    assert_true(matches("[sd]gemm_", "dgemm_"));
    assert_true(matches("[a-e]gemm_", "dgemm_"));
    assert_true(matches("[!s]gemm_", "dgemm_"));
    assert_true(matches("?gemm_", "dgemm_"));
    assert_true(matches("(|scipy_)dgemm_", "scipy_dgemm_"));
    assert_true(matches("memcpy", "memcpy@GLIBC_2.2.5"));
    assert_true(matches("f", "_ZL1fi"));
    assert_true(matches("_R*", "_RNvC1a1f"));
    assert_true(matches("*_(one|two|three|four|five|six|seven|eight|nine|x)", "_ZN1a7op_nineEv"));
    assert_true(matches("*_(one|two|three|four|five|six|seven|eight|nine|x)", "op_x"));
    assert_false(matches("*_(one|two|three|four|five|six|seven|eight|nine|x)", "op_ten"));
    assert_false(matches("[sd]gemm_", "zgemm_"));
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
    list_split(&list, "operator>><a, b>,operator==<a, b>,operator<<,operator->,operator<=>");
    assert_int_equal(list.count, 5);
    list_free(&list);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pattern_matches_raw_and_readable_names),
        cmocka_unit_test(a_scope_is_the_functions_and_not_its_return_types),
        cmocka_unit_test(no_shortcut_loses_a_match),
        cmocka_unit_test(commas_inside_brackets_do_not_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
