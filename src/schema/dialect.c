/*
 * Keywords that check nothing: those that state the dialect, annotations, and the spellings of
 * other dialects. The specification would have us ignore the last as unknown, but whoever wrote one
 * expects it to hold.
 */
#include <string.h>

#include "base/text.h"
#include "schema/compile.h"

#define DRAFT "https://json-schema.org/draft/2020-12"

static bool compile_dialect(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    static const char *const known[] = {DRAFT "/schema", DRAFT "/schema#", NULL};
    const char *dialect = flow_string_get(rule->argument);

    if (!flow_rule_expect(compiler, rule, FLOW_STRING))
        return false;
    if (flow_text_index(known, dialect) >= 0)
        return true;
    flow_rule_set_error(compiler, rule, "the dialect \"%.200s\" is not supported", dialect);
    return flow_hint(compiler->error, "Write the schema for \"%s\", or leave \"$schema\" out.",
                     known[0]);
}

static bool compile_vocabulary(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    static const char *const known[] = {
        DRAFT "/vocab/core",        DRAFT "/vocab/applicator",
        DRAFT "/vocab/unevaluated", DRAFT "/vocab/validation",
        DRAFT "/vocab/meta-data",   DRAFT "/vocab/format-annotation",
        DRAFT "/vocab/content",     NULL,
    };

    if (!flow_rule_expect(compiler, rule, FLOW_OBJECT))
        return false;
    FLOW_FOREACH_MEMBER (member, rule->argument)
    {
        if (flow_value_kind(member.value) != FLOW_BOOL)
            return flow_refuse(compiler, rule, "must say true or false of each vocabulary");
        if (flow_bool_get(member.value) && flow_text_index(known, member.key) < 0)
            return flow_refuse(compiler, rule, "the vocabulary \"%.200s\" is not supported",
                               member.key);
    }
    return true;
}

static bool expect_string(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    return flow_rule_expect(compiler, rule, FLOW_STRING);
}

static bool expect_boolean(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    return flow_rule_expect(compiler, rule, FLOW_BOOL);
}

static bool expect_list(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    return flow_rule_expect(compiler, rule, FLOW_LIST);
}

/* "default" takes any value, so it is as good as unknown. */
const FlowKeyword flow_annotation_keywords[] = {
    {.name = "$schema", .compile = compile_dialect},
    {.name = "$vocabulary", .compile = compile_vocabulary},
    {.name = "$comment", .compile = expect_string},
    {.name = "title", .compile = expect_string},
    {.name = "description", .compile = expect_string},
    {.name = "examples", .compile = expect_list},
    {.name = "deprecated", .compile = expect_boolean},
    {.name = "readOnly", .compile = expect_boolean},
    {.name = "writeOnly", .compile = expect_boolean},
    {.name = "format", .compile = expect_string},
    {.name = "contentEncoding", .compile = expect_string},
    {.name = "contentMediaType", .compile = expect_string},
    {0},
};

static bool refuse_outdated(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    static const char *const cures[][2] = {
        {"id", "\"$id\""},
        {"$recursiveAnchor", "\"$dynamicAnchor\""},
        {"$recursiveRef", "\"$dynamicRef\""},
        {"additionalItems", "\"items\", after \"prefixItems\""},
        {"dependencies", "\"dependentRequired\" for lists of names, and \"dependentSchemas\" for "
                         "schemas"},
        {"disallow", "\"not\""},
        {"divisibleBy", "\"multipleOf\""},
        {"extends", "\"allOf\""},
        {"nullable", "a list of types, as in \"type\": [\"string\", \"null\"]"},
    };

    flow_rule_set_error(compiler, rule, "is not a keyword of JSON Schema 2020-12");
    for (size_t i = 0; i < FLOW_LENGTH_OF(cures); i++)
        if (strcmp(cures[i][0], rule->keyword->name) == 0)
            flow_error_set_hint(compiler->error, "Use %s.", cures[i][1]);
    return false;
}

const FlowKeyword flow_outdated_keywords[] = {
    {.name = "id", .compile = refuse_outdated},
    {.name = "$recursiveAnchor", .compile = refuse_outdated},
    {.name = "$recursiveRef", .compile = refuse_outdated},
    {.name = "additionalItems", .compile = refuse_outdated},
    {.name = "dependencies", .compile = refuse_outdated},
    {.name = "disallow", .compile = refuse_outdated},
    {.name = "divisibleBy", .compile = refuse_outdated},
    {.name = "extends", .compile = refuse_outdated},
    {.name = "nullable", .compile = refuse_outdated},
    {0},
};
