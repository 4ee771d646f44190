/*
 * One table holds three kinds of key: "URI#" for a resource, "URI#name" for an anchor in it, and
 * "#name" for all the dynamic anchors of that name.
 */
#include "schema/names.h"

#include "base/hash.h"
#include "schema/uri.h"

/* The base of a schema without an $id. */
#define DEFAULT_URI "schema://root/"

/* Each $dynamicRef looks through them all. */
#define MAX_DYNAMIC_ANCHORS 100

#define ANCHOR_START "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define ANCHOR_REST ANCHOR_START "0123456789-."

typedef struct FlowSchemaName
{
    FlowSubschema *bearers;
    size_t count;
    UT_hash_handle hh;
} FlowSchemaName;

/* The entry for that name; a new one has no bearers. */
static FlowSchemaName *enter(FlowSchemaCompiler *compiler, const char *uri, const char *anchor)
{
    FlowBuffer key = {0};
    FlowSchemaName *name;

    flow_buffer_printf(&key, "%s#%s", uri, anchor);
    HASH_FIND(hh, compiler->names, key.data, key.length, name);
    if (name == NULL)
    {
        const char *kept = flow_arena_strdup(&compiler->scratch, key.data);

        name = flow_arena_alloc(&compiler->scratch, sizeof(*name));
        HASH_ADD_KEYPTR(hh, compiler->names, kept, key.length, name);
    }
    flow_buffer_free(&key);
    return name;
}

static void add_bearer(FlowSchemaCompiler *compiler, FlowSchemaName *name, FlowSchema *schema)
{
    name->bearers =
        flow_arena_grow(compiler->arena, name->bearers, name->count, sizeof(FlowSubschema));
    name->bearers[name->count++].schema = schema;
}

void flow_names_open(FlowSchemaCompiler *compiler, const FlowValue *root)
{
    compiler->root->resource = compiler->root;
    compiler->root->uri = DEFAULT_URI;
    if (!flow_object_find(root, "$id", NULL))
        add_bearer(compiler, enter(compiler, DEFAULT_URI, ""), compiler->root);
}

void flow_names_close(FlowSchemaCompiler *compiler)
{
    HASH_CLEAR(hh, compiler->names);
}

FlowSchema *flow_names_find(FlowSchemaCompiler *compiler, const char *uri, const char *anchor)
{
    const FlowSchemaName *name = enter(compiler, uri, anchor);

    return name->count > 0 ? name->bearers[0].schema : NULL;
}

FlowSubschema *flow_names_find_dynamic(FlowSchemaCompiler *compiler, const char *anchor,
                                       size_t *count)
{
    const FlowSchemaName *name = enter(compiler, "", anchor);

    *count = name->count;
    return name->bearers;
}

/* Give the owner of `rule` a name that no other schema has. */
static bool claim(FlowSchemaCompiler *compiler, const FlowRule *rule, const char *anchor)
{
    FlowSchemaName *name = enter(compiler, rule->owner->uri, anchor);

    if (name->count == 0)
        add_bearer(compiler, name, rule->owner);
    return name->bearers[0].schema == rule->owner ||
           flow_refuse(compiler, rule, "\"%.200s\" already names another schema",
                       flow_string_get(rule->argument));
}

static bool compile_id(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    const char *id = flow_string_get(rule->argument);
    const char *mark;
    const char *uri;

    if (!flow_rule_expect(compiler, rule, FLOW_STRING))
        return false;
    mark = strchr(id, '#');
    if (mark != NULL && mark[1] != '\0')
    {
        flow_rule_set_error(compiler, rule, "must not have a fragment");
        return flow_hint(compiler->error, "Use \"$anchor\" to name a place in a schema.");
    }
    uri = flow_uri_resolve(compiler->arena, rule->owner->uri, id);
    if (uri == NULL)
        return flow_refuse(compiler, rule, "\"%.200s\" does not give a URI of at most %d bytes", id,
                           FLOW_MAX_URI_LENGTH);
    rule->owner->resource = rule->owner;
    rule->owner->uri = uri;
    return claim(compiler, rule, "");
}

static bool compile_anchor(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    const char *anchor = flow_string_get(rule->argument);

    if (!flow_rule_expect(compiler, rule, FLOW_STRING))
        return false;
    if (strspn(anchor, ANCHOR_START) > 0 && anchor[strspn(anchor, ANCHOR_REST)] == '\0')
        return claim(compiler, rule, anchor);
    flow_rule_set_error(compiler, rule, "\"%.200s\" is not a valid anchor", anchor);
    return flow_hint(compiler->error, "Begin with a letter or \"_\", and go on with those, digits, "
                                      "\"-\" and \".\".");
}

static bool compile_dynamic_anchor(FlowSchemaCompiler *compiler, FlowRule *rule)
{
    FlowSchemaName *name;

    if (!compile_anchor(compiler, rule))
        return false;
    name = enter(compiler, "", flow_string_get(rule->argument));
    add_bearer(compiler, name, rule->owner);
    return name->count <= MAX_DYNAMIC_ANCHORS ||
           flow_refuse(compiler, rule, "more than %d schemas have this name", MAX_DYNAMIC_ANCHORS);
}

/* The last three hold schemas that are applied only if something refers to them. */
const FlowKeyword flow_naming_keywords[] = {
    {.name = "$id", .compile = compile_id},
    {.name = "$anchor", .compile = compile_anchor},
    {.name = "$dynamicAnchor", .compile = compile_dynamic_anchor},
    {.name = "$defs", .compile = flow_rule_compile_object},
    {.name = "definitions", .compile = flow_rule_compile_object},
    {.name = "contentSchema", .compile = flow_rule_compile_one},
    {0},
};
