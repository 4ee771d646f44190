/*
 * Takes the input as an expression, a template and a URL. Besides crashes, it looks for a result
 * that is not plain JSON and for a message that is not text.
 */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "expr/template.h"

static const char roots_text[] =
    "{\"input\": {\"n\": 3, \"x\": -19.99, \"s\": \"Añá 😀\", \"l\": [1, \"a\", null, [2.5]],"
    " \"o\": {\"a\": {}}}, \"index\": 1, \"now\": \"2030-03-31T00:30:00.250000Z\","
    " \"nodes\": {\"a\": 1}, \"secrets\": {\"key\": \"k\"}}";

typedef struct Scope
{
    FlowScope scope;
    FlowValue *roots;
} Scope;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static FlowLookup look_up(FlowScope *scope, FlowReference reference, FlowValue **value,
                          FlowError *error)
{
    bool found = flow_object_find(((Scope *)scope)->roots, flow_root_name(reference.root), value);

    if (reference.name != NULL)
        found = flow_object_find(*value, reference.name, value);
    return found ? FLOW_LOOKUP_FOUND : FLOW_LOOKUP_ABSENT;
}

static void require(bool truth)
{
    if (!truth)
        abort();
}

static void check_plain(const FlowValue *value)
{
    const char *text = flow_string_get(value);

    require(flow_string_tag(value) == 0);
    require(text == NULL || flow_text_is_valid(text, flow_string_length(value)));
    for (size_t i = 0; i < flow_list_length(value); i++)
        check_plain(flow_list_get(value, i));
    FLOW_FOREACH_MEMBER (member, value)
    {
        require(flow_text_is_valid(member.key, strlen(member.key)));
        check_plain(member.value);
    }
}

/* Releases `result`. */
static void check_outcome(bool ok, FlowValue *result, const FlowError *error)
{
    require(ok || (error->message[0] != '\0' &&
                   flow_text_is_valid(error->message, strlen(error->message))));
    check_plain(result);
    flow_value_release(result);
}

static void try_expression(FlowCompiler *compiler, FlowScope *scope, const char *text)
{
    FlowError error = {0};
    FlowValue *result = NULL;
    const FlowExpr *expr = flow_expr_compile(compiler, text, &error);
    bool ok = expr != NULL && flow_expr_eval(expr, scope, &result, &error);

    check_outcome(ok, result, &error);
}

static void try_template(FlowCompiler *compiler, FlowScope *scope, const char *text, bool is_url)
{
    FlowError error = {0};
    FlowValue *result = NULL;
    FlowValue *source = flow_value_keep(compiler->arena, flow_string_new(text));
    const FlowTemplate *template = is_url ? flow_template_compile_url(compiler, text, &error)
                                          : flow_template_compile(compiler, source, &error);
    bool ok = template != NULL && flow_template_render(template, scope, &result, &error);

    check_outcome(ok, result, &error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static Scope scope = {
        .scope = {.lookup = look_up, .limits = {10000, FLOW_MAX_DEPTH}, .max_cost = 100000}};
    FlowArena arena = {0};
    FlowCompiler compiler = {.arena = &arena};
    FlowError error;
    const char *text;

    /* Sources come out of JSON documents, which hold nothing else. */
    if (!flow_text_is_valid((const char *)data, size))
        return 0;
    if (scope.roots == NULL)
        require(flow_json_parse(roots_text, strlen(roots_text), FLOW_RECORD_LIMITS, &scope.roots,
                                &error));
    text = flow_arena_strndup(&arena, (const char *)data, size);
    try_expression(&compiler, &scope.scope, text);
    try_template(&compiler, &scope.scope, text, false);
    try_template(&compiler, &scope.scope, text, true);
    flow_arena_free(&arena);
    return 0;
}
