/*
 * Evaluates expressions for conformance.py. A line of input is {"expr": ..., "unchecked": ...}, and
 * is answered by a line with {"value": ...} or {"error": ...}.
 */
#include <stdio.h>
#include <stdlib.h>

#include "expr/expr.h"

static FlowLookup find_nothing(FlowScope *scope, FlowReference reference, FlowValue **value,
                               FlowError *error)
{
    return FLOW_LOOKUP_ABSENT;
}

static bool evaluate(FlowArena *arena, const char *line, size_t length, FlowValue **result,
                     FlowError *error)
{
    FlowScope scope = {.lookup = find_nothing, .limits = {1000000, FLOW_MAX_DEPTH}};
    FlowCompiler compiler = {.arena = arena};
    const FlowExpr *expr;
    FlowValue *request;

    if (!flow_json_parse(line, length, FLOW_RECORD_LIMITS, &request, error))
        return false;
    flow_value_keep(arena, request);
    compiler.unchecked = flow_bool_get(flow_object_get(request, "unchecked"));
    expr = flow_expr_compile(&compiler, flow_string_get(flow_object_get(request, "expr")), error);
    return expr != NULL && flow_expr_eval(expr, &scope, result, error);
}

static void answer(const char *line, size_t length)
{
    FlowArena arena = {0};
    FlowValue *reply = flow_value_keep(&arena, flow_object_new());
    FlowBuffer text = {0};
    FlowValue *value;
    FlowError error;

    if (evaluate(&arena, line, length, &value, &error))
        flow_object_set(reply, "value", value);
    else
        flow_object_set(reply, "error", flow_string_new(error.message));
    if (!flow_json_write(&text, reply, FLOW_RECORD_LIMITS, &error))
        abort();
    puts(text.data);
    flow_buffer_free(&text);
    flow_arena_free(&arena);
}

int main(void)
{
    char *line = NULL;
    size_t size = 0;
    ssize_t length;

    while ((length = getline(&line, &size, stdin)) > 0)
        answer(line, (size_t)length);
    free(line);
    return 0;
}
