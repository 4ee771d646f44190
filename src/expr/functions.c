#include "expr/functions.h"

#include <string.h>
#include <unistr.h>

#include "base/text.h"
#include "expr/lexer.h"
#include "value/number.h"

static bool bind_has(FlowCompilation *compilation, FlowTerm *call)
{
    FlowTerm *path = call->operands[0];

    if (path->kind != TERM_FIELD && path->kind != TERM_INDEX)
        return flow_compilation_fail(compilation, path->start,
                                     "has() takes a field, as in has(input.name)");
    return flow_term_bind(compilation, path);
}

static bool eval_has(FlowEvaluation *evaluation, const FlowTerm *call, FlowValue **result)
{
    bool exists;

    if (!flow_path_exists(evaluation, call->operands[0], &exists))
        return false;
    *result = flow_bool_new(exists);
    return true;
}

static bool bind_callback_url(FlowCompilation *compilation, FlowTerm *call)
{
    const char *name = flow_string_get(call->operands[0]->value);

    if (name == NULL)
        return flow_compilation_fail(compilation, call->operands[0]->start,
                                     "callback_url() takes a node's name in quotes");
    return flow_term_bind_reference(compilation, call, FLOW_ROOT_CALLBACK_URL, name);
}

static bool apply_size(FlowEvaluation *evaluation, FlowValue *const *arguments, FlowValue **result)
{
    const FlowValue *value = arguments[0];
    size_t size;

    switch (flow_value_kind(value))
    {
        case FLOW_STRING:
            size = u8_mbsnlen((const uint8_t *)flow_string_get(value), flow_string_length(value));
            break;
        case FLOW_LIST:
            size = flow_list_length(value);
            break;
        case FLOW_OBJECT:
            size = flow_object_size(value);
            break;
        default:
            return flow_fail(evaluation->error, FLOW_ERROR_EXPRESSION, "%s has no size",
                             flow_value_describe(value));
    }
    *result = flow_int_new((int64_t)size);
    return true;
}

static bool fail_conversion(FlowEvaluation *evaluation, const FlowValue *value, const char *target)
{
    if (flow_value_kind(value) == FLOW_STRING && !evaluation->discreet)
        return flow_fail(evaluation->error, FLOW_ERROR_EXPRESSION,
                         "cannot convert \"%.100s\" to %s", flow_string_get(value), target);
    return flow_fail(evaluation->error, FLOW_ERROR_EXPRESSION, "cannot convert %s to %s",
                     flow_value_describe(value), target);
}

static bool apply_dyn(FlowEvaluation *evaluation, FlowValue *const *arguments, FlowValue **result)
{
    (void)evaluation;
    *result = flow_value_retain(arguments[0]);
    return true;
}

static bool read_number(FlowEvaluation *evaluation, const FlowValue *value, FlowValue **result)
{
    const char *text = flow_string_get(value);

    return text != NULL &&
           flow_decimal_read(text, flow_string_length(value), result, evaluation->error);
}

static bool apply_int(FlowEvaluation *evaluation, FlowValue *const *arguments, FlowValue **result)
{
    const char *text = flow_string_get(arguments[0]);

    if (flow_value_kind(arguments[0]) == FLOW_NUMBER)
    {
        *result = flow_number_new_truncated(arguments[0]);
        return true;
    }
    if (text != NULL && strpbrk(text, ".eE") == NULL &&
        read_number(evaluation, arguments[0], result))
        return true;
    return fail_conversion(evaluation, arguments[0], "a whole number");
}

static bool apply_double(FlowEvaluation *evaluation, FlowValue *const *arguments,
                         FlowValue **result)
{
    if (flow_value_kind(arguments[0]) == FLOW_NUMBER)
        return apply_dyn(evaluation, arguments, result);
    return read_number(evaluation, arguments[0], result) ||
           fail_conversion(evaluation, arguments[0], "a number");
}

static bool apply_string(FlowEvaluation *evaluation, FlowValue *const *arguments,
                         FlowValue **result)
{
    FlowKind kind = flow_value_kind(arguments[0]);
    FlowBuffer text = {0};
    bool ok;

    if (kind == FLOW_STRING)
        return apply_dyn(evaluation, arguments, result);
    if (kind != FLOW_NUMBER && kind != FLOW_BOOL)
        return fail_conversion(evaluation, arguments[0], "a string");
    ok = flow_json_write(&text, arguments[0], evaluation->scope->limits, evaluation->error);
    if (ok)
        *result = flow_string_new_sized(text.data, text.length);
    flow_buffer_free(&text);
    return ok;
}

static bool apply_bool(FlowEvaluation *evaluation, FlowValue *const *arguments, FlowValue **result)
{
    static const char *const trues[] = {"true", "True", "TRUE", "t", "T", "1", NULL};
    static const char *const falses[] = {"false", "False", "FALSE", "f", "F", "0", NULL};
    const char *text = flow_string_get(arguments[0]);

    if (flow_value_kind(arguments[0]) == FLOW_BOOL)
        return apply_dyn(evaluation, arguments, result);
    if (text == NULL || (flow_text_index(trues, text) < 0 && flow_text_index(falses, text) < 0))
        return fail_conversion(evaluation, arguments[0], "a boolean");
    *result = flow_bool_new(flow_text_index(trues, text) >= 0);
    return true;
}

/* JSON has no value for a type, so a type is its name. */
static bool apply_type(FlowEvaluation *evaluation, FlowValue *const *arguments, FlowValue **result)
{
    static const char *const names[] = {
        [FLOW_NULL] = "null_type", [FLOW_BOOL] = "bool", [FLOW_NUMBER] = "double",
        [FLOW_STRING] = "string",  [FLOW_LIST] = "list", [FLOW_OBJECT] = "map",
    };
    const FlowValue *value = arguments[0];

    (void)evaluation;
    *result = flow_string_new(flow_number_is_whole(value) ? "int" : names[flow_value_kind(value)]);
    return true;
}

static const FlowFunction functions[] = {
    {"bool", CALL_GLOBAL, 1, .apply = apply_bool},
    {"callback_url", CALL_GLOBAL, 1, .bind = bind_callback_url},
    {"double", CALL_GLOBAL, 1, .apply = apply_double},
    {"dyn", CALL_GLOBAL, 1, .apply = apply_dyn},
    {"has", CALL_GLOBAL, 1, .bind = bind_has, .eval = eval_has},
    {"int", CALL_GLOBAL, 1, .apply = apply_int},
    {"size", CALL_GLOBAL | CALL_METHOD, 1, .apply = apply_size},
    {"string", CALL_GLOBAL, 1, .apply = apply_string},
    {"type", CALL_GLOBAL, 1, .apply = apply_type},
};

static void explain_unknown(FlowCompilation *compilation, const FlowTerm *call)
{
    FlowNearest nearest = {.typed = call->name};

    for (size_t i = 0; i < FLOW_LENGTH_OF(functions); i++)
        flow_nearest_consider(&nearest, functions[i].name);
    flow_compilation_fail(compilation, call->start, "unknown function \"%s\"", call->name);
    flow_error_set_hint(compilation->error, "Did you mean \"%s\"?", nearest.name);
}

static void explain_misuse(FlowCompilation *compilation, const FlowTerm *call,
                           const FlowFunction *function, FlowCallStyle style)
{
    size_t count = function->arity - call->is_method;

    if (!(function->styles & style))
        flow_compilation_fail(compilation, call->start, "\"%s\" is written %s%s(...)", call->name,
                              call->is_method ? "" : "x.", call->name);
    else
        flow_compilation_fail(compilation, call->start, "%s() takes %zu argument%s", call->name,
                              count, count == 1 ? "" : "s");
}

const FlowFunction *flow_function_resolve(FlowCompilation *compilation, const FlowTerm *call)
{
    FlowCallStyle style = call->is_method ? CALL_METHOD : CALL_GLOBAL;
    const FlowFunction *namesake = NULL;

    for (size_t i = 0; i < FLOW_LENGTH_OF(functions); i++)
    {
        if (strcmp(functions[i].name, call->name) != 0)
            continue;
        namesake = &functions[i];
        if ((namesake->styles & style) && namesake->arity == call->count)
            return namesake;
    }
    if (namesake == NULL)
        explain_unknown(compilation, call);
    else
        explain_misuse(compilation, call, namesake, style);
    return NULL;
}
