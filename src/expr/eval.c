#include "expr/eval.h"

#include <inttypes.h>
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

bool flow_fail_cost(FlowEvaluation *evaluation)
{
    flow_error_set(evaluation->error, FLOW_ERROR_LIMIT_EXCEEDED,
                   "the expression costs more than %" PRIu64 " units of work",
                   evaluation->max_cost);
    return flow_hint(evaluation->error,
                     "Give it less data, avoid a macro within a macro, or do the work in SQL.");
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
                   flow_type_describe(value));
    flow_value_release(value);
    flow_term_blame(evaluation, term);
    return false;
}

bool flow_term_test(FlowEvaluation *evaluation, const FlowTerm *term, bool *holds)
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

    if (!flow_term_test(evaluation, term->operands[0], &holds))
        return false;
    *result = flow_bool_new(!holds);
    return true;
}

static bool eval_negation(FlowEvaluation *evaluation, const FlowTerm *term, FlowValue **result)
{
    FlowValue *number;

    if (!eval_as(evaluation, term->operands[0], FLOW_NUMBER, "a number after \"-\"", &number))
        return false;
    evaluation->cost += COST_OF_VALUE + flow_value_cost(number);
    *result = flow_number_new_negated(number);
    flow_value_release(number);
    return true;
}

static bool eval_conditional(FlowEvaluation *evaluation, const FlowTerm *term, FlowValue **result)
{
    bool holds;

    return flow_term_test(evaluation, term->operands[0], &holds) &&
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

bool flow_verdict_hear(FlowEvaluation *evaluation, FlowVerdict *verdict, const FlowTerm *term)
{
    bool holds;

    if (flow_term_test(evaluation, term, &holds))
    {
        verdict->decided = holds == verdict->decisive;
        return true;
    }
    if (evaluation->aborted || evaluation->error->code != FLOW_ERROR_EXPRESSION)
        return false;
    if (verdict->first_error == NULL)
        verdict->first_error =
            memcpy(flow_alloc(sizeof(FlowError)), evaluation->error, sizeof(FlowError));
    return flow_charge(evaluation, COST_OF_ERROR);
}

bool flow_verdict_give(FlowEvaluation *evaluation, FlowVerdict *verdict, bool ok,
                       FlowValue **result)
{
    if (ok && !verdict->decided && verdict->first_error != NULL)
    {
        *evaluation->error = *verdict->first_error;
        ok = false;
    }
    if (ok)
        *result = flow_bool_new(verdict->decided == verdict->decisive);
    free(verdict->first_error);
    return ok;
}

static bool eval_logic(FlowEvaluation *evaluation, const FlowTerm *chain, bool decisive,
                       FlowValue **result)
{
    FlowVerdict verdict = {.decisive = decisive};
    bool ok = true;

    for (size_t i = 0; ok && !verdict.decided && i < chain->count; i++)
        ok = flow_verdict_hear(evaluation, &verdict, chain->operands[i]);
    return flow_verdict_give(evaluation, &verdict, ok, result);
}

/* Replace `*left` by the outcome of its operator and the operand at `index`. */
static bool apply_link(FlowEvaluation *evaluation, const FlowTerm *chain, size_t index,
                       FlowValue **left)
{
    const FlowTerm *operand = chain->operands[index];
    bool borrowed = operand->kind == TERM_CONSTANT; /* common enough to spare it the counting */
    FlowValue *right = operand->value;
    FlowValue *outcome;
    bool ok;

    if (!borrowed && !flow_term_eval(evaluation, operand, &right))
        return false;
    ok = flow_operator_apply(evaluation, operand->joined_by, *left, right, &outcome);
    if (!borrowed)
        flow_value_release(right);
    if (!ok)
        return flow_term_blame(evaluation, chain);
    flow_value_replace(left, outcome);
    return true;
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
    return flow_deliver(ok, value, result);
}

bool flow_term_eval_content(FlowEvaluation *evaluation, const FlowTerm *term, size_t *bytes,
                            FlowValue **result)
{
    FlowValue *value;

    if (!flow_term_eval(evaluation, term, &value))
        return false;
    *bytes += strlen(",");
    return flow_deliver(flow_value_admit(evaluation, value, 1, bytes), value, result);
}

static bool eval_list(FlowEvaluation *evaluation, const FlowTerm *term, FlowValue **result)
{
    FlowValue *list = flow_list_new();
    size_t bytes = strlen("[");
    bool ok = true;

    for (size_t i = 0; ok && i < term->count; i++)
    {
        FlowValue *item;

        ok = flow_term_eval_content(evaluation, term->operands[i], &bytes, &item);
        if (ok)
            flow_list_add(list, item);
    }
    return flow_deliver(ok, list, result);
}

static bool check_new_key(FlowEvaluation *evaluation, const FlowValue *object, const FlowValue *key,
                          const char *name)
{
    if (name == NULL)
        return flow_fail(evaluation->error, FLOW_ERROR_EXPRESSION, FLOW_BAD_KEY,
                         flow_type_describe(key));
    if (flow_object_find(object, name, NULL))
        return flow_fail(evaluation->error, FLOW_ERROR_EXPRESSION, "a key is repeated");
    return flow_charge(evaluation, COST_OF_VALUE + flow_value_cost(key));
}

/* `entry` points to the terms of a key and its value. */
static bool add_entry(FlowEvaluation *evaluation, FlowTerm *const *entry, size_t *bytes,
                      FlowValue *object)
{
    FlowKeyText room;
    FlowValue *key;
    FlowValue *member;
    const char *name;
    bool ok;

    if (!flow_term_eval(evaluation, entry[0], &key))
        return false;
    name = flow_key_encode(key, room);
    *bytes += flow_string_length(key) + strlen("\"\":");
    ok = (check_new_key(evaluation, object, key, name) || flow_term_blame(evaluation, entry[0])) &&
         flow_term_eval_content(evaluation, entry[1], bytes, &member);
    if (ok)
        flow_object_set(object, name, member);
    flow_value_release(key);
    return ok;
}

static bool eval_map(FlowEvaluation *evaluation, const FlowTerm *term, FlowValue **result)
{
    FlowValue *object = flow_object_new();
    size_t bytes = strlen("{");
    bool ok = flow_charge(evaluation, COST_OF_OBJECT);

    for (size_t i = 0; ok && i < term->count; i += 2)
        ok = add_entry(evaluation, &term->operands[i], &bytes, object);
    return flow_deliver(ok, object, result);
}

static bool eval_variable(FlowEvaluation *evaluation, const FlowTerm *term, FlowValue **result)
{
    const FlowBinding *binding = evaluation->bindings;

    for (int i = 0; i < term->distance; i++)
        binding = binding->outer;
    *result = flow_value_retain(binding->value);
    return true;
}

/* Only an unchecked compilation leaves a name unbound. */
static bool eval_unknown(FlowEvaluation *evaluation, const FlowTerm *term, FlowValue **result)
{
    return flow_fail(evaluation->error, FLOW_ERROR_EXPRESSION, "unknown name \"%.100s\"",
                     term->name);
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
        [TERM_NAME] = eval_unknown,
        [TERM_REFERENCE] = flow_path_eval,
        [TERM_FIELD] = flow_path_eval,
        [TERM_INDEX] = flow_path_eval,
        [TERM_CALL] = flow_call_eval,
        [TERM_LIST] = eval_list,
        [TERM_MAP] = eval_map,
        [TERM_NOT] = eval_not,
        [TERM_NEGATE] = eval_negation,
        [TERM_CHAIN] = eval_chain,
        [TERM_CONDITIONAL] = eval_conditional,
        [TERM_VARIABLE] = eval_variable,
    };

    evaluation->cost++;
    return evaluators[term->kind](evaluation, term, result);
}

static FlowEvaluation begin(const FlowExpr *expr, FlowScope *scope, FlowError *error)
{
    return (FlowEvaluation){.scope = scope,
                            .discreet = expr->reads_secrets,
                            .max_cost = scope->max_cost > 0 ? scope->max_cost : FLOW_EXPR_MAX_COST,
                            .error = error};
}

bool flow_expr_eval(const FlowExpr *expr, FlowScope *scope, FlowValue **result, FlowError *error)
{
    FlowEvaluation evaluation = begin(expr, scope, error);
    FlowValue *value = NULL;
    bool ok;

    *result = NULL;
    if (!expr->exceeds_json)
        return flow_term_eval(&evaluation, expr->root, result);
    ok = flow_term_eval(&evaluation, expr->root, &value) &&
         flow_value_to_json(&evaluation, value, result);
    flow_value_release(value);
    return ok;
}

bool flow_expr_test(const FlowExpr *expr, FlowScope *scope, bool *holds, FlowError *error)
{
    FlowEvaluation evaluation = begin(expr, scope, error);

    return flow_term_test(&evaluation, expr->root, holds);
}
