/*
 * $ref and $dynamicRef. A linked rule's subschemas are all that it may lead to. If there are
 * several, the path that the check has taken chooses among them.
 */
#include <stdlib.h>
#include <string.h>

#include "schema/names.h"
#include "schema/uri.h"
#include "schema/visit.h"

/* Cut the next step off a JSON pointer, in place. NULL at the end, or for a bad escape. */
static const char *take_step(char **pointer)
{
    char *step = strsep(pointer, "/");
    char *out = step;

    if (step == NULL)
        return NULL;
    for (const char *in = step; *in != '\0'; in++)
    {
        if (*in != '~')
            *out++ = *in;
        else if (*++in == '0' || *in == '1')
            *out++ = *in == '0' ? '~' : '/';
        else
            return NULL;
    }
    *out = '\0';
    return step;
}

static FlowSchema *find_by_index(const FlowRule *rule, const char *step)
{
    size_t digits = strspn(step, "0123456789");
    unsigned long index = strtoul(step, NULL, 10);

    if (digits == 0 || step[digits] != '\0' || (digits > 1 && step[0] == '0'))
        return NULL;
    return index < rule->count ? rule->subschemas[index].schema : NULL;
}

/* Take the one or two steps that lead from `schema` to a subschema. NULL if they lead to none. */
static FlowSchema *descend(const FlowSchema *schema, char **pointer)
{
    const char *step = take_step(pointer);
    const FlowRule *rule = step != NULL ? flow_schema_find_rule(schema, step) : NULL;

    if (rule == NULL || rule->shape == SHAPE_NONE)
        return NULL;
    if (rule->shape == SHAPE_ONE)
        return rule->subschemas[0].schema;
    step = take_step(pointer);
    if (step == NULL)
        return NULL;
    return rule->shape == SHAPE_LIST ? find_by_index(rule, step)
                                     : flow_rule_find_subschema(rule, step);
}

/* Overwrites `pointer`, which lacks its first slash. */
static FlowSchema *follow_pointer(FlowSchema *schema, char *pointer)
{
    while (schema != NULL && pointer != NULL)
        schema = descend(schema, &pointer);
    return schema;
}

static bool is_dynamic(const FlowRule *rule, const FlowSchema *target, const char *fragment)
{
    const FlowRule *anchor = flow_schema_find_rule(target, "$dynamicAnchor");

    return strcmp(rule->keyword->name, "$dynamicRef") == 0 && anchor != NULL &&
           strcmp(flow_string_get(anchor->argument), fragment) == 0;
}

static void link_dynamic(FlowSchemaCompiler *compiler, FlowRule *rule, const char *anchor)
{
    rule->subschemas = flow_names_find_dynamic(compiler, anchor, &rule->count);

    /* Every check begins in the root's resource, so an anchor there always wins. */
    for (size_t i = 0; i < rule->count; i++)
    {
        if (rule->subschemas[i].schema->resource == compiler->root)
        {
            rule->subschemas += i;
            rule->count = 1;
            return;
        }
    }
}

static bool link_rule(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    const char *reference = flow_string_get(rule->argument);
    const char *uri = flow_uri_resolve(&compiler->scratch, rule->owner->uri, reference);
    char *fragment = flow_uri_fragment(&compiler->scratch, reference);
    FlowSchema *resource;

    if (uri == NULL || fragment == NULL)
        return flow_refuse(compiler, rule, "\"%.200s\" is not a valid reference", reference);
    resource = flow_names_find(compiler, uri, "");
    if (resource == NULL)
    {
        flow_rule_set_error(compiler, rule, "\"%.200s\" is outside this schema", reference);
        return flow_hint(compiler->error, "Other schemas are never fetched. Copy it into "
                                          "\"$defs\", with its \"$id\".");
    }
    rule->target.schema = fragment[0] == '/' ? follow_pointer(resource, fragment + 1)
                                             : flow_names_find(compiler, uri, fragment);
    if (rule->target.schema == NULL)
        return flow_refuse(compiler, rule, "there is no schema at \"%.200s\"", reference);
    rule->subschemas = &rule->target;
    rule->count = 1;
    if (is_dynamic(rule, rule->target.schema, fragment))
        link_dynamic(compiler, rule, fragment);
    return true;
}

/* The target may come later in the document, so it is looked for only when linking. */
static bool compile_reference(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    return flow_rule_expect(compiler, rule, FLOW_STRING);
}

bool flow_schema_link(FlowSchemaCompiler *compiler)
{
    for (FlowSchema *schema = compiler->root; schema != NULL; schema = schema->next)
        for (FlowRule *rule = schema->rules; rule != NULL; rule = rule->next)
            if (rule->keyword->compile == compile_reference && !link_rule(compiler, rule))
                return false;
    return true;
}

/* The candidate in the outermost resource that the check has entered, or else the one named. */
static const FlowSchema *choose_target(const FlowVisit *visit, const FlowRule *rule)
{
    const FlowSchema *target = rule->target.schema;

    for (; visit != NULL; visit = visit->parent)
    {
        if (visit->parent != NULL && visit->parent->schema->resource == visit->schema->resource)
            continue;
        if (!flow_visit_spend(visit, rule->count))
            break;
        for (size_t i = 0; i < rule->count; i++)
            if (rule->subschemas[i].schema->resource == visit->schema->resource)
                target = rule->subschemas[i].schema;
    }
    return target;
}

static bool check_reference(FlowVisit *visit, const FlowRule *rule)
{
    if (rule->count == 1)
        return flow_visit_apply(visit, rule->subschemas[0].schema);
    return flow_visit_spend(visit, visit->depth) &&
           flow_visit_apply(visit, choose_target(visit, rule));
}

const FlowKeyword flow_reference_keywords[] = {
    {"$ref", compile_reference, check_reference, TYPE_ANY, REACH_ALWAYS},
    {"$dynamicRef", compile_reference, check_reference, TYPE_ANY, REACH_MAYBE},
    {0},
};
