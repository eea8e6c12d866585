#include "preload/stacks/unwind_step.h"

#include "preload/stacks/dwarf_expression.h"
#include "preload/stacks/unwind_rules.h"
#include "report/base/hash.h"

enum { CACHE_BITS = 13, PLAIN_WORDS = 2 + REGISTERS_PRESERVED / 4 };
/* The last two of the preserved registers. */
enum { SAVED_FRAME_POINTER = REGISTERS_PRESERVED - 2, SAVED_RETURN = REGISTERS_PRESERVED - 1 };

/* Rules as compilers nearly always write them. */
union plain_rules {
    struct {
        int32_t cfa_offset;
        uint32_t into_function;
        int16_t saved_at[REGISTERS_PRESERVED]; /* from the CFA; zero if unchanged */
        uint8_t cfa_register;
    };
    uint64_t words[PLAIN_WORDS];
};

/* Threads share it with no lock. An entry that two of them wrote at once fails its check, and so is a miss. */
static struct cache_entry {
    uint64_t check, words[PLAIN_WORDS];
} * cache;

bool unwind_step_init(void)
{
    cache = cache ?: sys_map_memory(sizeof *cache << CACHE_BITS);
    return cache != NULL;
}

static uint64_t check_of(uint64_t key, const union plain_rules *rules)
{
    for (size_t i = 0; i < PLAIN_WORDS; i++)
        key = hash_mix(key, rules->words[i]);
    return key | 1ULL << 63;
}

static bool recall(uint64_t key, union plain_rules *rules)
{
    const struct cache_entry *entry = &cache[hash_number(key, CACHE_BITS)];
    for (size_t i = 0; i < PLAIN_WORDS; i++)
        rules->words[i] = __atomic_load_n(&entry->words[i], __ATOMIC_RELAXED);
    return __atomic_load_n(&entry->check, __ATOMIC_RELAXED) == check_of(key, rules);
}

static void remember(uint64_t key, const union plain_rules *rules)
{
    struct cache_entry *entry = &cache[hash_number(key, CACHE_BITS)];
    for (size_t i = 0; i < PLAIN_WORDS; i++)
        __atomic_store_n(&entry->words[i], rules->words[i], __ATOMIC_RELAXED);
    __atomic_store_n(&entry->check, check_of(key, rules), __ATOMIC_RELAXED);
}

static bool make_plain(const struct unwind_rules *rules, uintptr_t address, union plain_rules *plain)
{
    const struct unwind_rule *cfa = &rules->cfa;
    if (rules->is_signal_frame || cfa->kind != RULE_IN_REGISTER || cfa->source >= REGISTER_COUNT ||
        cfa->offset != (int32_t)cfa->offset)
        return false;
    *plain = (union plain_rules){.words = {0}};
    plain->cfa_offset = (int32_t)cfa->offset;
    plain->into_function = (uint32_t)(address - rules->function);
    plain->cfa_register = (uint8_t)cfa->source;
    for (size_t i = 0; i < REGISTERS_PRESERVED; i++) {
        const struct unwind_rule *rule = &rules->registers[registers_preserved[i]];
        if (rule->kind == RULE_AT_OFFSET && rule->offset && rule->offset == (int16_t)rule->offset)
            plain->saved_at[i] = (int16_t)rule->offset;
        else if (rule->kind != RULE_UNCHANGED || (i == SAVED_RETURN && !REGISTERS_HAVE_LINK))
            return false;
    }
    return rules->registers[REGISTER_SP].kind == RULE_UNCHANGED;
}

static enum unwind_outcome follow_plain(struct unwind_cursor *cursor, const union plain_rules *rules,
                                        struct checked_memory *memory)
{
    uintptr_t *values = cursor->registers.values, saved[REGISTERS_PRESERVED];
    uintptr_t cfa = values[rules->cfa_register] + (uintptr_t)rules->cfa_offset;
    if (REGISTERS_HAVE_LINK && cursor->has_unsure_stack && rules->saved_at[SAVED_FRAME_POINTER])
        cfa = values[REGISTER_FP] - (uintptr_t)rules->saved_at[SAVED_FRAME_POINTER];
    /* Only the innermost function can have its return address in a register, and do without a frame. */
    bool has_link = REGISTERS_HAVE_LINK && !rules->saved_at[SAVED_RETURN];
    if (has_link ? !cursor->was_interrupted || cfa < values[REGISTER_SP] : cfa <= values[REGISTER_SP])
        return UNWIND_NO_RULES;
    for (size_t i = 0; i < REGISTERS_PRESERVED; i++) {
        saved[i] = values[registers_preserved[i]];
        if (rules->saved_at[i] && !checked_word(memory, cfa + (uintptr_t)rules->saved_at[i], &saved[i]))
            return UNWIND_NO_RULES;
    }
    for (size_t i = 0; i < REGISTERS_PRESERVED; i++)
        values[registers_preserved[i]] = saved[i];
    values[REGISTER_SP] = cfa;
    registers_go_to_link(&cursor->registers);
    cursor->was_interrupted = cursor->has_unsure_stack = false;
    return UNWIND_STEPPED;
}

/* `*value` comes in as what the register holds now. */
static bool apply(const struct unwind_rule *rule, const struct registers *registers, uintptr_t cfa,
                  struct checked_memory *memory, uintptr_t *value)
{
    switch (rule->kind) {
    case RULE_AT_OFFSET:
        return checked_word(memory, cfa + (uintptr_t)rule->offset, value);
    case RULE_IS_OFFSET:
        *value = cfa + (uintptr_t)rule->offset;
        return true;
    case RULE_IN_REGISTER:
        if (rule->source < REGISTER_COUNT)
            *value = registers->values[rule->source] + (uintptr_t)rule->offset;
        return rule->source < REGISTER_COUNT;
    case RULE_AT_EXPRESSION:
        return dwarf_expression_evaluate(rule->expression, registers, memory, &cfa) && checked_word(memory, cfa, value);
    case RULE_IS_EXPRESSION:
        *value = cfa;
        return dwarf_expression_evaluate(rule->expression, registers, memory, value);
    default:
        return true;
    }
}

static enum unwind_outcome follow(struct unwind_cursor *cursor, const struct unwind_rules *rules,
                                  struct checked_memory *memory)
{
    enum rule_kind of_return = rules->registers[REGISTER_RETURN].kind;
    if (of_return == RULE_UNDEFINED)
        return UNWIND_AT_THREAD_START;
    uintptr_t cfa = 0;
    bool has_link = REGISTERS_HAVE_LINK && cursor->was_interrupted;
    if ((of_return == RULE_UNCHANGED && !has_link) || !apply(&rules->cfa, &cursor->registers, 0, memory, &cfa))
        return UNWIND_NO_RULES;
    struct registers callers = cursor->registers;
    callers.values[REGISTER_SP] = cfa;
    for (size_t i = 0; i < REGISTER_COUNT; i++) {
        if (!apply(&rules->registers[i], &cursor->registers, cfa, memory, &callers.values[i]))
            return UNWIND_NO_RULES;
    }
    registers_go_to_link(&callers);
    cursor->registers = callers;
    cursor->was_interrupted = rules->is_signal_frame;
    return UNWIND_STEPPED;
}

enum unwind_outcome unwind_step(struct unwind_cursor *cursor, const struct loaded_object *loaded,
                                struct checked_memory *memory, uintptr_t *function)
{
    uintptr_t address = unwind_address(cursor);
    uint64_t key = hash_mix(loaded->serial, address);
    union plain_rules plain;
    *function = 0;
    if (!recall(key, &plain)) {
        struct unwind_rules rules;
        if (!unwind_rules_find(&loaded->object, address, &rules))
            return UNWIND_NO_RULES;
        *function = rules.function;
        if (!make_plain(&rules, address, &plain))
            return follow(cursor, &rules, memory);
        remember(key, &plain);
    }
    *function = address - plain.into_function;
    return follow_plain(cursor, &plain, memory);
}
