/*
 * The binary operators: how they are written, and what they do to two values.
 */
#include <string.h>

#include "expr/eval.h"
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

static bool both_are(FlowKind kind, const FlowValue *a, const FlowValue *b)
{
    return flow_value_kind(a) == kind && flow_value_kind(b) == kind;
}

static bool fail_operands(FlowEvaluation *evaluation, FlowOperator op, const FlowValue *a,
                          const FlowValue *b)
{
    FlowKind left = flow_value_kind(a);
    FlowKind right = flow_value_kind(b);

    flow_error_set(evaluation->error, FLOW_ERROR_EXPRESSION, "cannot apply \"%s\" to %s and %s",
                   operators[op].symbol, flow_value_describe(a), flow_value_describe(b));
    if (op != OPERATOR_IN && ((left == FLOW_STRING && right == FLOW_NUMBER) ||
                              (left == FLOW_NUMBER && right == FLOW_STRING)))
        flow_error_set_hint(evaluation->error, "Convert one with string(), int() or double().");
    return false;
}

static bool apply_ordering(FlowEvaluation *evaluation, FlowOperator op, const FlowValue *a,
                           const FlowValue *b, FlowValue **result)
{
    int order;

    if (both_are(FLOW_NUMBER, a, b))
        order = flow_number_compare(a, b);
    else if (both_are(FLOW_STRING, a, b))
        order = strcmp(flow_string_get(a), flow_string_get(b)); /* UTF-8 sorts by code point */
    else if (both_are(FLOW_BOOL, a, b))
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

static bool list_contains(const FlowValue *list, const FlowValue *item)
{
    size_t length = flow_list_length(list);

    for (size_t i = 0; i < length; i++)
        if (flow_value_equal(flow_list_get(list, i), item))
            return true;
    return false;
}

static bool apply_in(FlowEvaluation *evaluation, const FlowValue *item, const FlowValue *container,
                     FlowValue **result)
{
    const char *key = flow_string_get(item);

    if (flow_value_kind(container) == FLOW_LIST)
        *result = flow_bool_new(list_contains(container, item));
    else if (flow_value_kind(container) == FLOW_OBJECT)
        *result = flow_bool_new(key != NULL && flow_object_find(container, key, NULL));
    else
        return fail_operands(evaluation, OPERATOR_IN, item, container);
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
    if (!flow_json_measure(list, 0, evaluation->scope->limits, &bytes, evaluation->error))
    {
        flow_value_release(list);
        return false;
    }
    *result = list;
    return true;
}

static bool apply_arithmetic(FlowEvaluation *evaluation, FlowOperator op, const FlowValue *a,
                             const FlowValue *b, FlowValue **result)
{
    if (both_are(FLOW_NUMBER, a, b))
        return flow_number_calculate(operators[op].arithmetic, a, b, result, evaluation->error);
    if (op == OPERATOR_ADD && both_are(FLOW_STRING, a, b))
        return join_strings(evaluation, a, b, result);
    if (op == OPERATOR_ADD && both_are(FLOW_LIST, a, b))
        return join_lists(evaluation, a, b, result);
    return fail_operands(evaluation, op, a, b);
}

bool flow_operator_apply(FlowEvaluation *evaluation, FlowOperator op, const FlowValue *a,
                         const FlowValue *b, FlowValue **result)
{
    switch (op)
    {
        case OPERATOR_EQUAL:
        case OPERATOR_NOT_EQUAL:
            *result = flow_bool_new(flow_value_equal(a, b) == (op == OPERATOR_EQUAL));
            return true;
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
