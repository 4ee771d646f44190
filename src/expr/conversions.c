/*
 * The functions that ask what a value is, or turn it into another type.
 */
#include <string.h>
#include <unistr.h>

#include "base/text.h"
#include "expr/functions.h"
#include "expr/lexer.h"
#include "expr/temporal.h"
#include "value/number.h"

static bool apply_size(FlowCall *call, FlowValue **result)
{
    const FlowValue *value = call->arguments[0];
    size_t size;

    switch (flow_type_of(value))
    {
        case TYPE_STRING:
            size = u8_mbsnlen((const uint8_t *)flow_string_get(value), flow_string_length(value));
            break;
        case TYPE_LIST:
            size = flow_list_length(value);
            break;
        case TYPE_OBJECT:
            size = flow_object_size(value);
            break;
        default:
            return flow_fail(call->error, FLOW_ERROR_EXPRESSION, "%s has no size",
                             flow_type_describe(value));
    }
    *result = flow_int_new((int64_t)size);
    return true;
}

static bool apply_type(FlowCall *call, FlowValue **result)
{
    const FlowValue *value = call->arguments[0];
    FlowType type = flow_string_tag(value) == TYPE_TYPE ? TYPE_TYPE : flow_type_of(value);

    *result = flow_string_new_tagged(flow_number_is_whole(value) ? "int" : flow_type_name(type),
                                     TYPE_TYPE);
    return true;
}

static bool apply_dyn(FlowCall *call, FlowValue **result)
{
    *result = flow_value_retain(call->arguments[0]);
    return true;
}

static bool read_number(FlowCall *call, FlowValue **result)
{
    const char *text = flow_string_get(call->arguments[0]);

    return text != NULL &&
           flow_decimal_read(text, flow_string_length(call->arguments[0]), result, call->error);
}

static bool apply_int(FlowCall *call, FlowValue **result)
{
    const FlowValue *value = call->arguments[0];
    const char *text = flow_string_get(value);

    if (flow_type_of(value) == TYPE_NUMBER)
        *result = flow_number_new_truncated(value);
    else if (flow_type_of(value) == TYPE_TIMESTAMP)
        *result = flow_int_new(flow_timestamp_get(value).seconds);
    else if (text == NULL || strpbrk(text, ".eE") != NULL || !read_number(call, result))
        return flow_call_fail_conversion(call, "a whole number");
    return true;
}

static bool apply_double(FlowCall *call, FlowValue **result)
{
    if (flow_type_of(call->arguments[0]) == TYPE_NUMBER)
        return apply_dyn(call, result);
    return read_number(call, result) || flow_call_fail_conversion(call, "a number");
}

bool flow_call_write_scalar(FlowCall *call, const FlowValue *value, FlowBuffer *text)
{
    FlowValue *shortest = NULL;
    bool ok = true;

    /* A timestamp from the scope still has the scope's spelling. */
    if (flow_type_of(value) == TYPE_TIMESTAMP)
    {
        call->evaluation->cost += COST_OF_DECIMAL;
        ok = flow_timestamp_make(flow_timestamp_get(value), &shortest, call->error);
        value = shortest;
    }
    ok = ok && flow_json_write_as_text(text, value, call->evaluation->scope->limits, call->error);
    flow_value_release(shortest);
    return ok;
}

static bool apply_string(FlowCall *call, FlowValue **result)
{
    FlowType type = flow_type_of(call->arguments[0]);
    FlowBuffer text = {0};

    if (type == TYPE_NULL || type == TYPE_LIST || type == TYPE_OBJECT)
        return flow_call_fail_conversion(call, "a string");
    return flow_call_give_text(call, flow_call_write_scalar(call, call->arguments[0], &text), &text,
                               result);
}

static bool apply_bool(FlowCall *call, FlowValue **result)
{
    static const char *const trues[] = {"true", "True", "TRUE", "t", "T", "1", NULL};
    static const char *const falses[] = {"false", "False", "FALSE", "f", "F", "0", NULL};
    const char *text = flow_string_get(call->arguments[0]);

    if (flow_type_of(call->arguments[0]) == TYPE_BOOL)
        return apply_dyn(call, result);
    if (text == NULL || (flow_text_index(trues, text) < 0 && flow_text_index(falses, text) < 0))
        return flow_call_fail_conversion(call, "a boolean");
    *result = flow_bool_new(flow_text_index(trues, text) >= 0);
    return true;
}

static bool apply_timestamp(FlowCall *call, FlowValue **result)
{
    const FlowValue *value = call->arguments[0];
    const char *text = flow_string_get(value);
    FlowTimestamp time = {0};

    call->evaluation->cost += COST_OF_DECIMAL;
    if (text != NULL ? flow_timestamp_parse(text, &time) : flow_int_get(value, &time.seconds))
        return flow_timestamp_make(time, result, call->error);
    flow_call_fail_conversion(call, "a timestamp");
    return flow_hint(call->error,
                     "Write it as '2030-01-31T09:00:00Z', or as whole seconds since 1970.");
}

static bool apply_duration(FlowCall *call, FlowValue **result)
{
    const FlowValue *value = call->arguments[0];
    int64_t nanos;

    call->evaluation->cost += COST_OF_DECIMAL + flow_string_length(value);
    if (flow_value_kind(value) != FLOW_STRING || !flow_nanos_parse(flow_string_get(value), &nanos))
    {
        flow_call_fail_conversion(call, "a duration");
        return flow_hint(call->error, "Write it as '90s', '1h30m' or '2 days', within 292 years.");
    }
    *result = flow_duration_new(nanos);
    return true;
}

/* A time that is written out becomes a constant, so that a mistake in it is found at once. */
static bool bind_time(FlowCompilation *compilation, FlowTerm *term)
{
    FlowTerm *argument = term->operands[0];
    FlowEvaluation evaluation = {.error = compilation->error};
    FlowCall call = {.evaluation = &evaluation, .error = compilation->error, .count = 1};

    if (!flow_term_bind(compilation, argument))
        return false;
    if (argument->kind != TERM_CONSTANT)
        return true;
    call.arguments[0] = argument->value;
    if (!term->function->apply(&call, &term->value))
        return flow_compilation_blame(compilation, argument->start);
    flow_value_keep(compilation->compiler->arena, term->value);
    term->kind = TERM_CONSTANT;
    term->count = 0;
    return true;
}

const FlowFunction flow_conversion_functions[] = {
    {"bool", CALL_GLOBAL, ".", .apply = apply_bool},
    {"double", CALL_GLOBAL, ".", .apply = apply_double},
    {"duration", CALL_GLOBAL, ".", apply_duration, .exceeds_json = true, .bind = bind_time},
    {"dyn", CALL_GLOBAL, ".", .apply = apply_dyn},
    {"int", CALL_GLOBAL, ".", .apply = apply_int},
    {"size", CALL_GLOBAL | CALL_METHOD, ".", .apply = apply_size},
    {"string", CALL_GLOBAL, ".", .apply = apply_string},
    {"timestamp", CALL_GLOBAL, ".", apply_timestamp, .exceeds_json = true, .bind = bind_time},
    {"type", CALL_GLOBAL, ".", apply_type, .exceeds_json = true},
    {0},
};
