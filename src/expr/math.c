/*
 * CEL's math extension, and rounding to decimal places.
 */
#include "expr/functions.h"
#include "value/number.h"

#define MAX_PLACES FLOW_MAX_EXPONENT

typedef enum BitOperation
{
    BIT_AND,
    BIT_OR,
    BIT_XOR,
    BIT_NOT,
    BIT_SHIFT_LEFT,
    BIT_SHIFT_RIGHT,
} BitOperation;

/* Several arguments become one list, so that there may be any number of them. */
static bool bind_extreme(FlowCompilation *compilation, FlowTerm *call)
{
    FlowArena *arena = compilation->compiler->arena;

    if (call->count > 1)
    {
        FlowTerm *list = flow_arena_alloc(arena, sizeof(*list));

        *list = (FlowTerm){.kind = TERM_LIST,
                           .operands = call->operands,
                           .count = call->count,
                           .start = call->start,
                           .end = call->end};
        call->operands = flow_arena_alloc(arena, sizeof(FlowTerm *));
        call->operands[0] = list;
        call->count = 1;
    }
    return flow_term_bind(compilation, call->operands[0]);
}

/* The variant is 1 for the greatest and -1 for the least. */
static bool apply_extreme(FlowCall *call, FlowValue **result)
{
    const FlowValue *argument = call->arguments[0];
    bool is_list = flow_value_kind(argument) == FLOW_LIST;
    size_t count = is_list ? flow_list_length(argument) : 1;
    const FlowValue *best = NULL;

    if (count == 0)
        return flow_fail(call->error, FLOW_ERROR_EXPRESSION, "the list is empty");
    for (size_t i = 0; i < count; i++)
    {
        const FlowValue *number = is_list ? flow_list_get(argument, i) : argument;

        if (flow_value_kind(number) != FLOW_NUMBER)
            return flow_fail(call->error, FLOW_ERROR_EXPRESSION, "expected a number but found %s",
                             flow_type_describe(number));
        if (!flow_charge(call->evaluation, 1 + flow_value_cost(number) + flow_value_cost(best)))
            return false;
        if (best == NULL || flow_number_compare(number, best) * call->variant > 0)
            best = number;
    }
    *result = flow_value_retain(best);
    return true;
}

static bool apply_rounding(FlowCall *call, FlowValue **result)
{
    int64_t places = flow_call_int(call, 1, 0);

    if (places < -MAX_PLACES || places > MAX_PLACES)
        return flow_fail(call->error, FLOW_ERROR_EXPRESSION,
                         "the places must be between -%d and %d", MAX_PLACES, MAX_PLACES);
    return flow_charge(call->evaluation, COST_OF_DECIMAL) &&
           flow_number_round(call->arguments[0], (int)places, call->variant, result, call->error);
}

static int sign_of(const FlowValue *number)
{
    FlowValue *zero = flow_int_new(0);
    int order = flow_number_compare(number, zero);

    flow_value_release(zero);
    return (order > 0) - (order < 0);
}

static bool apply_sign(FlowCall *call, FlowValue **result)
{
    *result = flow_int_new(sign_of(call->arguments[0]));
    return true;
}

static bool apply_abs(FlowCall *call, FlowValue **result)
{
    const FlowValue *number = call->arguments[0];

    *result = sign_of(number) < 0 ? flow_number_new_negated(number) : flow_value_retain(number);
    return true;
}

static bool apply_sqrt(FlowCall *call, FlowValue **result)
{
    return flow_charge(call->evaluation, COST_OF_DECIMAL) &&
           flow_number_square_root(call->arguments[0], result, call->error);
}

/* Every number is finite, so the variant is the answer. */
static bool apply_class(FlowCall *call, FlowValue **result)
{
    *result = flow_bool_new(call->variant);
    return true;
}

static uint64_t calculate_bits(BitOperation operation, uint64_t a, uint64_t b)
{
    switch (operation)
    {
        case BIT_AND:
            return a & b;
        case BIT_OR:
            return a | b;
        case BIT_XOR:
            return a ^ b;
        case BIT_SHIFT_LEFT:
            return b < 64 ? a << b : 0;
        case BIT_SHIFT_RIGHT:
            return b < 64 ? a >> b : 0;
        case BIT_NOT:
            break;
    }
    return ~a;
}

static bool apply_bits(FlowCall *call, FlowValue **result)
{
    int64_t a = flow_call_int(call, 0, 0);
    int64_t b = flow_call_int(call, 1, 0);

    if (b < 0 && (call->variant == BIT_SHIFT_LEFT || call->variant == BIT_SHIFT_RIGHT))
        return flow_fail(call->error, FLOW_ERROR_EXPRESSION, "a shift cannot be negative");
    *result = flow_int_new((int64_t)calculate_bits(call->variant, (uint64_t)a, (uint64_t)b));
    return true;
}

const FlowFunction flow_math_functions[] = {
    {"math.greatest", CALL_GLOBAL, ".*", apply_extreme, 1, .bind = bind_extreme},
    {"math.least", CALL_GLOBAL, ".*", apply_extreme, -1, .bind = bind_extreme},
    {"math.ceil", CALL_GLOBAL, "n|i", apply_rounding, .variant = FLOW_ROUND_CEILING},
    {"math.floor", CALL_GLOBAL, "n|i", apply_rounding, .variant = FLOW_ROUND_FLOOR},
    {"math.trunc", CALL_GLOBAL, "n|i", apply_rounding, .variant = FLOW_ROUND_TO_ZERO},
    {"math.round", CALL_GLOBAL, "n|i", apply_rounding, .variant = FLOW_ROUND_HALF_AWAY},
    {"math.roundEven", CALL_GLOBAL, "n|i", apply_rounding, .variant = FLOW_ROUND_HALF_EVEN},
    {"math.abs", CALL_GLOBAL, "n", .apply = apply_abs},
    {"math.sign", CALL_GLOBAL, "n", .apply = apply_sign},
    {"math.sqrt", CALL_GLOBAL, "n", .apply = apply_sqrt},
    {"math.isFinite", CALL_GLOBAL, "n", apply_class, .variant = true},
    {"math.isInf", CALL_GLOBAL, "n", apply_class, .variant = false},
    {"math.isNaN", CALL_GLOBAL, "n", apply_class, .variant = false},
    {"math.bitAnd", CALL_GLOBAL, "ii", apply_bits, .variant = BIT_AND},
    {"math.bitOr", CALL_GLOBAL, "ii", apply_bits, .variant = BIT_OR},
    {"math.bitXor", CALL_GLOBAL, "ii", apply_bits, .variant = BIT_XOR},
    {"math.bitNot", CALL_GLOBAL, "i", apply_bits, .variant = BIT_NOT},
    {"math.bitShiftLeft", CALL_GLOBAL, "ii", apply_bits, .variant = BIT_SHIFT_LEFT},
    {"math.bitShiftRight", CALL_GLOBAL, "ii", apply_bits, .variant = BIT_SHIFT_RIGHT},
    {0},
};
