#include "engine/scope.h"

#include <string.h>

#include "engine/callback.h"
#include "engine/convert.h"
#include "engine/run.h"
#include "value/number.h"

static FlowValue *new_instance(const FlowInstanceRow *row)
{
    FlowValue *instance = flow_object_new();

    flow_object_set(instance, "id", flow_int_new(row->id));
    flow_object_set(instance, "key", flow_string_new(row->key));
    flow_object_set(instance, "started_at", flow_time_new(row->started_at));
    return instance;
}

static bool load_input(FlowRun *run, FlowError *error)
{
    if (run->input != NULL || run->is_new)
        return true;
    return run->instance.input != NULL ? flow_parse_record(run->instance.input, &run->input, error)
                                       : flow_part_read_input(run, &run->input, error);
}

static bool load_vars(FlowRun *run, FlowError *error)
{
    if (run->vars == NULL && !flow_parse_record(run->instance.vars, &run->vars, error))
        return false;
    if (run->vars == NULL)
        run->vars = flow_object_new();
    return true;
}

bool flow_scope_set_vars(FlowRun *run, const FlowValue *changes, FlowError *error)
{
    if (!load_vars(run, error))
        return false;

    /* An earlier result may be the whole of `vars`, and must stay as it was. */
    flow_value_replace(&run->vars, flow_object_new_copy(run->vars));
    FLOW_FOREACH_MEMBER (change, changes)
        flow_object_set(run->vars, change.key, flow_value_retain(change.value));
    run->vars_changed = true;
    return true;
}

/* Config is read once in a run, and never kept beyond it. */
static FlowLookup lookup_config(FlowRun *run, const char *name, FlowValue **value, FlowError *error)
{
    FlowArena scratch = {0};
    const char *text = NULL;
    bool ok;

    if (flow_object_find(run->config, name, value))
        return FLOW_LOOKUP_FOUND;
    ok = flow_store_get_value(run->host, &scratch, FLOW_SHELF_CONFIG,
                              run->instance.definition.owner, name, &text, error) &&
         flow_parse_record(text, value, error);
    flow_arena_free(&scratch);
    if (!ok || text == NULL)
        return ok ? FLOW_LOOKUP_ABSENT : FLOW_LOOKUP_FAILED;
    if (run->config == NULL)
        run->config = flow_object_new();
    flow_object_set(run->config, name, *value);
    return FLOW_LOOKUP_FOUND;
}

static FlowLookup found(FlowValue **result, const FlowValue *value)
{
    *result = (FlowValue *)value;
    return FLOW_LOOKUP_FOUND;
}

static FlowLookup lookup(FlowScope *base, FlowReference reference, FlowValue **value,
                         FlowError *error)
{
    FlowPathScope *scope = (FlowPathScope *)base;
    FlowRun *run = scope->run;

    switch (reference.root)
    {
        case FLOW_ROOT_NODES:
            if (scope->own_result != NULL &&
                strcmp(reference.name, scope->path->visit.node->name) == 0)
                return found(value, scope->own_result);
            return flow_results_find(scope->path, reference.name, value, error);
        case FLOW_ROOT_ITEM:
            return flow_results_find(scope->path, FLOW_NAME_ITEM, value, error);
        case FLOW_ROOT_INDEX:
            return flow_results_find(scope->path, FLOW_NAME_INDEX, value, error);
        case FLOW_ROOT_INPUT:
            return load_input(run, error) ? found(value, run->input) : FLOW_LOOKUP_FAILED;
        case FLOW_ROOT_VARS:
            return load_vars(run, error) ? found(value, run->vars) : FLOW_LOOKUP_FAILED;
        case FLOW_ROOT_INSTANCE:
            return found(value, flow_run_lend(run, new_instance(&run->instance)));
        case FLOW_ROOT_NOW:
            return found(value, flow_run_lend(run, flow_time_new(run->now)));
        case FLOW_ROOT_VALUE:
            return found(value, scope->value);
        case FLOW_ROOT_REQUEST:
            return found(value, scope->request);
        case FLOW_ROOT_CONFIG:
            return lookup_config(run, reference.name, value, error);
        case FLOW_ROOT_SECRETS:
            return flow_secrets_lookup(scope->secrets, reference.name, value, error);
        case FLOW_ROOT_CALLBACK_URL:
            if (!flow_callback_url(scope->path, flow_graph_find_name(run->graph, reference.name),
                                   value, error))
                return FLOW_LOOKUP_FAILED;
            return found(value, flow_run_lend(run, *value));
        default:
            return FLOW_LOOKUP_ABSENT;
    }
}

FlowPathScope flow_scope_new(FlowRun *run, FlowPath *path)
{
    return (FlowPathScope){
        .base = {.lookup = lookup, .limits = flow_value_limits(run->host), .masks_secrets = true},
        .run = run,
        .path = path,
    };
}

bool flow_scope_span(FlowPathScope *scope, const FlowSpan *span, FlowDuration *duration,
                     FlowError *error)
{
    FlowValue *value = NULL;
    bool ok;

    *duration = span->fixed;
    if (span->template == NULL)
        return true;
    ok = flow_template_render(span->template, &scope->base, &value, error) &&
         flow_to_duration(value, duration, error);
    flow_value_release(value);
    return ok;
}

bool flow_render_field(FlowScope *scope, const char *key, const FlowTemplate *template,
                       FlowValue **result, FlowError *error)
{
    *result = NULL;
    return template == NULL || flow_template_render(template, scope, result, error) ||
           flow_context(error, "%s", key);
}

bool flow_render_member(FlowScope *scope, FlowValue **object, const char *key,
                        const FlowTemplate *template, FlowCheck check, FlowError *error)
{
    FlowValue *value;

    if (template == NULL)
        return true;
    if (!flow_render_field(scope, key, template, &value, error))
        return false;
    if ((check != NULL && !check(value, error)) || !flow_check_size(value, scope->limits, error))
    {
        flow_value_release(value);
        return flow_context(error, "%s", key);
    }
    if (*object == NULL)
        *object = flow_object_new();
    flow_object_set(*object, key, value);
    return true;
}

bool flow_check_size(const FlowValue *value, FlowJsonLimits limits, FlowError *error)
{
    FlowBuffer text = {0};
    bool ok = flow_json_write(&text, value, limits, error);

    flow_buffer_free(&text);
    return ok;
}

/* A frozen value has a member for each root: its value, or else an object of its names' values. */
static void add_frozen(FlowValue *frozen, FlowReference reference, const FlowValue *value)
{
    const char *root = flow_root_name(reference.root);

    if (reference.name == NULL)
        flow_object_set(frozen, root, flow_value_retain(value));
    else
    {
        if (flow_object_get(frozen, root) == NULL)
            flow_object_set(frozen, root, flow_object_new());
        flow_object_set(flow_object_get(frozen, root), reference.name, flow_value_retain(value));
    }
}

/* An expression's references stand together. */
static bool is_beside_secret(const FlowReferences *references, size_t position)
{
    size_t expression = references->items[position].expression;

    while (position > 0 && references->items[position - 1].expression == expression)
        position--;
    for (; position < references->count && references->items[position].expression == expression;
         position++)
        if (references->items[position].root == FLOW_ROOT_SECRETS)
            return true;
    return false;
}

bool flow_scope_freeze(FlowPathScope *scope, const FlowNode *node, FlowValue **frozen,
                       FlowError *error)
{
    *frozen = flow_object_new();
    flow_member_keep(*frozen, "notes", scope->base.notes);
    for (size_t i = 0; i < node->data_reference_count; i++)
    {
        FlowReference reference = node->references.items[i];
        FlowLookup outcome = FLOW_LOOKUP_ABSENT;
        FlowValue *value;

        if (reference.root != FLOW_ROOT_SECRETS && is_beside_secret(&node->references, i))
            outcome = lookup(&scope->base, reference, &value, error);
        if (outcome == FLOW_LOOKUP_FOUND)
            add_frozen(*frozen, reference, value);
        else if (outcome == FLOW_LOOKUP_FAILED)
        {
            flow_value_replace(frozen, NULL);
            return false;
        }
    }
    return true;
}

static FlowLookup lookup_thawed(FlowScope *base, FlowReference reference, FlowValue **value,
                                FlowError *error)
{
    FlowThawedScope *scope = (FlowThawedScope *)base;

    if (reference.root == FLOW_ROOT_SECRETS)
        return flow_secrets_lookup(scope->secrets, reference.name, value, error);
    return flow_object_find(scope->frozen, flow_root_name(reference.root), value) &&
                   (reference.name == NULL || flow_object_find(*value, reference.name, value))
               ? FLOW_LOOKUP_FOUND
               : FLOW_LOOKUP_ABSENT;
}

FlowThawedScope flow_scope_thaw(const FlowValue *frozen, FlowSecrets *secrets)
{
    return (FlowThawedScope){
        .base = {.lookup = lookup_thawed,
                 .limits = flow_value_limits(secrets->host),
                 .notes = flow_object_get(frozen, "notes")},
        .frozen = frozen,
        .secrets = secrets,
    };
}
