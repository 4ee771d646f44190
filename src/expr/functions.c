/*
 * Finding the function that a call means, and calling it.
 */
#include "expr/functions.h"

#include <string.h>

#include "base/text.h"
#include "value/number.h"

static const FlowFunction *const families[] = {
    flow_macro_functions,    flow_conversion_functions, flow_string_functions,
    flow_format_functions,   flow_calendar_functions,   flow_math_functions,
    flow_encoding_functions,
};

static size_t fewest_arguments(const FlowFunction *function)
{
    return strcspn(function->takes, "|*");
}

static size_t most_arguments(const FlowFunction *function)
{
    if (strchr(function->takes, '*') != NULL)
        return SIZE_MAX;
    return strlen(function->takes) - (strchr(function->takes, '|') != NULL);
}

static const FlowFunction *find(const char *name)
{
    for (size_t i = 0; i < FLOW_LENGTH_OF(families); i++)
        for (const FlowFunction *function = families[i]; function->name != NULL; function++)
            if (strcmp(function->name, name) == 0)
                return function;
    return NULL;
}

static void explain_unknown(FlowCompilation *compilation, const FlowTerm *call)
{
    FlowNearest nearest = {.typed = call->name};

    for (size_t i = 0; i < FLOW_LENGTH_OF(families); i++)
        for (const FlowFunction *function = families[i]; function->name != NULL; function++)
            flow_nearest_consider(&nearest, function->name);
    flow_compilation_fail(compilation, call->start, "unknown function \"%s\"", call->name);
    flow_error_set_hint(compilation->error, "Did you mean \"%s\"?", nearest.name);
}

static void explain_count(FlowCompilation *compilation, const FlowTerm *call,
                          const FlowFunction *function)
{
    bool too_few = call->count < fewest_arguments(function);
    size_t count =
        (too_few ? fewest_arguments(function) : most_arguments(function)) - call->is_method;
    const char *bound = too_few ? "at least " : "at most ";

    flow_compilation_fail(compilation, call->start, "%s() takes %s%zu argument%s", call->name,
                          fewest_arguments(function) == most_arguments(function) ? "" : bound,
                          count, count == 1 ? "" : "s");
}

const FlowFunction *flow_function_resolve(FlowCompilation *compilation, const FlowTerm *call)
{
    const FlowFunction *function = find(call->name);

    if (function == NULL)
        explain_unknown(compilation, call);
    else if (!(function->styles & (call->is_method ? CALL_METHOD : CALL_GLOBAL)))
        flow_compilation_fail(compilation, call->start, "\"%s\" is written %s%s(...)", call->name,
                              call->is_method ? "" : "x.", call->name);
    else if (call->count < fewest_arguments(function) || call->count > most_arguments(function))
        explain_count(compilation, call, function);
    else
        return function;
    return NULL;
}

bool flow_call_prepare(FlowCompilation *compilation, FlowTerm *call)
{
    const char *text = call->count > 1 ? flow_string_get(call->operands[1]->value) : NULL;
    FlowError *error = compilation->error;

    if (call->function->prepare == NULL || text == NULL)
        return true;
    call->prepared =
        call->function->prepare(compilation->compiler->arena, text, &compilation->cost, error);
    if (compilation->cost > FLOW_EXPR_MAX_COST)
        return flow_compilation_fail(compilation, call->start,
                                     "the expression costs too much to compile");
    return call->prepared != NULL || flow_compilation_blame(compilation, call->operands[1]->start);
}

/* What `letter` asks for, if `value` is not that; otherwise NULL. */
static const char *unmet_type(char letter, const FlowValue *value)
{
    FlowType type = flow_type_of(value);
    int64_t number;

    switch (letter)
    {
        case 's':
            return type == TYPE_STRING ? NULL : "a string";
        case 'n':
            return type == TYPE_NUMBER ? NULL : "a number";
        case 'i':
            return flow_int_get(value, &number) ? NULL : "a whole number of 64 bits";
        case 'l':
            return type == TYPE_LIST ? NULL : "a list";
        case 't':
            return type == TYPE_TIMESTAMP ? NULL : "a timestamp";
        default:
            return NULL;
    }
}

static bool check_arguments(FlowCall *call, const char *letter)
{
    for (size_t i = 0; i < call->count; i++, letter++)
    {
        const char *expected;

        letter += *letter == '|';
        expected = unmet_type(*letter, call->arguments[i]);
        if (expected != NULL)
            return flow_fail(call->error, FLOW_ERROR_EXPRESSION, "expected %s but found %s",
                             expected, flow_type_describe(call->arguments[i]));
        call->evaluation->cost += flow_value_cost(call->arguments[i]);
    }
    return flow_charge(call->evaluation, COST_OF_VALUE);
}

static bool prepare_and_apply(FlowCall *call, const FlowFunction *function, FlowValue **result)
{
    const FlowValue *text = call->arguments[1];
    FlowArena arena = {0};
    bool ok;

    call->prepared =
        function->prepare(&arena, flow_string_get(text), &call->evaluation->cost, call->error);
    ok = call->prepared != NULL && function->apply(call, result);
    flow_arena_free(&arena);
    return ok;
}

static bool apply(FlowCall *call, const FlowFunction *function, FlowValue **result)
{
    bool unprepared = function->prepare != NULL && call->count > 1 && call->prepared == NULL;
    FlowValue *value = NULL;
    bool ok =
        check_arguments(call, function->takes) &&
        (unprepared ? prepare_and_apply(call, function, &value) : function->apply(call, &value));

    return flow_deliver(ok && flow_charge(call->evaluation, flow_value_cost(value)), value, result);
}

bool flow_call_eval(FlowEvaluation *evaluation, const FlowTerm *term, FlowValue **result)
{
    const FlowFunction *function = term->function;
    FlowCall call = {.evaluation = evaluation,
                     .error = evaluation->error,
                     .variant = function->variant,
                     .count = term->count,
                     .prepared = term->prepared};
    bool ok = true;

    if (function->eval != NULL)
        return function->eval(evaluation, term, result);
    for (size_t i = 0; ok && i < term->count; i++)
        ok = flow_term_eval(evaluation, term->operands[i], &call.arguments[i]);
    ok = ok && (apply(&call, function, result) || flow_term_blame(evaluation, term));
    for (size_t i = 0; i < term->count; i++)
        flow_value_release(call.arguments[i]);
    return ok;
}

int64_t flow_call_int(const FlowCall *call, size_t index, int64_t otherwise)
{
    int64_t number;

    return index < call->count && flow_int_get(call->arguments[index], &number) ? number
                                                                                : otherwise;
}

bool flow_call_check_text(FlowCall *call, const FlowBuffer *text)
{
    FlowJsonLimits limits = call->evaluation->scope->limits;

    return text->length <= limits.bytes || flow_json_fail_size(limits, call->error);
}

bool flow_call_give_text(FlowCall *call, bool ok, FlowBuffer *text, FlowValue **result)
{
    ok = ok && flow_call_check_text(call, text);
    if (ok)
        *result = flow_string_new_sized(text->data, text->length);
    else
        call->evaluation->cost += text->length / BYTES_PER_UNIT;
    flow_buffer_free(text);
    return ok;
}

bool flow_call_fail_conversion(FlowCall *call, const char *target)
{
    const FlowValue *value = call->arguments[0];

    if (flow_type_of(value) == TYPE_STRING && !call->evaluation->discreet)
        return flow_fail(call->error, FLOW_ERROR_EXPRESSION, "cannot convert \"%.100s\" to %s",
                         flow_string_get(value), target);
    return flow_fail(call->error, FLOW_ERROR_EXPRESSION, "cannot convert %s to %s",
                     flow_type_describe(value), target);
}
