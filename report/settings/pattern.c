#include "report/settings/pattern.h"

#include "report/settings/list_syntax.h"
#include "report/settings/mangled_scope.h"

#include <fnmatch.h>
#include <locale.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define IDENTIFIER "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum { MANY_CHOICES = 8 };

/* Every word that the demangler can write without having read it from the symbol. */
static const char made_up_words[] =
    "std allocator basic_string char_traits basic_istream basic_ostream basic_iostream operator new delete co_await "
    "void bool signed unsigned short long float double wchar_t char8_t char16_t char32_t __int128 __float128 half "
    "_Float16 _Float32x _Float64x _Float128 bfloat16_t decimal32 decimal64 decimal128 _Complex _Imaginary __vector "
    "const volatile restrict auto decltype nullptr noexcept throw transaction_safe sizeof alignof typeid true false "
    "static_cast dynamic_cast reinterpret_cast const_cast this parm anonymous namespace lambda unnamed type default "
    "arg abi literal non virtual covariant return thunk to TLS init wrapper function for clone global constructors "
    "destructors keyed hidden alias initializer module typename template class requires friend "
    "deleting transaction guard variable reference temporary _BitInt tparm "
    "as dyn mut fn unsafe extern closure shim str usize isize u8 u16 u32 u64 u128 i8 i16 i32 i64 i128 f32 f64";

/* Demangling every symbol of a large library takes seconds, and a search for a word takes milliseconds. Returns the
 * next word of `glob` that the raw name of any match contains, or NULL. */
static const char *find_word(const char *glob, size_t *length)
{
    for (const char *next = glob; *next && strncmp(next, DEMANGLED_CUT_MARK, strlen(DEMANGLED_CUT_MARK)) != 0;) {
        const char *skipped = *next == '[' ? strrchr(next, ']') ?: strchr(next, 0) - 1 : list_alternatives_end(next);
        if (skipped) {
            next = skipped + 1;
            continue;
        }
        *length = strspn(next, IDENTIFIER);
        bool has_number = *next >= '0' && *next <= '9';
        /* Template arguments such as 3ul end in letters that are not in the symbol. */
        bool is_suffix = strspn(next, "ul") >= *length;
        if (!has_number && !is_suffix && !memmem(made_up_words, sizeof made_up_words, next, *length))
            return next;
        next += *length ? *length : 1;
    }
    return NULL;
}

static bool is_special(char letter)
{
    return letter == '*' || letter == '?' || letter == '[' || letter == ']' || letter == '\\';
}

const char *pattern_find_whole_word(const char *glob, const char *start, size_t *length)
{
    for (const char *word = start; (word = find_word(word, length)); word += *length) {
        const char *after = word + *length;
        if ((word == glob || !is_special(word[-1])) && !is_special(*after) && strncmp(after, "...", 3) != 0)
            return word;
    }
    return NULL;
}

static char *needle_of(const char *glob)
{
    const char *best = "";
    size_t best_length = 0, length;
    for (const char *word = glob; (word = find_word(word, &length)); word += length) {
        if (length > best_length) {
            best = word;
            best_length = length;
        }
    }
    return memory_copy_prefix(best, best_length);
}

static bool has_space_outside_parentheses(const char *glob)
{
    for (int depth = 0; *glob && (*glob != ' ' || depth > 0); glob++)
        depth += (*glob == '(') - (*glob == ')');
    return *glob;
}

/* The scope is the function's own, unless a space shows that the glob begins with a return type. */
static void note_scope_and_words(struct pattern *pattern)
{
    bool has_return_type = false;
    for (size_t i = 0; i < pattern->globs.count; i++)
        has_return_type |= has_space_outside_parentheses(pattern->globs.items[i]);
    pattern->scope = mangled_scope_of(has_return_type ? "" : pattern->glob);
    size_t length;
    for (const char *word = pattern->glob; (word = find_word(word, &length)); word += length)
        list_append(&pattern->words, memory_copy_prefix(word, length));
}

/* The words that tell one expansion of `glob` from the others make the better needle for it. */
static char *needle_of_choice(const char *glob, const char *chosen)
{
    const char *start = chosen, *end = strchr(chosen, 0);
    for (const char *same = glob; *start && *start == *same; same++)
        start++;
    for (const char *same = strchr(glob, 0); end > start && same > glob && end[-1] == same[-1]; same--)
        end--;
    while (start > chosen && strchr(IDENTIFIER, start[-1]))
        start--;
    char *words = memory_copy_prefix(start, (size_t)(end - start) + strspn(end, IDENTIFIER));
    char *needle = words ? needle_of(strchr(glob, '[') ? chosen : words) : NULL;
    memory_free(words);
    return needle;
}

/* A plain symbol's readable name is the start of its raw one. Spaces at the start of either are passed over. */
static void allow_first_bytes(struct pattern *pattern, const char *glob)
{
    size_t listed = *glob == '[' ? strspn(glob + 1, IDENTIFIER) : 0;
    if (listed ? glob[listed + 1] != ']' : strchr("*?[\\ ", *glob) != NULL)
        memset(pattern->allows_opening, true, PATTERN_SCOPED);
    for (size_t i = 0; i <= listed; i++)
        pattern->allows_opening[(unsigned char)glob[i]] = true;
    pattern->allows_opening[' '] = true;
}

enum { END_OF_NAME = 1 };

/* Zero for a byte that is in no identifier. */
static uint64_t bit_of_letter(unsigned char letter)
{
    if (letter >= 'a' && letter <= 'z')
        return 2ULL << (letter - 'a');
    if (letter >= 'A' && letter <= 'Z')
        return 2ULL << (26 + letter - 'A');
    if (letter >= '0' && letter <= '9')
        return 2ULL << (52 + letter - '0');
    return letter == '_' ? 1ULL << 63 : letter ? 0 : END_OF_NAME;
}

/* Anything may stand at and after a place where the glob has more than a letter or a list of letters. */
static void allow_leading_letters(struct pattern *pattern, const char *glob)
{
    size_t place = 0;
    for (; place < PATTERN_LEADING_LETTERS; place++, glob++) {
        size_t listed = *glob == '[' ? strspn(glob + 1, IDENTIFIER) : 0;
        if (listed ? glob[listed + 1] != ']' : !bit_of_letter((unsigned char)*glob))
            break;
        for (size_t i = 0; i <= listed; i++)
            pattern->leading_letters[place] |= bit_of_letter((unsigned char)glob[i]);
        if (!*glob)
            return;
        glob += listed ? listed + 1 : 0;
    }
    for (; place < PATTERN_LEADING_LETTERS; place++)
        pattern->leading_letters[place] = UINT64_MAX;
}

/* As in geo::area@geometry(int) and Box@geometry::size. No file's name is followed by those signs. */
static bool introduces_module(const char *at)
{
    const char *after = at + 1 + strspn(at + 1, IDENTIFIER ".");
    if (after[0] == ':' && after[1] != ':')
        after += 1 + strspn(after + 1, IDENTIFIER ".");
    const char *next_at = strchrnul(after, '@');
    if (after == at + 1 || !*after || list_alternatives_end(after) || memchr(after, '/', (size_t)(next_at - after)) ||
        memmem(at, (size_t)(next_at - at), ".so", 3))
        return false;
    return strchr("(<>,):&", *after) || (strchr("* [", *after) && *next_at && strchr(next_at, ')'));
}

static const char *find_object_mark(const char *text)
{
    const char *at = strchrnul(text, '@');
    while (*at && at > text && introduces_module(at))
        at = strchrnul(at + 1, '@');
    return at;
}

bool pattern_is_python_file(const char *object)
{
    return strcmp(strrchr(object, '.') ?: "", ".py") == 0;
}

bool pattern_parse(struct pattern *pattern, const char *item)
{
    unsigned failures = memory_failures();
    *pattern = (struct pattern){.excludes = item[0] == '!'};
    pattern->text = list_trimmed(item, (size_t)((list_find_braces(item) ?: strchr(item, 0)) - item));
    if (!pattern->text && !(pattern->text = memory_copy_text("")))
        return false;
    const char *start = pattern->text + pattern->excludes, *at = find_object_mark(start);
    char *glob = pattern->glob = list_trimmed(start, (size_t)(at - start)) ?: memory_copy_text(*at ? "*" : "");
    pattern->object_glob = *at ? list_trimmed(at + 1, strlen(at + 1)) : NULL;
    if (glob) {
        /* Only a signature shows modules. */
        if (!strchr(glob, '('))
            demangle_remove_modules(glob);
        pattern->allows_opening[PATTERN_MANGLED] = true;
        pattern->allows_opening[PATTERN_SCOPED] = strstr(glob, "_Z") || glob[strspn(glob, IDENTIFIER "[]()| \t\r\n")];
        list_expand_alternatives(&pattern->globs, glob);
        note_scope_and_words(pattern);
    }
    if (pattern->object_glob)
        list_expand_alternatives(&pattern->object_globs, pattern->object_glob);
    for (size_t i = 0; i < pattern->object_globs.count; i++)
        pattern->is_of_python |= pattern_is_python_file(pattern->object_globs.items[i]);
    for (size_t i = 0; glob && i < pattern->globs.count; i++) {
        list_append(&pattern->needles, needle_of_choice(glob, pattern->globs.items[i]));
        allow_first_bytes(pattern, pattern->globs.items[i]);
        allow_leading_letters(pattern, pattern->globs.items[i]);
    }
    return memory_failures() == failures;
}

void pattern_free(struct pattern *pattern)
{
    list_free(&pattern->globs);
    list_free(&pattern->needles);
    list_free(&pattern->object_globs);
    memory_free(pattern->text);
    memory_free(pattern->glob);
    memory_free(pattern->object_glob);
    memory_free(pattern->scope);
    list_free(&pattern->words);
}

bool pattern_glob_matches(const char *glob, const char *name)
{
    if (MB_CUR_MAX == 1)
        return fnmatch(glob, name, 0) == 0;
    /* glibc keeps this one ready. */
    locale_t previous = uselocale(newlocale(LC_ALL_MASK, "C", NULL));
    bool matches = fnmatch(glob, name, 0) == 0;
    uselocale(previous);
    return matches;
}

bool pattern_covers_object(const struct pattern *pattern, const char *name, const char *path)
{
    for (size_t i = 0; i < pattern->object_globs.count; i++) {
        const char *glob = pattern->object_globs.items[i], *subject = strchr(glob, '/') ? path : name;
        if (strcmp(glob, subject) == 0 || pattern_glob_matches(glob, subject))
            return true;
    }
    return !pattern->object_glob;
}

static bool equals_but_for_spaces(const char *typed, const char *name)
{
    for (;; typed++, name++) {
        while (*typed == ' ')
            typed++;
        while (*name == ' ')
            name++;
        if (*typed != *name || !*name)
            return *typed == *name;
    }
}

/* Whether the plain letters at both ends of `glob` are those of `name`, which is quicker to tell than a match. */
static bool ends_agree(const char *glob, const char *name)
{
    for (; *glob && !is_special(*glob); glob++, name++) {
        if (*glob != *name)
            return false;
    }
    const char *name_end = strchr(name, 0);
    for (const char *end = strchr(glob, 0); end > glob && !is_special(end[-1]); end--) {
        if (name_end == name || *--name_end != end[-1])
            return false;
    }
    return true;
}

/* A name pasted from a report has brackets and asterisks that are not meant as a glob. */
bool pattern_matches_name(const char *glob, const char *name)
{
    return *name && (equals_but_for_spaces(glob, name) || (ends_agree(glob, name) && pattern_glob_matches(glob, name)));
}

static void remove_abi_tags(char *name)
{
    for (char *tag, *end; (tag = strstr(name, "[abi:")) && (end = strchr(tag, ']')); name = tag)
        memmove(tag, end + 1, strlen(end + 1) + 1);
}

/* Not the bracket of operator<, nor that of Rust's <T as Trait>::f. */
static bool opens_arguments(const char *name, const char *bracket)
{
    static const char keyword[] = "operator";
    size_t before = (size_t)(bracket - name), length = strlen(keyword);
    if (before == 0 || bracket[-1] == '<' || (before >= length && memcmp(bracket - length, keyword, length) == 0))
        return false;
    return bracket[-1] != ':' || strncmp(bracket, "<impl ", strlen("<impl ")) != 0;
}

/* Leaves those in a parameter list, and so stops at `length`. */
static void remove_template_arguments(char *name, size_t length)
{
    char *kept = name;
    unsigned depth = 0;
    for (const char *next = name; next < name + length; next++) {
        *kept = *next;
        if (*next == '<' && (depth > 0 || opens_arguments(name, next))) {
            depth++;
        } else if (depth == 0) {
            kept++;
        } else if (*next == '>' && next[-1] != '-' && --depth == 0) {
            /* Rust writes f::<T>. */
            kept -= kept - name >= 2 && kept[-1] == ':' ? 2 : 0;
        }
    }
    memmove(kept, name + length, strlen(name + length) + 1);
}

/* `text` is a name of `length` characters, and then any parameters and qualifiers. */
static bool matches_any_part(const char *glob, char *text, size_t length)
{
    if (pattern_matches_name(glob, text))
        return true;
    char *parameters_end = strrchr(text + length, ')');
    if (parameters_end && parameters_end[1]) {
        char first_cut = parameters_end[1];
        parameters_end[1] = '\0';
        if (pattern_matches_name(glob, text))
            return true;
        parameters_end[1] = first_cut;
    }
    char cut = text[length];
    text[length] = '\0';
    bool matches = cut && pattern_matches_name(glob, text);
    text[length] = cut;
    return matches;
}

/* People leave out what the source does not spell at a call: return type, module, ABI tags, template arguments and
 * const. */
static bool matches_short_form(const char *glob, const struct demangled *readable)
{
    char text[DEMANGLED_SIZE + 1], without_modules[DEMANGLED_SIZE];
    const char *signature = readable->signature;
    if (strchr(signature, '@')) {
        demangle_remove_modules(memcpy(without_modules, signature, strlen(signature) + 1));
        signature = without_modules;
        if (pattern_matches_name(glob, signature))
            return true;
    }
    const char *start = *readable->name ? strstr(signature, readable->name) : NULL;
    const char *rest = start ? start + strlen(readable->name) : "";
    memcpy(text, readable->name, strlen(readable->name) + 1);
    remove_abi_tags(text);
    size_t length = strlen(text), rest_length = strlen(rest);
    memcpy(text + length, rest, rest_length + 1);
    if (matches_any_part(glob, text, length))
        return true;
    if (!memchr(text, '<', length))
        return false;
    remove_template_arguments(text, length);
    return matches_any_part(glob, text, strlen(text) - rest_length);
}

static bool matches_any_form(const char *glob, const struct demangled *readable)
{
    return pattern_matches_name(glob, readable->name) || pattern_matches_name(glob, readable->signature) ||
           matches_short_form(glob, readable);
}

static bool matches_without_label(const char *glob, struct demangled *readable)
{
    char *name_end = strchr(readable->name, 0) - readable->label_length, first = *name_end;
    char *signature_end = *readable->signature ? strchr(readable->signature, 0) - readable->label_length : name_end;
    *name_end = *signature_end = '\0';
    bool matches = matches_any_form(glob, readable);
    *name_end = *signature_end = first;
    return matches;
}

static enum pattern_match match_as_whole(enum suffix_kind kind)
{
    return kind == SUFFIX_OF_COPY ? PATTERN_MATCHES : PATTERN_MATCHES_WHOLE;
}

static enum pattern_match match_readable(const char *glob, struct demangled *readable)
{
    if (matches_any_form(glob, readable))
        return PATTERN_MATCHES;
    return readable->label_length && matches_without_label(glob, readable) ? match_as_whole(readable->suffix_kind)
                                                                           : PATTERN_MISSES;
}

/* What was cut off a long name may be just what the glob names. */
static enum pattern_match match_long_name(const char *glob, const char *raw, enum suffix_kind kind)
{
    struct demangled outline;
    if (demangle_outline(raw, &outline))
        return match_readable(glob, &outline);
    char *function = kind == SUFFIX_OF_OTHER ? NULL : memory_copy_prefix(raw, strcspn(raw, ".@"));
    bool matches = function && pattern_matches_name(glob, function);
    memory_free(function);
    return matches ? match_as_whole(kind) : PATTERN_MISSES;
}

static enum pattern_match match_symbol(const char *glob, struct symbol_names *names)
{
    if (pattern_matches_name(glob, names->raw))
        return PATTERN_MATCHES;
    /* Such a symbol has no other form. */
    if (pattern_opening_of(names->raw) < PATTERN_SCOPED && !strpbrk(names->raw, ".@[<") &&
        strlen(names->raw) <= LIMIT_NAME_LENGTH)
        return PATTERN_MISSES;
    if (!names->is_demangled)
        demangle(names->raw, &names->readable);
    names->is_demangled = true;
    enum pattern_match match = match_readable(glob, &names->readable);
    return !match && names->readable.is_cut ? match_long_name(glob, names->raw, names->readable.suffix_kind) : match;
}

/* Which pairs of letters a name has, by their hash. A choice among hundreds then takes a few searches, not hundreds. */
struct letter_pairs {
    uint64_t bits[64];
};

static void note_pairs(struct letter_pairs *pairs, const char *name)
{
    *pairs = (struct letter_pairs){0};
    for (; name[0] && name[1]; name++)
        pairs->bits[name[0] & 63] |= 1ULL << (name[1] & 63);
}

static bool has_pairs(const struct letter_pairs *pairs, const char *needle)
{
    while (needle[0] && needle[1] && pairs->bits[needle[0] & 63] >> (needle[1] & 63) & 1)
        needle++;
    return !needle[0] || !needle[1];
}

/* A plain symbol's other forms differ from it only after its first identifier. */
bool pattern_may_match(const struct pattern *pattern, const char *symbol)
{
    unsigned opening = pattern_opening_of(symbol);
    if (!pattern->allows_opening[opening])
        return false;
    if (opening >= PATTERN_SCOPED)
        return mangled_scope_may_hold(pattern->scope, symbol);
    for (size_t place = 0; place < PATTERN_LEADING_LETTERS; place++) {
        uint64_t bit = bit_of_letter((unsigned char)symbol[place]);
        if (bit && !(pattern->leading_letters[place] & bit))
            return false;
        if (bit <= END_OF_NAME)
            break;
    }
    return true;
}

enum pattern_match pattern_matches(const struct pattern *pattern, struct symbol_names *names)
{
    if (!pattern_may_match(pattern, names->raw))
        return PATTERN_MISSES;
    for (size_t i = 0; i < pattern->words.count; i++) {
        if (!strstr(names->raw, pattern->words.items[i]))
            return PATTERN_MISSES;
    }
    struct letter_pairs pairs;
    bool has_many = pattern->globs.count > MANY_CHOICES;
    if (has_many)
        note_pairs(&pairs, names->raw);
    enum pattern_match best = PATTERN_MISSES;
    for (size_t i = 0; i < pattern->globs.count; i++) {
        const char *needle = pattern->needles.items[i];
        if ((has_many && !has_pairs(&pairs, needle)) || !strstr(names->raw, needle))
            continue;
        best = match_symbol(pattern->globs.items[i], names) ?: best;
        if (best == PATTERN_MATCHES)
            break;
    }
    return best;
}

/* Narrows `*name` to what lies between the start of `glob` up to `first`, and the rest of it after `last`. */
static bool take_middle(const char *glob, const char *first, const char *last, const char **name, size_t *length)
{
    size_t before = (size_t)(first - glob), after = strlen(last + 1);
    if (before + after > *length || strncmp(*name, glob, before) != 0 || strcmp(*name + *length - after, last + 1) != 0)
        return false;
    *length -= before + after;
    *name += before;
    return true;
}

const char *pattern_varying_part(const struct pattern *pattern, const char *name, size_t *length)
{
    *length = strlen(name);
    for (size_t i = 0; i < pattern->globs.count; i++) {
        const char *glob = pattern->globs.items[i], *star = strchr(glob, '*');
        if (star && take_middle(glob, star, star, &name, length))
            return name;
    }
    const char *first = strchr(pattern->glob, '('), *last = first ? list_alternatives_end(first) : NULL;
    if (last)
        take_middle(pattern->glob, first, last, &name, length);
    return name;
}
