/*
 * Turning a schema's JSON into rules. Recursion follows the JSON, whose depth is checked first.
 */
#include "schema/compile.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "schema/names.h"
#include "value/json.h"

#define MAX_SUBSCHEMAS 50000

/* An $id comes before all that it encloses, and unevaluated* after all that evaluates. */
static const FlowKeyword *const keyword_tables[] = {
    flow_annotation_keywords, flow_outdated_keywords, flow_naming_keywords,
    flow_scalar_keywords,     flow_equality_keywords, flow_reference_keywords,
    flow_logic_keywords,      flow_list_keywords,     flow_object_keywords,
};

static void add_pointer_step(FlowBuffer *out, const char *name)
{
    flow_buffer_add_char(out, '/');
    for (; *name != '\0'; name++)
    {
        if (*name == '~' || *name == '/')
            flow_buffer_add_text(out, *name == '~' ? "~0" : "~1");
        else
            flow_buffer_add_char(out, *name);
    }
}

static void add_place(FlowBuffer *out, const FlowSchema *schema)
{
    const FlowRule *holder = schema->holder;

    if (holder == NULL)
    {
        flow_buffer_add_char(out, '#');
        return;
    }
    add_place(out, holder->owner);
    add_pointer_step(out, holder->keyword->name);
    if (holder->shape == SHAPE_OBJECT)
        add_pointer_step(out, holder->subschemas[schema->position].name);
    else if (holder->shape == SHAPE_LIST)
        flow_buffer_printf(out, "/%zu", schema->position);
}

/* Put the place of `schema`, or of its `keyword` if that is not NULL, before the message. */
static bool name_place(FlowError *error, const FlowSchema *schema, const char *keyword)
{
    FlowBuffer place = {0};

    add_place(&place, schema);
    if (keyword != NULL)
        add_pointer_step(&place, keyword);
    flow_error_set_context(error, "%s", place.data);
    flow_buffer_free(&place);
    return false;
}

bool flow_rule_set_error(FlowSchemaCompiler *compiler, const FlowRule *rule, const char *format,
                         ...)
{
    char fact[sizeof(compiler->error->message)];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(fact, sizeof(fact), format, arguments);
    va_end(arguments);
    flow_error_set(compiler->error, FLOW_ERROR_INVALID_DOCUMENT, "%s", fact);
    return name_place(compiler->error, rule->owner, rule->keyword->name);
}

bool flow_rule_expect(FlowSchemaCompiler *compiler, const FlowRule *rule, FlowKind kind)
{
    static const char *const kinds[] = {
        [FLOW_NULL] = "null",       [FLOW_BOOL] = "a boolean", [FLOW_NUMBER] = "a number",
        [FLOW_STRING] = "a string", [FLOW_LIST] = "a list",    [FLOW_OBJECT] = "an object",
    };

    return flow_value_kind(rule->argument) == kind ||
           flow_refuse(compiler, rule, "must be %s, not %s", kinds[kind],
                       flow_value_describe(rule->argument));
}

static bool compile_rules(FlowSchemaCompiler *compiler, FlowSchema *schema, const FlowValue *source)
{
    FlowRule **link = &schema->rules;
    FlowValue *argument;

    for (size_t i = 0; i < FLOW_LENGTH_OF(keyword_tables); i++)
    {
        for (const FlowKeyword *keyword = keyword_tables[i]; keyword->name != NULL; keyword++)
        {
            FlowRule *rule;

            if (!flow_object_find(source, keyword->name, &argument))
                continue;
            rule = flow_arena_alloc(compiler->arena, sizeof(*rule));
            *rule = (FlowRule){.keyword = keyword, .argument = argument, .owner = schema};
            if (!keyword->compile(compiler, rule))
                return false;
            *link = rule;
            link = &rule->next;
        }
    }
    return true;
}

static bool compile_schema(FlowSchemaCompiler *compiler, FlowSchema *schema,
                           const FlowValue *source)
{
    FlowKind kind = flow_value_kind(source);

    schema->is_false = kind == FLOW_BOOL && !flow_bool_get(source);
    schema->types = schema->is_false ? 0 : TYPE_ANY;
    if (++compiler->count > MAX_SUBSCHEMAS)
        flow_error_set(compiler->error, FLOW_ERROR_INVALID_DOCUMENT,
                       "the schema has more than %d subschemas", MAX_SUBSCHEMAS);
    else if (kind != FLOW_OBJECT && kind != FLOW_BOOL)
        flow_error_set(compiler->error, FLOW_ERROR_INVALID_DOCUMENT,
                       "a schema must be an object or a boolean, not %s",
                       flow_value_describe(source));
    else
        return kind == FLOW_BOOL || compile_rules(compiler, schema, source);
    return name_place(compiler->error, schema, NULL);
}

static bool compile_subschema(FlowSchemaCompiler *compiler, FlowRule *rule, size_t position,
                              const FlowValue *source)
{
    FlowSchema *schema = flow_arena_alloc(compiler->arena, sizeof(*schema));

    schema->holder = rule;
    schema->position = position;
    schema->resource = rule->owner->resource;
    schema->uri = rule->owner->uri;
    rule->subschemas[position].schema = schema;
    compiler->last->next = schema;
    compiler->last = schema;
    return compile_schema(compiler, schema, source);
}

static void make_room(FlowSchemaCompiler *compiler, FlowRule *rule, FlowShape shape, size_t count)
{
    rule->shape = shape;
    rule->count = count;
    rule->subschemas = flow_arena_alloc(compiler->arena, count * sizeof(FlowSubschema));
}

bool flow_rule_compile_one(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    make_room(compiler, rule, SHAPE_ONE, 1);
    return compile_subschema(compiler, rule, 0, rule->argument);
}

bool flow_rule_compile_list(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    if (!flow_rule_expect(compiler, rule, FLOW_LIST))
        return false;
    if (flow_list_length(rule->argument) == 0)
        return flow_refuse(compiler, rule, "must list at least one schema");
    make_room(compiler, rule, SHAPE_LIST, flow_list_length(rule->argument));
    for (size_t i = 0; i < rule->count; i++)
        if (!compile_subschema(compiler, rule, i, flow_list_get(rule->argument, i)))
            return false;
    return true;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const FlowSubschema *)a)->name, ((const FlowSubschema *)b)->name);
}

bool flow_rule_compile_object(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    size_t filled = 0;

    if (!flow_rule_expect(compiler, rule, FLOW_OBJECT))
        return false;
    make_room(compiler, rule, SHAPE_OBJECT, flow_object_size(rule->argument));
    FLOW_FOREACH_MEMBER (member, rule->argument)
        rule->subschemas[filled++].name = member.key;
    qsort(rule->subschemas, rule->count, sizeof(FlowSubschema), compare_names);
    for (size_t i = 0; i < rule->count; i++)
        if (!compile_subschema(compiler, rule, i,
                               flow_object_get(rule->argument, rule->subschemas[i].name)))
            return false;
    return true;
}

bool flow_rule_compile_limit(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    int64_t limit;

    if (!flow_number_is_whole(rule->argument) || flow_number_to_double(rule->argument) < 0)
        return flow_refuse(compiler, rule, "must be a whole number that is not negative");

    /* Nothing is as long as SIZE_MAX, so that stands for any larger limit. */
    if (flow_int_get(rule->argument, &limit) && (uint64_t)limit < SIZE_MAX)
        rule->limit = (size_t)limit;
    else
        rule->limit = SIZE_MAX;
    return true;
}

const FlowRegex *flow_rule_compile_pattern(FlowSchemaCompiler *compiler, const FlowRule *rule,
                                           const char *pattern)
{
    const FlowRegex *regex =
        flow_regex_compile(compiler->arena, pattern, FLOW_REGEX_ECMASCRIPT, compiler->error);

    if (regex == NULL)
        flow_rule_set_error(compiler, rule, "\"%.200s\": %s", pattern, compiler->error->message);
    return regex;
}

const FlowRule *flow_schema_find_rule(const FlowSchema *schema, const char *keyword)
{
    const FlowRule *rule = schema->rules;

    while (rule != NULL && strcmp(rule->keyword->name, keyword) != 0)
        rule = rule->next;
    return rule;
}

FlowSchema *flow_rule_find_subschema(const FlowRule *rule, const char *name)
{
    const FlowSubschema *found = bsearch(&(FlowSubschema){.name = name}, rule->subschemas,
                                         rule->count, sizeof(FlowSubschema), compare_names);

    return found != NULL ? found->schema : NULL;
}

static bool check_depth(const FlowValue *schema, FlowError *error)
{
    size_t bytes = 0;

    return flow_json_measure(schema, 0, (FlowJsonLimits){SIZE_MAX, FLOW_MAX_DEPTH}, &bytes,
                             error) ||
           flow_fail(error, FLOW_ERROR_INVALID_DOCUMENT,
                     "#: the schema is nested more than %d levels deep", FLOW_MAX_DEPTH);
}

const FlowSchema *flow_schema_compile(FlowArena *arena, const FlowValue *schema, FlowError *error)
{
    FlowSchema *root = flow_arena_alloc(arena, sizeof(*root));
    FlowSchemaCompiler compiler = {.arena = arena, .error = error, .root = root, .last = root};
    bool compiled;

    /* Rules borrow their arguments and names. */
    flow_value_keep(arena, flow_value_retain(schema));
    flow_names_open(&compiler, schema);
    compiled = check_depth(schema, error) && compile_schema(&compiler, root, schema) &&
               flow_schema_link(&compiler) && flow_schema_analyze(&compiler);
    flow_names_close(&compiler);
    flow_arena_free(&compiler.scratch);
    return compiled ? root : NULL;
}
