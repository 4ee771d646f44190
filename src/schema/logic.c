/*
 * Keywords that combine subschemas for the same value.
 */
#include "schema/compile.h"
#include "schema/visit.h"

static bool check_all(FlowVisit *visit, const FlowRule *rule)
{
    bool valid = true;

    for (size_t i = 0; i < rule->count && flow_visit_goes_on(visit, valid); i++)
        valid &= flow_visit_apply(visit, rule->subschemas[i].schema);
    return valid;
}

static bool compile_alternatives(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    rule->cost = flow_list_length(rule->argument);
    return flow_rule_compile_list(compiler, rule);
}

/*
 * The only alternative that takes a value of this type, or NULL. The value must then match it, and
 * its problems say more than "none matches" would: think of an object that may also be null.
 */
static const FlowSchema *sole_alternative(const FlowVisit *visit, const FlowRule *rule)
{
    const FlowSchema *found = NULL;

    for (size_t i = 0; i < rule->count; i++)
    {
        if ((rule->subschemas[i].schema->types & visit->type) == 0)
            continue;
        if (found != NULL)
            return NULL;
        found = rule->subschemas[i].schema;
    }
    return found;
}

static bool report_no_match(FlowVisit *visit, const FlowRule *rule)
{
    FlowTypes types = 0;

    if (!flow_visit_reports(visit))
        return false;

    /* Which members were meant to be evaluated is unknown, so blame none of them. */
    flow_visit_mark_all(visit);
    for (size_t i = 0; i < rule->count; i++)
        types |= rule->subschemas[i].schema->types;
    if (types != 0 && (types & visit->type) == 0)
        return flow_visit_report_type(visit, types);
    return flow_visit_report(visit, NULL, "must match one of the schemas in \"%s\"",
                             rule->keyword->name);
}

static bool try_alternative(FlowVisit *visit, const FlowSchema *schema)
{
    return (schema->types & visit->type) != 0 && flow_visit_try(visit, schema);
}

static bool check_any(FlowVisit *visit, const FlowRule *rule)
{
    const FlowSchema *sole = sole_alternative(visit, rule);
    bool matched = false;

    if (sole != NULL)
        return flow_visit_apply(visit, sole);

    /* Every alternative that matches adds its marks, so with marks the first is not enough. */
    for (size_t i = 0; i < rule->count && (!matched || visit->marks != NULL); i++)
        matched |= try_alternative(visit, rule->subschemas[i].schema);
    return matched || report_no_match(visit, rule);
}

static bool check_one(FlowVisit *visit, const FlowRule *rule)
{
    const FlowSchema *sole = sole_alternative(visit, rule);
    size_t match = SIZE_MAX;

    if (sole != NULL)
        return flow_visit_apply(visit, sole);
    for (size_t i = 0; i < rule->count; i++)
    {
        if (!try_alternative(visit, rule->subschemas[i].schema))
            continue;
        if (match != SIZE_MAX)
            return flow_visit_report(
                visit, NULL, "must match only one schema in \"oneOf\", but matches [%zu] and [%zu]",
                match, i);
        match = i;
    }
    return match != SIZE_MAX || report_no_match(visit, rule);
}

static bool check_not(FlowVisit *visit, const FlowRule *rule)
{
    return !flow_visit_matches(visit, rule->subschemas[0].schema, visit->value) ||
           flow_visit_report(visit, NULL, "must not match the schema in \"not\"");
}

static bool compile_if(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    rule->siblings[0] = flow_schema_find_rule(rule->owner, "then");
    rule->siblings[1] = flow_schema_find_rule(rule->owner, "else");
    return flow_rule_compile_one(compiler, rule);
}

static bool check_if(FlowVisit *visit, const FlowRule *rule)
{
    const FlowRule *next =
        rule->siblings[flow_visit_try(visit, rule->subschemas[0].schema) ? 0 : 1];

    return next == NULL || flow_visit_apply(visit, next->subschemas[0].schema);
}

const FlowKeyword flow_logic_keywords[] = {
    {"allOf", flow_rule_compile_list, check_all, TYPE_ANY, REACH_ALWAYS},
    {"anyOf", compile_alternatives, check_any, TYPE_ANY, REACH_MAYBE},
    {"oneOf", compile_alternatives, check_one, TYPE_ANY, REACH_MAYBE},
    {"not", flow_rule_compile_one, check_not, TYPE_ANY, REACH_MAYBE},
    {.name = "then", .compile = flow_rule_compile_one, .reach = REACH_MAYBE},
    {.name = "else", .compile = flow_rule_compile_one, .reach = REACH_MAYBE},
    {"if", compile_if, check_if, TYPE_ANY, REACH_MAYBE},
    {0},
};
