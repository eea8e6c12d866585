#include "preload/hooks/pattern.h"

#include "preload/list_syntax.h"

#include <fnmatch.h>
#include <string.h>

#define IDENTIFIER "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* Every word that the demangler can write without having read it from the symbol. */
static const char made_up_words[] =
    "std allocator basic_string char_traits basic_istream basic_ostream basic_iostream operator new delete co_await "
    "void bool signed unsigned short long float double wchar_t char8_t char16_t char32_t __int128 __float128 half "
    "_Float16 _Float32x _Float64x _Float128 bfloat16_t decimal32 decimal64 decimal128 _Complex _Imaginary __vector "
    "const volatile restrict auto decltype nullptr noexcept throw transaction_safe sizeof alignof typeid true false "
    "static_cast dynamic_cast reinterpret_cast const_cast this parm anonymous namespace lambda unnamed type default "
    "arg abi literal non virtual covariant return thunk to TLS init wrapper function for clone global constructors "
    "destructors keyed hidden alias initializer module typename template class requires friend";

/* Demangling every symbol of a large library takes seconds, and a search for one word takes milliseconds. */
static char *needle_of(const char *glob)
{
    const char *best = NULL;
    size_t best_length = 0;
    for (const char *next = glob; *next && *next != '[';) {
        size_t length = strspn(next, IDENTIFIER);
        bool has_number = length > 0 && *next >= '0' && *next <= '9';
        /* Template arguments such as 3ul end in letters that are not in the symbol. */
        bool is_suffix = strspn(next, "ul") >= length;
        if (length > best_length && !has_number && !is_suffix &&
            !memmem(made_up_words, sizeof made_up_words, next, length)) {
            best = next;
            best_length = length;
        }
        next += length ? length : 1;
    }
    return best ? memory_copy_prefix(best, best_length) : NULL;
}

bool pattern_parse(struct pattern *pattern, const char *text)
{
    unsigned failures = memory_failures();
    *pattern = (struct pattern){.text = text, .excludes = text[0] == '!'};
    const char *glob = text + pattern->excludes, *at = strchrnul(glob, '@');
    pattern->glob = list_trimmed(glob, (size_t)(at - glob));
    if (!pattern->glob)
        pattern->glob = memory_copy_text(*at ? "*" : "");
    pattern->object_glob = *at ? list_trimmed(at + 1, strlen(at + 1)) : NULL;
    pattern->needle = pattern->glob ? needle_of(pattern->glob) : NULL;
    return memory_failures() == failures;
}

void pattern_free(struct pattern *pattern)
{
    memory_free(pattern->glob);
    memory_free(pattern->object_glob);
    memory_free(pattern->needle);
}

bool pattern_covers_object(const struct pattern *pattern, const char *name, const char *path)
{
    return !pattern->object_glob ||
           fnmatch(pattern->object_glob, strchr(pattern->object_glob, '/') ? path : name, 0) == 0;
}

static bool equals_but_for_spaces(const char *typed, const char *name)
{
    for (;; typed++, name++) {
        typed += strspn(typed, " ");
        name += strspn(name, " ");
        if (*typed != *name || !*name)
            return *typed == *name;
    }
}

/* A name pasted from a report has brackets and asterisks that are not meant as a glob. */
static bool matches_name(const char *glob, const char *name)
{
    return *name && (equals_but_for_spaces(glob, name) || fnmatch(glob, name, 0) == 0);
}

bool pattern_matches(const struct pattern *pattern, struct symbol_names *names)
{
    if (pattern->needle && !strstr(names->raw, pattern->needle))
        return false;
    if (matches_name(pattern->glob, names->raw))
        return true;
    if (!names->is_demangled)
        demangle(names->raw, &names->readable);
    names->is_demangled = true;
    return matches_name(pattern->glob, names->readable.name) || matches_name(pattern->glob, names->readable.signature);
}
