/*
 * Keywords for objects. A member is marked as evaluated by its position in the object.
 */
#include <string.h>

#include "schema/compile.h"
#include "schema/visit.h"

static bool check_min_properties(FlowVisit *visit, const FlowRule *rule)
{
    return flow_visit_at_least(visit, rule->limit, flow_object_size(visit->value), "field");
}

static bool check_max_properties(FlowVisit *visit, const FlowRule *rule)
{
    return flow_visit_at_most(visit, rule->limit, flow_object_size(visit->value), "field");
}

static size_t lookup_cost(const char *key)
{
    return 1 + strlen(key) / FLOW_BYTES_PER_STEP;
}

static bool compile_names(FlowSchemaCompiler *compiler, FlowRule *rule, const FlowValue *names)
{
    if (flow_value_kind(names) != FLOW_LIST)
        return flow_refuse(compiler, rule, "needs a list of names, not %s",
                           flow_value_describe(names));
    for (size_t i = 0; i < flow_list_length(names); i++)
    {
        const FlowValue *name = flow_list_get(names, i);

        if (flow_value_kind(name) != FLOW_STRING)
            return flow_refuse(compiler, rule, "a name must be a string, not %s",
                               flow_value_describe(name));
        rule->cost += lookup_cost(flow_string_get(name));
    }
    return true;
}

/* `cause` is the member that makes them required, or NULL. */
static bool check_names(FlowVisit *visit, const FlowValue *names, const char *cause)
{
    size_t count = flow_list_length(names);
    bool valid = true;

    for (size_t i = 0; i < count && flow_visit_goes_on(visit, valid); i++)
    {
        const char *name = flow_string_get(flow_list_get(names, i));

        if (flow_object_find(visit->value, name, NULL))
            continue;
        valid = cause == NULL
                    ? flow_visit_report(visit, name, "is required")
                    : flow_visit_report(visit, name, "is required with \"%.100s\"", cause);
    }
    return valid;
}

static bool compile_required(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    if (compile_names(compiler, rule, rule->argument))
        return true;
    if (flow_value_kind(rule->argument) == FLOW_BOOL)
        flow_error_set_hint(compiler->error,
                            "List the name in the \"required\" of the enclosing object's schema.");
    return false;
}

static bool check_required(FlowVisit *visit, const FlowRule *rule)
{
    return check_names(visit, rule->argument, NULL);
}

static bool compile_dependent_required(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    if (!flow_rule_expect(compiler, rule, FLOW_OBJECT))
        return false;
    FLOW_FOREACH_MEMBER (member, rule->argument)
    {
        if (!compile_names(compiler, rule, member.value))
            return false;
        rule->cost += lookup_cost(member.key);
    }
    return true;
}

static bool check_dependent_required(FlowVisit *visit, const FlowRule *rule)
{
    bool valid = true;

    FLOW_FOREACH_MEMBER (member, rule->argument)
        if (flow_object_find(visit->value, member.key, NULL))
            valid &= check_names(visit, member.value, member.key);
    return valid;
}

static bool compile_dependent_schemas(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    FLOW_FOREACH_MEMBER (member, rule->argument)
        rule->cost += lookup_cost(member.key);
    return flow_rule_compile_object(compiler, rule);
}

static bool check_dependent_schemas(FlowVisit *visit, const FlowRule *rule)
{
    bool valid = true;

    for (size_t i = 0; i < rule->count && flow_visit_goes_on(visit, valid); i++)
        if (flow_object_find(visit->value, rule->subschemas[i].name, NULL))
            valid &= flow_visit_apply(visit, rule->subschemas[i].schema);
    return valid;
}

typedef bool MemberCheck(FlowVisit *visit, const FlowRule *rule, const FlowMember *member,
                         size_t position);

static bool check_members(FlowVisit *visit, const FlowRule *rule, MemberCheck *check)
{
    size_t position = 0;
    bool valid = true;

    FLOW_FOREACH_MEMBER (member, visit->value)
    {
        valid &= flow_visit_spend(visit, lookup_cost(member.key)) &&
                 check(visit, rule, &member, position++);
        if (!flow_visit_goes_on(visit, valid))
            break;
    }
    return valid;
}

static bool check_name(FlowVisit *visit, const FlowRule *rule, const FlowMember *member,
                       size_t position)
{
    FlowValue *name = flow_string_new(member->key);
    bool valid = flow_visit_matches(visit, rule->subschemas[0].schema, name);

    flow_value_release(name);
    return valid || flow_visit_report(visit, member->key, "has a name that is not allowed");
}

static bool check_property_names(FlowVisit *visit, const FlowRule *rule)
{
    return check_members(visit, rule, check_name);
}

static bool check_if_named(FlowVisit *visit, const FlowRule *rule, const FlowMember *member,
                           size_t position)
{
    const FlowSchema *schema = flow_rule_find_subschema(rule, member->key);

    return schema == NULL || flow_visit_member(visit, schema, member, position);
}

static bool check_properties(FlowVisit *visit, const FlowRule *rule)
{
    return check_members(visit, rule, check_if_named);
}

static bool compile_pattern_properties(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    if (!flow_rule_compile_object(compiler, rule))
        return false;
    for (size_t i = 0; i < rule->count; i++)
    {
        FlowSubschema *subschema = &rule->subschemas[i];

        subschema->regex = flow_rule_compile_pattern(compiler, rule, subschema->name);
        if (subschema->regex == NULL)
            return false;
    }
    return true;
}

static bool key_matches(const FlowVisit *visit, const FlowSubschema *subschema, const char *key)
{
    return flow_visit_search(visit, subschema->regex, key, strlen(key));
}

static bool check_if_matched(FlowVisit *visit, const FlowRule *rule, const FlowMember *member,
                             size_t position)
{
    bool valid = true;

    for (size_t i = 0; i < rule->count && flow_visit_goes_on(visit, valid); i++)
        if (key_matches(visit, &rule->subschemas[i], member->key))
            valid &= flow_visit_member(visit, rule->subschemas[i].schema, member, position);
    return valid;
}

static bool check_pattern_properties(FlowVisit *visit, const FlowRule *rule)
{
    return check_members(visit, rule, check_if_matched);
}

static bool compile_additional(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    rule->siblings[0] = flow_schema_find_rule(rule->owner, "properties");
    rule->siblings[1] = flow_schema_find_rule(rule->owner, "patternProperties");
    return flow_rule_compile_one(compiler, rule);
}

static bool check_if_additional(FlowVisit *visit, const FlowRule *rule, const FlowMember *member,
                                size_t position)
{
    const FlowRule *named = rule->siblings[0];
    const FlowRule *patterns = rule->siblings[1];

    if (named != NULL && flow_rule_find_subschema(named, member->key) != NULL)
        return true;
    for (size_t i = 0; patterns != NULL && i < patterns->count; i++)
        if (key_matches(visit, &patterns->subschemas[i], member->key))
            return true;
    return flow_visit_member(visit, rule->subschemas[0].schema, member, position);
}

static bool check_additional(FlowVisit *visit, const FlowRule *rule)
{
    return check_members(visit, rule, check_if_additional);
}

static bool compile_unevaluated(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    rule->owner->tracks |= TYPE_OBJECT;
    return flow_rule_compile_one(compiler, rule);
}

static bool check_if_unevaluated(FlowVisit *visit, const FlowRule *rule, const FlowMember *member,
                                 size_t position)
{
    return flow_visit_is_marked(visit, position) ||
           flow_visit_member(visit, rule->subschemas[0].schema, member, position);
}

static bool check_unevaluated(FlowVisit *visit, const FlowRule *rule)
{
    return check_members(visit, rule, check_if_unevaluated);
}

const FlowKeyword flow_object_keywords[] = {
    {"minProperties", flow_rule_compile_limit, check_min_properties, TYPE_OBJECT, REACH_PARTS},
    {"maxProperties", flow_rule_compile_limit, check_max_properties, TYPE_OBJECT, REACH_PARTS},
    {"required", compile_required, check_required, TYPE_OBJECT, REACH_PARTS},
    {"dependentRequired", compile_dependent_required, check_dependent_required, TYPE_OBJECT,
     REACH_PARTS},
    {"dependentSchemas", compile_dependent_schemas, check_dependent_schemas, TYPE_OBJECT,
     REACH_MAYBE},
    {"propertyNames", flow_rule_compile_one, check_property_names, TYPE_OBJECT, REACH_PARTS},
    {"properties", flow_rule_compile_object, check_properties, TYPE_OBJECT, REACH_PARTS},
    {"patternProperties", compile_pattern_properties, check_pattern_properties, TYPE_OBJECT,
     REACH_PARTS},
    {"additionalProperties", compile_additional, check_additional, TYPE_OBJECT, REACH_PARTS},
    {"unevaluatedProperties", compile_unevaluated, check_unevaluated, TYPE_OBJECT, REACH_PARTS},
    {0},
};
