/*
 * A depth-first search along the keywords that apply a subschema to the same value. A cycle of
 * those would never end; any other descends into the value, and ends with it.
 */
#include "schema/compile.h"

static bool search(FlowSchemaCompiler *compiler, FlowSchema *schema, int depth);

static bool follow(FlowSchemaCompiler *compiler, const FlowRule *rule, FlowSchema *target,
                   int depth)
{
    if (target->search == SEARCH_OPEN)
    {
        flow_rule_set_error(compiler, rule, "leads back to itself without consuming anything");
        return flow_hint(compiler->error, "A schema may recur only for a part of the value, as "
                                          "under \"properties\" or \"items\".");
    }
    if (depth >= FLOW_SCHEMA_MAX_NESTING)
        return flow_refuse(compiler, rule, "is in a chain of more than %d subschemas",
                           FLOW_SCHEMA_MAX_NESTING);
    if (!search(compiler, target, depth + 1))
        return false;
    if (rule->keyword->reach == REACH_ALWAYS)
        rule->owner->types &= target->types;
    return true;
}

static bool search(FlowSchemaCompiler *compiler, FlowSchema *schema, int depth)
{
    if (schema->search == SEARCH_DONE)
        return true;
    schema->search = SEARCH_OPEN;
    for (const FlowRule *rule = schema->rules; rule != NULL; rule = rule->next)
        for (size_t i = 0; rule->keyword->reach != REACH_PARTS && i < rule->count; i++)
            if (!follow(compiler, rule, rule->subschemas[i].schema, depth))
                return false;
    schema->search = SEARCH_DONE;
    return true;
}

bool flow_schema_analyze(FlowSchemaCompiler *compiler)
{
    for (FlowSchema *schema = compiler->root; schema != NULL; schema = schema->next)
        if (!search(compiler, schema, 1))
            return false;
    return true;
}
