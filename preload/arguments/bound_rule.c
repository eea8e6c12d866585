#include "preload/arguments/bound_rule.h"

#include "abi.h"
#include "preload/arguments/arithmetic.h"

#include <string.h>

enum { ZERO = -1, UNKNOWN = -2, MAX_CONSTANTS = 2 + 2 * RULE_MAX_STEPS };

struct term {
    rule_operand operand;
    bool is_bare_argument; /* nothing else uses the instruction that reads it */
};

struct binding {
    struct bound_rule bound;
    struct instruction instructions[RULE_MAX_INSTRUCTIONS];
    struct value constants[MAX_CONSTANTS]; /* filled from the end */
    struct rule_key keys[LIMIT_DEFINITIONS];
    rule_operand variables[LIMIT_DEFINITIONS];
    int instruction_count, constant_count;
};

/* NULL if it depends on the call. */
static struct value *constant_of(struct binding *binding, rule_operand operand)
{
    return operand < 0 ? &binding->constants[MAX_CONSTANTS + operand] : NULL;
}

static rule_operand add_constant(struct binding *binding, int kind, int64_t number)
{
    rule_operand operand = (rule_operand)(-++binding->constant_count);
    *constant_of(binding, operand) = (struct value){.kind = kind, .number = number};
    return operand;
}

static rule_operand add_instruction(struct binding *binding, struct instruction instruction)
{
    binding->instructions[binding->instruction_count] = instruction;
    return (rule_operand)binding->instruction_count++;
}

static rule_operand add_pick(struct binding *binding, rule_operand selector, unsigned index, rule_operand if_equal,
                             rule_operand otherwise)
{
    const struct value *known = constant_of(binding, selector);
    if (selector == UNKNOWN)
        return UNKNOWN;
    if (known)
        return (rule_operand)(known->number == index ? if_equal : otherwise);
    return add_instruction(
        binding, (struct instruction){
                     .operation = OP_PICK, .index = (uint8_t)index, .a = selector, .b = if_equal, .c = otherwise});
}

static rule_operand second_operand(struct binding *binding, const struct step *step, const struct term *terms)
{
    if (step->operands > 1)
        return terms[1].operand;
    if (step->operation == OP_STRING)
        return add_constant(binding, VALUE_NUMBER, INT32_MAX);
    return add_constant(binding, VALUE_NUMBER, step->operation == OP_LONG_AT ? sizeof(int64_t) : sizeof(int32_t));
}

static rule_operand add_operation(struct binding *binding, const struct step *step, const struct term *terms)
{
    enum operation operation = step->operation == OP_LONG_AT ? OP_INT_AT : step->operation;
    rule_operand a = terms->operand, b = second_operand(binding, step, terms);
    if (a == UNKNOWN || b == UNKNOWN)
        return UNKNOWN;
    const struct value *first = constant_of(binding, a), *second = constant_of(binding, b);
    bool is_text = operation == OP_STRING || operation == OP_TENSORS;
    if (first && second && !is_text && operation != OP_INT_AT) {
        int64_t result = 0;
        if (!arithmetic_calculate(operation, first->number, second->number, &result))
            return UNKNOWN;
        return add_constant(binding, VALUE_NUMBER, result);
    }
    if (operation == OP_INT && terms->is_bare_argument && second && second->number >= 1 && second->number <= 8) {
        binding->instructions[a].unused_bits = (uint8_t)(64 - 8 * second->number);
        return a;
    }
    return add_instruction(binding, (struct instruction){.operation = (uint8_t)operation, .a = a, .b = b});
}

static rule_operand add_step(struct binding *binding, const struct step *step, const struct term *terms)
{
    struct rule_subject subject = binding->bound.subject;
    rule_operand picked = UNKNOWN;
    switch (step->operation) {
    case OP_NUMBER:
        return add_constant(binding, VALUE_NUMBER, step->number);
    case OP_TEXT:
        return add_constant(binding, VALUE_LITERAL, step->number);
    case OP_MATCHES:
        return add_constant(binding, VALUE_NUMBER, subject.matched_globs >> step->number & 1);
    case OP_UNKNOWN:
        return UNKNOWN;
    case OP_VARIABLE:
        return binding->variables[step->number];
    case OP_ARGUMENT:
        if (subject.hides_arguments)
            return UNKNOWN;
        return add_instruction(binding, (struct instruction){.operation = OP_ARGUMENT, .index = (uint8_t)step->number});
    case OP_CHOOSE:
        return add_pick(binding, terms[0].operand, 0, terms[2].operand, terms[1].operand);
    case OP_PICK:
        for (unsigned choice = 0; choice < step->operands - 1; choice++)
            picked = add_pick(binding, terms[0].operand, choice, terms[1 + choice].operand, picked);
        return picked;
    default:
        return add_operation(binding, step, terms);
    }
}

static rule_operand add_expression(struct binding *binding, const struct definition *definition)
{
    struct term stack[RULE_MAX_DEPTH] = {0}, *top = stack;
    for (size_t i = definition->first_step; i < definition->end_step; i++, top++) {
        const struct step *step = &binding->bound.rule->steps.items[i];
        top -= step->operands;
        rule_operand operand = add_step(binding, step, top);
        *top = (struct term){operand, step->operation == OP_ARGUMENT && operand >= 0};
    }
    return stack->operand;
}

static void give_role(struct binding *binding, const struct definition *definition, rule_operand operand)
{
    struct bound_rule *bound = &binding->bound;
    const struct value *constant = constant_of(binding, operand);
    bool is_literal = constant && constant->kind == VALUE_LITERAL;
    if (definition->role == ROLE_KEY) {
        binding->keys[bound->key_count++] = (struct rule_key){definition->name, operand};
    } else if (definition->role == ROLE_FLOPS || definition->role == ROLE_BYTES) {
        *(definition->role == ROLE_FLOPS ? &bound->flops : &bound->bytes) =
            (struct rule_amount){operand, definition->type};
        bound->has_amounts = true;
    } else if (definition->role == ROLE_PRECISION && definition->depends_on_call) {
        bound->precision = operand;
        bound->has_precision_of_call = true;
    } else if (definition->role == ROLE_PRECISION && is_literal) {
        bound->row_precision = bound->rule->precisions[constant->number];
    } else if (definition->role == ROLE_NAME && is_literal) {
        bound->row_name = bound->rule->texts.items[constant->number];
    }
}

/* An offset that is small and positive cannot overflow, but for an address that no read would get past. */
static bool take_address(struct binding *binding, rule_operand operand, struct rule_input *input)
{
    if (operand < 0)
        return false;
    const struct instruction *instruction = &binding->instructions[operand];
    if (instruction->operation == OP_ADD) {
        const struct value *offset = constant_of(binding, instruction->b);
        if (!offset || offset->number < 0 || offset->number > INT32_MAX || instruction->a < 0)
            return false;
        input->offset = (uint64_t)offset->number;
        instruction = &binding->instructions[instruction->a];
    }
    input->argument = instruction->index;
    return instruction->operation == OP_ARGUMENT && !instruction->unused_bits;
}

static bool add_input(struct binding *binding, rule_operand operand)
{
    const struct instruction *instruction = &binding->instructions[operand];
    struct rule_input input = {instruction->index, instruction->unused_bits, false, operand, 0};
    if (instruction->operation == OP_INT_AT) {
        const struct value *width = constant_of(binding, instruction->b);
        if (!width || width->number < 1 || width->number > 8 || !take_address(binding, instruction->a, &input))
            return false;
        input.unused_bits = (uint8_t)(64 - 8 * width->number);
        input.is_pointer = true;
    }
    if (binding->bound.input_count == RULE_MAX_NUMBERS)
        return false;
    binding->bound.inputs[binding->bound.input_count++] = input;
    return true;
}

static void mark_used(bool *is_used, rule_operand operand)
{
    if (operand >= 0)
        is_used[operand] = true;
}

/* Follows the rule's results back to what they are made from. */
static bool find_inputs(struct binding *binding)
{
    const struct bound_rule *bound = &binding->bound;
    bool is_used[RULE_MAX_INSTRUCTIONS] = {false};
    mark_used(is_used, bound->flops.value);
    mark_used(is_used, bound->bytes.value);
    if (bound->has_precision_of_call)
        mark_used(is_used, bound->precision);
    for (unsigned i = 0; i < bound->key_count; i++)
        mark_used(is_used, binding->keys[i].value);
    for (int index = binding->instruction_count; index-- > 0;) {
        const struct instruction *instruction = &binding->instructions[index];
        enum operation operation = instruction->operation;
        if (!is_used[index])
            continue;
        if (operation == OP_STRING || operation == OP_TENSORS)
            return false;
        if (operation == OP_ARGUMENT || operation == OP_INT_AT) {
            if (!add_input(binding, (rule_operand)index))
                return false;
            continue;
        }
        mark_used(is_used, instruction->a);
        mark_used(is_used, instruction->b);
        if (operation == OP_PICK)
            mark_used(is_used, instruction->c);
    }
    return true;
}

/* In one block, of just the size that it needs. */
static struct bound_rule *copy_out(const struct binding *binding)
{
    size_t constants_size = (size_t)binding->constant_count * sizeof *binding->constants;
    size_t keys_size = binding->bound.key_count * sizeof *binding->keys;
    size_t instructions_size = (size_t)binding->instruction_count * sizeof *binding->instructions;
    struct bound_rule *bound = memory_alloc(sizeof *bound + constants_size + keys_size + instructions_size);
    if (!bound)
        return NULL;
    *bound = binding->bound;
    void *keys = mempcpy(bound + 1, binding->constants + MAX_CONSTANTS - binding->constant_count, constants_size);
    void *instructions = mempcpy(keys, binding->keys, keys_size);
    bound->constants_end = keys;
    bound->keys = keys;
    bound->instructions = instructions;
    bound->instructions_end = mempcpy(instructions, binding->instructions, instructions_size);
    return bound;
}

static struct bound_rule *bind(const struct rule *rule, struct rule_subject subject)
{
    struct binding binding;
    binding.bound = (struct bound_rule){.rule = rule, .subject = subject, .flops.value = ZERO, .bytes.value = ZERO};
    binding.instruction_count = binding.constant_count = 0;
    add_constant(&binding, VALUE_NUMBER, 0);
    add_constant(&binding, VALUE_UNKNOWN, 0);
    for (size_t i = 0; i < rule->definitions.count; i++) {
        binding.variables[i] = add_expression(&binding, &rule->definitions.items[i]);
        give_role(&binding, &rule->definitions.items[i], binding.variables[i]);
    }
    binding.bound.has_few_inputs = find_inputs(&binding);
    return copy_out(&binding);
}

const struct bound_rule *bound_rule_find_or_add(struct rule *rule, struct rule_subject subject)
{
    for (const struct bound_rule *bound = rule->bindings; bound; bound = bound->next) {
        if (bound->subject.matched_globs == subject.matched_globs &&
            bound->subject.hides_arguments == subject.hides_arguments)
            return bound;
    }
    struct bound_rule *bound = bind(rule, subject);
    if (bound) {
        bound->next = rule->bindings;
        __atomic_store_n(&rule->bindings, bound, __ATOMIC_RELEASE);
    }
    return bound;
}

bool bound_rule_may_read_memory(const struct rule *rule)
{
    for (const struct step *step = rule->steps.items; step < rule->steps.items + rule->steps.count; step++) {
        enum operation operation = step->operation;
        if (operation == OP_INT_AT || operation == OP_LONG_AT || operation == OP_STRING || operation == OP_TENSORS ||
            (operation == OP_ARGUMENT && abi_is_on_stack((unsigned)step->number)))
            return true;
    }
    return false;
}

void bound_rule_free_all(struct rule *rule)
{
    while (rule->bindings) {
        struct bound_rule *bound = rule->bindings;
        rule->bindings = bound->next;
        memory_free(bound);
    }
}
