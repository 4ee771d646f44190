/*
 * The readers of single fields. What they return is owned by the graph, which holds the document.
 */
#include <string.h>

#include "base/text.h"
#include "engine/convert.h"
#include "engine/graph/builder.h"

static void report(FlowBuilder *builder, const char *key, const FlowError *error)
{
    flow_build_error(builder, key, error->hint, "%s", error->message);
}

static const FlowValue *fetch(FlowBuilder *builder, const char *key, unsigned flags)
{
    const FlowValue *value = flow_object_get(builder->fields, key);

    builder->flags = flags;
    if (value == NULL && (flags & FLOW_REQUIRED) != 0)
        flow_build_error(builder, NULL, NULL, "\"%s\" is required", key);
    return value;
}

bool flow_field_is_set(const FlowBuilder *builder, const char *key)
{
    return flow_object_get(builder->fields, key) != NULL;
}

const FlowValue *flow_field(FlowBuilder *builder, const char *key, FlowKind kind, unsigned flags)
{
    static const char *const expected[] = {
        [FLOW_BOOL] = "true or false", [FLOW_NUMBER] = "a number",  [FLOW_STRING] = "a string",
        [FLOW_LIST] = "a list",        [FLOW_OBJECT] = "an object",
    };
    const FlowValue *value = fetch(builder, key, flags);
    FlowError error;

    if (value == NULL || flow_value_kind(value) == kind)
        return value;
    flow_refuse_value(value, expected[kind], &error);
    report(builder, key, &error);
    return NULL;
}

const char *flow_field_text(FlowBuilder *builder, const char *key, unsigned flags)
{
    return flow_string_get(flow_field(builder, key, FLOW_STRING, flags));
}

const char *flow_field_name(FlowBuilder *builder, const char *key, unsigned flags)
{
    const FlowValue *value = fetch(builder, key, flags);
    const char *name = NULL;
    FlowError error;

    if (value == NULL || flow_to_name(value, &name, &error))
        return name;
    report(builder, key, &error);
    return NULL;
}

bool flow_field_bool(FlowBuilder *builder, const char *key, bool initial)
{
    const FlowValue *value = flow_field(builder, key, FLOW_BOOL, FLOW_OPTIONAL);

    return value != NULL ? flow_bool_get(value) : initial;
}

int64_t flow_field_integer(FlowBuilder *builder, const char *key, int64_t lowest, int64_t highest,
                           int64_t initial)
{
    const FlowValue *value = fetch(builder, key, FLOW_OPTIONAL);
    FlowError error;

    if (value != NULL && !flow_to_integer(value, lowest, highest, &initial, &error))
    {
        report(builder, key, &error);
        return lowest;
    }
    return initial;
}

FlowDuration flow_field_duration(FlowBuilder *builder, const char *key, FlowDuration initial)
{
    const FlowValue *value = fetch(builder, key, FLOW_OPTIONAL);
    FlowError error;

    if (value != NULL && !flow_to_duration(value, &initial, &error))
        report(builder, key, &error);
    return initial;
}

int flow_field_choice(FlowBuilder *builder, const char *key, const char *const *choices,
                      int initial)
{
    const char *text = flow_field_text(builder, key, FLOW_OPTIONAL);
    int choice = text != NULL ? flow_text_index(choices, text) : initial;
    FlowBuffer hint = {0};

    if (text == NULL || choice >= 0)
        return choice;
    for (int i = 0; choices[i] != NULL; i++)
        flow_buffer_printf(&hint, "%s\"%s\"", i == 0 ? "Use one of " : ", ", choices[i]);
    flow_buffer_add_char(&hint, '.');
    flow_build_error(builder, key, hint.data, "unknown choice \"%.200s\"", text);
    flow_buffer_free(&hint);
    return initial;
}

const FlowExpr *flow_field_expr(FlowBuilder *builder, const char *key, unsigned flags)
{
    const FlowValue *value = fetch(builder, key, flags);
    const FlowExpr *expr = NULL;
    FlowBuffer source = {0};
    FlowError error;

    if (value == NULL)
        return NULL;

    /* A number, a boolean or a list needs no quotes: JSON's literals are CEL's too. */
    if (flow_json_write_as_text(&source, value, FLOW_RECORD_LIMITS, &error))
        expr = flow_expr_compile(&builder->compiler, flow_buffer_text(&source), &error);
    if (expr == NULL && strstr(flow_buffer_text(&source), "${") != NULL && error.hint[0] == '\0')
        flow_error_set_hint(&error, "This is an expression, not a template: write it without ${}.");
    if (expr == NULL)
        report(builder, key, &error);
    flow_buffer_free(&source);
    return expr;
}

const FlowTemplate *flow_field_checked(FlowBuilder *builder, const char *key, unsigned flags,
                                       FlowCheck check)
{
    const FlowValue *value = fetch(builder, key, flags);
    const FlowTemplate *template;
    FlowValue *constant;
    FlowError error;

    if (value == NULL)
        return NULL;
    template = flow_template_compile(&builder->compiler, value, &error);
    if (template == NULL ||
        (check != NULL && flow_template_constant(template, &constant) && !check(constant, &error)))
        report(builder, key, &error);
    return template;
}

const FlowTemplate *flow_field_template(FlowBuilder *builder, const char *key, unsigned flags)
{
    return flow_field_checked(builder, key, flags, NULL);
}

const FlowTemplate *flow_field_url(FlowBuilder *builder, const char *key, unsigned flags)
{
    const char *source = flow_field_text(builder, key, flags);
    const FlowTemplate *template;
    FlowError error;

    if (source == NULL)
        return NULL;
    template = flow_template_compile_url(&builder->compiler, source, &error);
    if (template == NULL)
        report(builder, key, &error);
    return template;
}

FlowPieces flow_field_pieces(FlowBuilder *builder, const char *key, unsigned flags)
{
    const char *source = flow_field_text(builder, key, flags);
    FlowPieces pieces = {0};
    FlowError error;

    if (source != NULL && !flow_template_split(&builder->compiler, source, &pieces, &error))
        report(builder, key, &error);
    return pieces;
}

const FlowSchema *flow_field_schema(FlowBuilder *builder, const char *key)
{
    const FlowValue *value = fetch(builder, key, FLOW_OPTIONAL);
    const FlowSchema *schema;
    FlowError error;

    if (value == NULL)
        return NULL;
    schema = flow_schema_compile(&builder->graph->arena, value, &error);
    if (schema == NULL)
        report(builder, key, &error);
    return schema;
}

FlowSpan flow_field_span(FlowBuilder *builder, const char *key)
{
    FlowSpan span = {flow_field_template(builder, key, FLOW_OPTIONAL), FLOW_NEVER};
    FlowValue *constant;
    FlowError error;

    if (span.template == NULL || !flow_template_constant(span.template, &constant))
        return span;
    span.template = NULL;
    if (!flow_to_duration(constant, &span.fixed, &error))
        report(builder, key, &error);
    return span;
}
