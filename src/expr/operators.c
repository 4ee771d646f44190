/*
 * The binary operators: how they are written, and what they do to two values.
 */
#include <string.h>

#include "expr/temporal.h"
#include "expr/types.h"
#include "value/number.h"

static const struct
{
    const char *symbol;
    int precedence;
    FlowArithmetic arithmetic;
} operators[OPERATOR_COUNT] = {
    [OPERATOR_COALESCE] = {.symbol = "??", .precedence = 1},
    [OPERATOR_OR] = {.symbol = "||", .precedence = 2},
    [OPERATOR_AND] = {.symbol = "&&", .precedence = 3},
    [OPERATOR_EQUAL] = {.symbol = "==", .precedence = 4},
    [OPERATOR_NOT_EQUAL] = {.symbol = "!=", .precedence = 4},
    [OPERATOR_LESS_OR_EQUAL] = {.symbol = "<=", .precedence = 4},
    [OPERATOR_LESS] = {.symbol = "<", .precedence = 4},
    [OPERATOR_GREATER_OR_EQUAL] = {.symbol = ">=", .precedence = 4},
    [OPERATOR_GREATER] = {.symbol = ">", .precedence = 4},
    [OPERATOR_IN] = {.symbol = "in", .precedence = 4},
    [OPERATOR_ADD] = {"+", 5, FLOW_ADD},
    [OPERATOR_SUBTRACT] = {"-", 5, FLOW_SUBTRACT},
    [OPERATOR_MULTIPLY] = {"*", 6, FLOW_MULTIPLY},
    [OPERATOR_DIVIDE] = {"/", 6, FLOW_DIVIDE},
    [OPERATOR_REMAINDER] = {"%", 6, FLOW_REMAINDER},
};

const char *flow_operator_symbol(FlowOperator op)
{
    return operators[op].symbol;
}

int flow_operator_precedence(FlowOperator op)
{
    return operators[op].precedence;
}

static bool both_are(FlowType type, const FlowValue *a, const FlowValue *b)
{
    return flow_type_of(a) == type && flow_type_of(b) == type;
}

static bool one_is(FlowType type, const FlowValue *a, const FlowValue *b)
{
    return flow_type_of(a) == type || flow_type_of(b) == type;
}

static bool fail_operands(FlowEvaluation *evaluation, FlowOperator op, const FlowValue *a,
                          const FlowValue *b)
{
    flow_error_set(evaluation->error, FLOW_ERROR_EXPRESSION, "cannot apply \"%s\" to %s and %s",
                   operators[op].symbol, flow_type_describe(a), flow_type_describe(b));
    if (op == OPERATOR_IN || !one_is(TYPE_STRING, a, b))
        return false;
    if (one_is(TYPE_NUMBER, a, b))
        return flow_hint(evaluation->error, "Convert one with string(), int() or double().");
    if (one_is(TYPE_TIMESTAMP, a, b) || one_is(TYPE_DURATION, a, b))
        return flow_hint(evaluation->error,
                         "Convert one with timestamp(), duration() or string().");
    return false;
}

static bool apply_ordering(FlowEvaluation *evaluation, FlowOperator op, const FlowValue *a,
                           const FlowValue *b, FlowValue **result)
{
    int order;

    if (both_are(TYPE_NUMBER, a, b))
        order = flow_number_compare(a, b);
    else if (both_are(TYPE_STRING, a, b))
        order = strcmp(flow_string_get(a), flow_string_get(b)); /* UTF-8 sorts by code point */
    else if (both_are(TYPE_TIMESTAMP, a, b) || both_are(TYPE_DURATION, a, b))
        order = flow_temporal_compare(a, b);
    else if (both_are(TYPE_BOOL, a, b))
        order = flow_bool_get(a) - flow_bool_get(b);
    else
        return fail_operands(evaluation, op, a, b);
    if (order == 0)
        *result = flow_bool_new(op == OPERATOR_LESS_OR_EQUAL || op == OPERATOR_GREATER_OR_EQUAL);
    else
        *result =
            flow_bool_new((order < 0) == (op == OPERATOR_LESS_OR_EQUAL || op == OPERATOR_LESS));
    return true;
}

static bool apply_equality(FlowEvaluation *evaluation, FlowOperator op, const FlowValue *a,
                           const FlowValue *b, FlowValue **result)
{
    bool equal = flow_values_equal(evaluation, a, b);

    if (!flow_charge(evaluation, 0))
        return false;
    *result = flow_bool_new(equal == (op == OPERATOR_EQUAL));
    return true;
}

static bool apply_in(FlowEvaluation *evaluation, const FlowValue *item, const FlowValue *container,
                     FlowValue **result)
{
    size_t length = flow_list_length(container);
    bool found = false;

    if (flow_value_kind(container) == FLOW_OBJECT)
    {
        FlowKeyText room;
        const char *key = flow_key_encode(item, room);

        found = key != NULL && flow_object_find(container, key, NULL);
    }
    else if (flow_value_kind(container) != FLOW_LIST)
        return fail_operands(evaluation, OPERATOR_IN, item, container);
    for (size_t i = 0; !found && i < length; i++)
    {
        found = flow_values_equal(evaluation, flow_list_get(container, i), item);
        if (!flow_charge(evaluation, 0))
            return false;
    }
    *result = flow_bool_new(found);
    return true;
}

static bool join_strings(FlowEvaluation *evaluation, const FlowValue *a, const FlowValue *b,
                         FlowValue **result)
{
    FlowBuffer text = {0};

    if (flow_string_length(a) + flow_string_length(b) > evaluation->scope->limits.bytes)
        return flow_json_fail_size(evaluation->scope->limits, evaluation->error);
    flow_buffer_add(&text, flow_string_get(a), flow_string_length(a));
    flow_buffer_add(&text, flow_string_get(b), flow_string_length(b));
    *result = flow_string_new_sized(text.data, text.length);
    flow_buffer_free(&text);
    return true;
}

static void add_items(FlowValue *list, const FlowValue *items)
{
    size_t length = flow_list_length(items);

    for (size_t i = 0; i < length; i++)
        flow_list_add(list, flow_value_retain(flow_list_get(items, i)));
}

static bool join_lists(FlowEvaluation *evaluation, const FlowValue *a, const FlowValue *b,
                       FlowValue **result)
{
    FlowValue *list = flow_list_new();
    size_t bytes = 0;

    add_items(list, a);
    add_items(list, b);
    return flow_deliver(flow_value_admit(evaluation, list, 0, &bytes), list, result);
}

static bool apply_to_times(FlowEvaluation *evaluation, FlowOperator op, const FlowValue *a,
                           const FlowValue *b, FlowValue **result)
{
    bool adds = op == OPERATOR_ADD;

    evaluation->cost += COST_OF_DECIMAL;
    if (adds && flow_type_of(a) == TYPE_DURATION && flow_type_of(b) == TYPE_TIMESTAMP)
        return flow_temporal_add(b, a, result, evaluation->error);
    if (flow_type_of(b) == TYPE_DURATION && flow_type_is_temporal(flow_type_of(a)))
        return adds ? flow_temporal_add(a, b, result, evaluation->error)
                    : flow_temporal_subtract(a, b, result, evaluation->error);
    if (!adds && both_are(TYPE_TIMESTAMP, a, b))
        return flow_temporal_subtract(a, b, result, evaluation->error);
    return fail_operands(evaluation, op, a, b);
}

static bool apply_arithmetic(FlowEvaluation *evaluation, FlowOperator op, const FlowValue *a,
                             const FlowValue *b, FlowValue **result)
{
    if (flow_value_kind(a) == FLOW_NUMBER && flow_value_kind(b) == FLOW_NUMBER)
        return flow_number_calculate(operators[op].arithmetic, a, b, result, evaluation->error);
    if (op == OPERATOR_ADD && both_are(TYPE_STRING, a, b))
        return join_strings(evaluation, a, b, result);
    if (op == OPERATOR_ADD && both_are(TYPE_LIST, a, b))
        return join_lists(evaluation, a, b, result);
    if (op == OPERATOR_ADD || op == OPERATOR_SUBTRACT)
        return apply_to_times(evaluation, op, a, b, result);
    return fail_operands(evaluation, op, a, b);
}

bool flow_operator_apply(FlowEvaluation *evaluation, FlowOperator op, const FlowValue *a,
                         const FlowValue *b, FlowValue **result)
{
    uint64_t cost = 1 + flow_value_cost(a) + flow_value_cost(b);

    /* Even whole numbers are divided as decimals. */
    if (!flow_charge(evaluation, op == OPERATOR_DIVIDE ? cost + COST_OF_DECIMAL : cost))
        return false;
    switch (op)
    {
        case OPERATOR_EQUAL:
        case OPERATOR_NOT_EQUAL:
            return apply_equality(evaluation, op, a, b, result);
        case OPERATOR_LESS_OR_EQUAL:
        case OPERATOR_LESS:
        case OPERATOR_GREATER_OR_EQUAL:
        case OPERATOR_GREATER:
            return apply_ordering(evaluation, op, a, b, result);
        case OPERATOR_IN:
            return apply_in(evaluation, a, b, result);
        default:
            return apply_arithmetic(evaluation, op, a, b, result);
    }
}
