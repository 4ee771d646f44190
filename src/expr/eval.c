#include "expr/eval.h"

#include <stdlib.h>
#include <string.h>

#include "expr/functions.h"
#include "value/number.h"

#define MAX_QUOTED_LENGTH 160

int flow_term_quoted_length(const FlowTerm *term)
{
    ptrdiff_t length = term->end - term->start;

    return length < MAX_QUOTED_LENGTH ? (int)length : MAX_QUOTED_LENGTH;
}

bool flow_term_blame(FlowEvaluation *evaluation, const FlowTerm *term)
{
    int length = flow_term_quoted_length(term);

    return flow_context(evaluation->error, "%.*s%s", length, term->start,
                        term->start + length < term->end ? "..." : "");
}

static bool eval_as(FlowEvaluation *evaluation, const FlowTerm *term, FlowKind kind,
                    const char *expected, FlowValue **result)
{
    FlowValue *value;

    if (!flow_term_eval(evaluation, term, &value))
        return false;
    if (flow_value_kind(value) == kind)
    {
        *result = value;
        return true;
    }
    flow_error_set(evaluation->error, FLOW_ERROR_EXPRESSION, "expected %s but found %s", expected,
                   flow_value_describe(value));
    flow_value_release(value);
    flow_term_blame(evaluation, term);
    return false;
}

static bool eval_condition(FlowEvaluation *evaluation, const FlowTerm *term, bool *holds)
{
    FlowValue *value;

    if (!eval_as(evaluation, term, FLOW_BOOL, "true or false", &value))
        return false;
    *holds = flow_bool_get(value);
    flow_value_release(value);
    return true;
}

static bool eval_not(FlowEvaluation *evaluation, const FlowTerm *term, FlowValue **result)
{
    bool holds;

    if (!eval_condition(evaluation, term->operands[0], &holds))
        return false;
    *result = flow_bool_new(!holds);
    return true;
}

static bool eval_negation(FlowEvaluation *evaluation, const FlowTerm *term, FlowValue **result)
{
    FlowValue *number;

    if (!eval_as(evaluation, term->operands[0], FLOW_NUMBER, "a number after \"-\"", &number))
        return false;
    *result = flow_number_new_negated(number);
    flow_value_release(number);
    return true;
}

static bool eval_conditional(FlowEvaluation *evaluation, const FlowTerm *term, FlowValue **result)
{
    bool holds;

    return eval_condition(evaluation, term->operands[0], &holds) &&
           flow_term_eval(evaluation, term->operands[holds ? 1 : 2], result);
}

static bool eval_coalescing(FlowEvaluation *evaluation, const FlowTerm *chain, FlowValue **result)
{
    FlowValue *value = NULL;

    for (size_t i = 0; value == NULL && i < chain->count; i++)
        if (!flow_term_eval(evaluation, chain->operands[i], &value))
            return false;
    *result = value;
    return true;
}

/*
 * || and && are commutative: one operand that is `decisive` gives the answer, whatever errors the
 * others have. Without one, the first error stands.
 */
static bool eval_logic(FlowEvaluation *evaluation, const FlowTerm *chain, bool decisive,
                       FlowValue **result)
{
    FlowError *first_error = NULL; /* too large for a frame that recurses */
    bool holds = !decisive;
    bool ok;

    for (size_t i = 0; holds != decisive && i < chain->count; i++)
    {
        if (eval_condition(evaluation, chain->operands[i], &holds))
            continue;
        if (evaluation->aborted || evaluation->error->code != FLOW_ERROR_EXPRESSION)
        {
            free(first_error);
            return false;
        }
        if (first_error == NULL)
            first_error =
                memcpy(flow_alloc(sizeof(FlowError)), evaluation->error, sizeof(FlowError));
    }
    ok = holds == decisive || first_error == NULL;
    if (ok)
        *result = flow_bool_new(holds);
    else
        *evaluation->error = *first_error;
    free(first_error);
    return ok;
}

/* Replace `*left` by the outcome of its operator and the operand at `index`. */
static bool apply_link(FlowEvaluation *evaluation, const FlowTerm *chain, size_t index,
                       FlowValue **left)
{
    const FlowTerm *operand = chain->operands[index];
    FlowValue *right;
    FlowValue *outcome;
    bool ok;

    if (!flow_term_eval(evaluation, operand, &right))
        return false;
    ok = flow_operator_apply(evaluation, operand->joined_by, *left, right, &outcome);
    flow_value_release(right);
    if (!ok)
        return flow_term_blame(evaluation, chain);
    flow_value_replace(left, outcome);
    return true;
}

/* Give `value` to the caller if all went well, and otherwise release it. */
static bool deliver(bool ok, FlowValue *value, FlowValue **result)
{
    if (ok)
        *result = value;
    else
        flow_value_release(value);
    return ok;
}

static bool eval_chain(FlowEvaluation *evaluation, const FlowTerm *chain, FlowValue **result)
{
    FlowOperator first = chain->operands[1]->joined_by;
    FlowValue *value = NULL;
    bool ok;

    if (first == OPERATOR_COALESCE)
        return eval_coalescing(evaluation, chain, result);
    if (first == OPERATOR_OR || first == OPERATOR_AND)
        return eval_logic(evaluation, chain, first == OPERATOR_OR, result);
    ok = flow_term_eval(evaluation, chain->operands[0], &value);
    for (size_t i = 1; ok && i < chain->count; i++)
        ok = apply_link(evaluation, chain, i, &value);
    return deliver(ok, value, result);
}

/*
 * Evaluate what goes into a list or an object that has taken `*bytes` so far. Sharing makes [x, x]
 * cheap however large x is, so without measuring, a loop could build a value too big or too deep
 * to compare or to release.
 */
static bool eval_content(FlowEvaluation *evaluation, const FlowTerm *term, size_t *bytes,
                         FlowValue **result)
{
    FlowValue *value;

    if (!flow_term_eval(evaluation, term, &value))
        return false;
    *bytes += strlen(",");
    return deliver(flow_json_measure(value, 1, evaluation->scope->limits, bytes, evaluation->error),
                   value, result);
}

static bool eval_list(FlowEvaluation *evaluation, const FlowTerm *term, FlowValue **result)
{
    FlowValue *list = flow_list_new();
    size_t bytes = strlen("[");
    bool ok = true;

    for (size_t i = 0; ok && i < term->count; i++)
    {
        FlowValue *item;

        ok = eval_content(evaluation, term->operands[i], &bytes, &item);
        if (ok)
            flow_list_add(list, item);
    }
    return deliver(ok, list, result);
}

/* `entry` points to the terms of a key and its value. */
static bool add_entry(FlowEvaluation *evaluation, FlowTerm *const *entry, size_t *bytes,
                      FlowValue *object)
{
    size_t size = flow_object_size(object);
    FlowValue *key;
    FlowValue *member;
    bool ok;

    if (!eval_as(evaluation, entry[0], FLOW_STRING, "a string as the key", &key))
        return false;
    *bytes += flow_string_length(key) + strlen("\"\":");
    ok = eval_content(evaluation, entry[1], bytes, &member);
    if (ok)
        flow_object_set(object, flow_string_get(key), member);
    flow_value_release(key);
    if (!ok || flow_object_size(object) > size)
        return ok;
    flow_error_set(evaluation->error, FLOW_ERROR_EXPRESSION, "a key is repeated");
    return flow_term_blame(evaluation, entry[0]);
}

static bool eval_map(FlowEvaluation *evaluation, const FlowTerm *term, FlowValue **result)
{
    FlowValue *object = flow_object_new();
    size_t bytes = strlen("{");
    bool ok = true;

    for (size_t i = 0; ok && i < term->count; i += 2)
        ok = add_entry(evaluation, &term->operands[i], &bytes, object);
    return deliver(ok, object, result);
}

static bool eval_call(FlowEvaluation *evaluation, const FlowTerm *call, FlowValue **result)
{
    FlowValue *arguments[FLOW_MAX_ARGUMENTS] = {0};
    bool ok = true;

    if (call->function->eval != NULL)
        return call->function->eval(evaluation, call, result);
    for (size_t i = 0; ok && i < call->count; i++)
        ok = flow_term_eval(evaluation, call->operands[i], &arguments[i]);
    ok = ok && (call->function->apply(evaluation, arguments, result) ||
                flow_term_blame(evaluation, call));
    for (size_t i = 0; i < call->count; i++)
        flow_value_release(arguments[i]);
    return ok;
}

static bool eval_constant(FlowEvaluation *evaluation, const FlowTerm *term, FlowValue **result)
{
    (void)evaluation;
    *result = flow_value_retain(term->value);
    return true;
}

bool flow_term_eval(FlowEvaluation *evaluation, const FlowTerm *term, FlowValue **result)
{
    static bool (*const evaluators[])(FlowEvaluation *, const FlowTerm *, FlowValue **) = {
        [TERM_CONSTANT] = eval_constant,
        [TERM_REFERENCE] = flow_path_eval,
        [TERM_FIELD] = flow_path_eval,
        [TERM_INDEX] = flow_path_eval,
        [TERM_CALL] = eval_call,
        [TERM_LIST] = eval_list,
        [TERM_MAP] = eval_map,
        [TERM_NOT] = eval_not,
        [TERM_NEGATE] = eval_negation,
        [TERM_CHAIN] = eval_chain,
        [TERM_CONDITIONAL] = eval_conditional,
    };

    return evaluators[term->kind](evaluation, term, result);
}

bool flow_expr_eval(const FlowExpr *expr, FlowScope *scope, FlowValue **result, FlowError *error)
{
    FlowEvaluation evaluation = {.scope = scope, .discreet = expr->reads_secrets, .error = error};

    *result = NULL;
    return flow_term_eval(&evaluation, expr->root, result);
}

bool flow_expr_test(const FlowExpr *expr, FlowScope *scope, bool *holds, FlowError *error)
{
    FlowEvaluation evaluation = {.scope = scope, .discreet = expr->reads_secrets, .error = error};

    return eval_condition(&evaluation, expr->root, holds);
}
