/*
 * Keywords for lists.
 */
#include "schema/compile.h"
#include "schema/visit.h"

static bool check_min_items(FlowVisit *visit, const FlowRule *rule)
{
    return flow_visit_at_least(visit, rule->limit, flow_list_length(visit->value), "item");
}

static bool check_max_items(FlowVisit *visit, const FlowRule *rule)
{
    return flow_visit_at_most(visit, rule->limit, flow_list_length(visit->value), "item");
}

static bool check_prefix(FlowVisit *visit, const FlowRule *rule)
{
    size_t length = flow_list_length(visit->value);
    bool valid = true;

    for (size_t i = 0; i < length && i < rule->count && flow_visit_goes_on(visit, valid); i++)
        valid &= flow_visit_item(visit, rule->subschemas[i].schema, i);
    return valid;
}

static bool compile_items(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    if (flow_value_kind(rule->argument) == FLOW_LIST)
    {
        flow_rule_set_error(compiler, rule, "must be one schema, not a list");
        return flow_hint(compiler->error, "Use \"prefixItems\" for a schema at each position.");
    }
    rule->siblings[0] = flow_schema_find_rule(rule->owner, "prefixItems");
    return flow_rule_compile_one(compiler, rule);
}

static bool check_items(FlowVisit *visit, const FlowRule *rule)
{
    size_t first = rule->siblings[0] != NULL ? rule->siblings[0]->count : 0;
    size_t length = flow_list_length(visit->value);
    bool valid = true;

    for (size_t i = first; i < length && flow_visit_goes_on(visit, valid); i++)
        valid &= flow_visit_item(visit, rule->subschemas[0].schema, i);
    return valid;
}

static bool compile_contains(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    rule->siblings[0] = flow_schema_find_rule(rule->owner, "minContains");
    rule->siblings[1] = flow_schema_find_rule(rule->owner, "maxContains");
    return flow_rule_compile_one(compiler, rule);
}

static bool check_contains(FlowVisit *visit, const FlowRule *rule)
{
    size_t least = rule->siblings[0] != NULL ? rule->siblings[0]->limit : 1;
    size_t most = rule->siblings[1] != NULL ? rule->siblings[1]->limit : SIZE_MAX;
    size_t enough = most == SIZE_MAX && visit->marks == NULL ? least : SIZE_MAX;
    size_t length = flow_list_length(visit->value);
    size_t count = 0;

    for (size_t i = 0; i < length && count < enough; i++)
    {
        if (flow_visit_matches(visit, rule->subschemas[0].schema, flow_list_get(visit->value, i)))
        {
            flow_visit_mark(visit, i);
            count++;
        }
    }
    return flow_visit_at_least(visit, least, count, "matching item") &&
           flow_visit_at_most(visit, most, count, "matching item");
}

static bool compile_unevaluated(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    rule->owner->tracks |= TYPE_LIST;
    return flow_rule_compile_one(compiler, rule);
}

static bool check_unevaluated(FlowVisit *visit, const FlowRule *rule)
{
    size_t length = flow_list_length(visit->value);
    bool valid = flow_visit_spend(visit, length);

    for (size_t i = 0; i < length && flow_visit_goes_on(visit, valid); i++)
        if (!flow_visit_is_marked(visit, i))
            valid &= flow_visit_item(visit, rule->subschemas[0].schema, i);
    return valid;
}

const FlowKeyword flow_list_keywords[] = {
    {"minItems", flow_rule_compile_limit, check_min_items, TYPE_LIST, REACH_PARTS},
    {"maxItems", flow_rule_compile_limit, check_max_items, TYPE_LIST, REACH_PARTS},
    {"prefixItems", flow_rule_compile_list, check_prefix, TYPE_LIST, REACH_PARTS},
    {"items", compile_items, check_items, TYPE_LIST, REACH_PARTS},
    {.name = "minContains", .compile = flow_rule_compile_limit},
    {.name = "maxContains", .compile = flow_rule_compile_limit},
    {"contains", compile_contains, check_contains, TYPE_LIST, REACH_PARTS},
    {"unevaluatedItems", compile_unevaluated, check_unevaluated, TYPE_LIST, REACH_PARTS},
    {0},
};
