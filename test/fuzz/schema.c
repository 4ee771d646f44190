/*
 * A libFuzzer target. The input is the JSON list [schema, value...].
 */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "schema/schema.h"
#include "value/json.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef enum Verdict
{
    VALID,
    INVALID,
    TOO_COSTLY,
} Verdict;

static void require(bool holds)
{
    if (!holds)
        abort();
}

static bool is_text(const FlowValue *value)
{
    return flow_value_kind(value) == FLOW_STRING &&
           flow_text_is_valid(flow_string_get(value), flow_string_length(value));
}

static Verdict check(const FlowSchema *schema, const FlowValue *value)
{
    FlowValue *problems;
    FlowError error;
    size_t count;

    if (!flow_schema_check(schema, value, &problems, &error))
    {
        require(error.code == FLOW_ERROR_LIMIT_EXCEEDED && problems == NULL);
        return TOO_COSTLY;
    }
    count = flow_list_length(problems);
    require((problems == NULL) == (count == 0) && count <= FLOW_SCHEMA_MAX_PROBLEMS);
    for (size_t i = 0; i < count; i++)
        require(is_text(flow_object_get(flow_list_get(problems, i), "path")) &&
                is_text(flow_object_get(flow_list_get(problems, i), "message")));
    flow_value_release(problems);
    return count == 0 ? VALID : INVALID;
}

/* Under "not" a schema is checked without reporting. The $ids keep its references' meaning. */
static const FlowSchema *compile_negation(FlowArena *arena, const FlowValue *source)
{
    FlowValue *negation = flow_value_keep(arena, flow_object_new());
    FlowValue *inner;
    FlowError error;

    if (flow_value_kind(source) != FLOW_OBJECT)
        return NULL;
    inner = flow_object_new_copy(source);
    if (!flow_object_find(inner, "$id", NULL))
        flow_object_set(inner, "$id", flow_string_new("/"));
    flow_object_set(negation, "$id", flow_string_new("the-negation"));
    flow_object_set(negation, "not", inner);
    return flow_schema_compile(arena, negation, &error);
}

static void check_values(FlowArena *arena, const FlowSchema *schema, const FlowValue *input)
{
    const FlowSchema *negation = compile_negation(arena, flow_list_get(input, 0));

    for (size_t i = 1; i < flow_list_length(input); i++)
    {
        Verdict verdict = check(schema, flow_list_get(input, i));

        if (verdict != TOO_COSTLY && negation != NULL)
            require(check(negation, flow_list_get(input, i)) != verdict);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FlowArena arena = {0};
    const FlowSchema *schema;
    FlowValue *input;
    FlowError error;

    if (!flow_json_parse((const char *)data, size, FLOW_RECORD_LIMITS, &input, &error))
        return 0;
    flow_value_keep(&arena, input);
    schema = flow_schema_compile(&arena, flow_list_get(input, 0), &error);
    if (schema != NULL)
        check_values(&arena, schema, input);
    else
        require(error.code == FLOW_ERROR_INVALID_DOCUMENT && error.message[0] == '#');
    flow_arena_free(&arena);
    return 0;
}
