/*
 * Findings, and the references that expressions may make.
 */
#include "engine/graph/builder.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "engine/node_type.h"

#define MAX_FINDINGS 100 /* of each level */

static const char *const free_keys[] = {"label", "description", "ui", NULL};

static bool is_full(const FlowBuilder *builder)
{
    return builder->failed && flow_list_length(builder->findings) >= (size_t)2 * MAX_FINDINGS;
}

static void __attribute__((format(printf, 5, 0)))
add_finding(FlowBuilder *builder, const char *level, const char *key, const char *hint,
            const char *format, va_list arguments)
{
    bool is_on_node = builder->node != NULL && builder->node != builder->graph->keeper;
    FlowValue *finding = flow_object_new();
    char fact[sizeof(((FlowError *)NULL)->message)];
    FlowBuffer message = {0};

    (void)vsnprintf(fact, sizeof(fact), format, arguments);
    flow_buffer_add_text(&message, builder->prefix);
    if (key != NULL)
        flow_buffer_printf(&message, "%s: ", key);
    else if (message.length > 0 && message.data[message.length - 1] == '.')
    {
        flow_buffer_truncate(&message, message.length - 1);
        flow_buffer_add_text(&message, ": ");
    }
    flow_buffer_add_text(&message, fact);
    flow_text_mend(message.data);

    flow_object_set(finding, "level", flow_string_new(level));
    flow_object_set(finding, "node", flow_string_new(is_on_node ? builder->node->id : NULL));
    flow_object_set(finding, "message", flow_string_new(message.data));
    if (hint != NULL && *hint != '\0')
        flow_object_set(finding, "hint", flow_string_new(hint));
    flow_list_add(builder->findings, finding);
    flow_buffer_free(&message);
}

void flow_build_error(FlowBuilder *builder, const char *key, const char *hint, const char *format,
                      ...)
{
    va_list arguments;

    if (is_full(builder))
        return;
    builder->failed = true;
    va_start(arguments, format);
    add_finding(builder, "error", key, hint, format, arguments);
    va_end(arguments);
}

void flow_build_warning(FlowBuilder *builder, const char *hint, const char *format, ...)
{
    va_list arguments;

    if (flow_list_length(builder->findings) >= MAX_FINDINGS)
        return;
    va_start(arguments, format);
    add_finding(builder, "warning", NULL, hint, format, arguments);
    va_end(arguments);
}

static void describe_unknown(const char *noun, const FlowNearest *nearest, FlowError *error)
{
    flow_error_set(error, FLOW_ERROR_INVALID_DOCUMENT, "unknown %s \"%.200s\"", noun,
                   nearest->typed);
    if (nearest->name != NULL)
        flow_error_set_hint(error, "Did you mean \"%s\"?", nearest->name);
}

void flow_build_unknown(FlowBuilder *builder, const char *key, const char *noun, const char *typed,
                        const char *const *names, const char *const *more)
{
    FlowNearest nearest = {.typed = typed};
    FlowError error;

    if (is_full(builder))
        return;
    flow_nearest_consider_all(&nearest, names);
    if (more != NULL)
        flow_nearest_consider_all(&nearest, more);
    describe_unknown(noun, &nearest, &error);
    flow_build_error(builder, key, error.hint, "%s", error.message);
}

static bool refuse_node(const FlowBuilder *builder, const FlowValue *index, const char *typed,
                        FlowError *error)
{
    FlowNearest nearest = {.typed = typed};

    if (!is_full(builder))
        FLOW_FOREACH_MEMBER (member, index)
            flow_nearest_consider(&nearest, member.key);
    describe_unknown("node", &nearest, error);
    return false;
}

void flow_build_unknown_node(FlowBuilder *builder, const char *key, const char *id)
{
    FlowError error;

    refuse_node(builder, builder->graph->index_by_id, id, &error);
    flow_build_error(builder, key, error.hint, "%s", error.message);
}

void flow_build_check_keys(FlowBuilder *builder, const char *const *keys, const char *const *more)
{
    FLOW_FOREACH_MEMBER (member, builder->fields)
        if (flow_text_index(keys, member.key) < 0 && flow_text_index(free_keys, member.key) < 0 &&
            (more == NULL || flow_text_index(more, member.key) < 0))
            flow_build_unknown(builder, NULL, "key", member.key, keys, more);
}

void flow_build_enter(FlowBuilder *builder, const FlowValue *fields, const char *prefix_format, ...)
{
    va_list arguments;

    builder->fields = fields;
    va_start(arguments, prefix_format);
    (void)vsnprintf(builder->prefix, sizeof(builder->prefix), prefix_format, arguments);
    va_end(arguments);
}

void *flow_build_alloc(FlowBuilder *builder, size_t size)
{
    return flow_arena_alloc(&builder->graph->arena, size);
}

/* Where `root` can be read, if the field being compiled is not such a place. */
static const char *find_missing_place(const FlowBuilder *builder, FlowRoot root)
{
    bool on_arrival = (builder->flags & FLOW_ON_ARRIVAL) != 0;

    switch (root)
    {
        case FLOW_ROOT_SECRETS:
            return builder->flags & FLOW_SEES_SECRETS
                       ? NULL
                       : "in \"auth\" and in fields that leave for the network";
        case FLOW_ROOT_VALUE:
            return builder->flags & FLOW_SEES_VALUE ? NULL : "in \"valid\"";
        case FLOW_ROOT_REQUEST:
            return on_arrival ? NULL : "in \"auth\"";
        case FLOW_ROOT_ITEM:
        case FLOW_ROOT_INDEX:
        case FLOW_ROOT_NODES:
        case FLOW_ROOT_CALLBACK_URL:
            if (builder->node == builder->graph->keeper)
                return "in nodes and edges";
            return on_arrival ? "outside \"auth\", since a call may come before the flow waits"
                              : NULL;
        default:
            return NULL;
    }
}

static bool admit_node_name(FlowBuilder *builder, FlowReference reference, FlowError *error)
{
    FlowNode *named = flow_graph_find_name(builder->graph, reference.name);

    if (named == NULL)
        return refuse_node(builder, builder->graph->index_by_name, reference.name, error);
    if (reference.root == FLOW_ROOT_NODES)
        named->is_read = true;
    else if (named->type != NULL && !named->type->takes_callbacks)
        return flow_fail(error, FLOW_ERROR_INVALID_DOCUMENT,
                         "node \"%s\" has no callback URL, as it is no webhook", reference.name);
    return true;
}

static bool admit(FlowCompiler *compiler, FlowReference reference, FlowError *error)
{
    FlowBuilder *builder = (FlowBuilder *)compiler;
    const char *place = find_missing_place(builder, reference.root);
    FlowReferences *references = &builder->node->references;

    if (place != NULL)
        return flow_fail(error, FLOW_ERROR_INVALID_DOCUMENT, "\"%s\" can only be read %s",
                         flow_root_name(reference.root), place);
    if ((reference.root == FLOW_ROOT_NODES || reference.root == FLOW_ROOT_CALLBACK_URL) &&
        !admit_node_name(builder, reference, error))
        return false;
    builder->node->reads_secrets |= reference.root == FLOW_ROOT_SECRETS;
    references->items = flow_arena_grow(compiler->arena, references->items, references->count,
                                        sizeof(FlowReference));
    references->items[references->count++] = reference;
    return true;
}

FlowBuilder flow_builder_new(FlowHost *host, const FlowNodeType *const *types, FlowValue *findings)
{
    FlowGraph *graph = flow_alloc(sizeof(FlowGraph));

    graph->index_by_id = flow_value_keep(&graph->arena, flow_object_new());
    graph->index_by_name = flow_value_keep(&graph->arena, flow_object_new());
    return (FlowBuilder){
        .compiler = {.arena = &graph->arena, .admit = admit},
        .host = host,
        .types = types,
        .graph = graph,
        .findings = findings,
    };
}
