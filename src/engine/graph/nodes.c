/*
 * Compiling a document's nodes: first their names, so that any of them can be referred to, and then
 * their data.
 */
#include <string.h>

#include "base/text.h"
#include "engine/node_type.h"
#include "value/number.h"

static const char *const common_keys[] = {"alias", "timeout", "background", "retry", "limit", NULL};

static const FlowNodeType *read_type(FlowBuilder *builder)
{
    const char *name = flow_field_text(builder, "type", FLOW_REQUIRED);
    FlowNearest nearest = {.typed = name};

    if (name == NULL)
        return NULL;
    for (const FlowNodeType *const *type = builder->types; *type != NULL; type++)
        if (strcmp((*type)->name, name) == 0)
            return *type;
    for (const FlowNodeType *const *type = builder->types; *type != NULL; type++)
        flow_nearest_consider(&nearest, (*type)->name);
    flow_build_unknown(builder, NULL, "type", name, FLOW_KEYS(nearest.name), NULL);
    return NULL;
}

static void add_to_index(FlowBuilder *builder, FlowValue *index, const char *noun, const char *key)
{
    if (flow_object_find(index, key, NULL))
        flow_build_error(builder, NULL, "Give each node an id and an alias of its own.",
                         "another node has the %s \"%s\"", noun, key);
    else
        flow_object_set(index, key, flow_int_new((int64_t)builder->node->index));
}

/* Editors add keys of their own beside `data`, so only the engine's are refused there. */
static void refuse_stray_keys(FlowBuilder *builder, const FlowNodeType *type)
{
    FLOW_FOREACH_MEMBER (member, builder->fields)
        if (flow_text_index(common_keys, member.key) >= 0 ||
            (type != NULL && flow_text_index(type->keys, member.key) >= 0))
            flow_build_error(builder, NULL, "Move it into the node's \"data\".",
                             "\"%s\" stands outside \"data\"", member.key);
}

static void declare_node(FlowBuilder *builder, FlowNode *node, const FlowValue *source)
{
    FlowGraph *graph = builder->graph;
    const char *alias;

    builder->node = NULL;
    flow_build_enter(builder, source, "nodes[%zu].", node->index);
    if (flow_value_kind(source) != FLOW_OBJECT)
    {
        flow_build_error(builder, NULL, NULL, "must be an object, not %s",
                         flow_value_describe(source));
        return;
    }
    node->id = flow_field_name(builder, "id", FLOW_REQUIRED);
    if (node->id == NULL)
        return;

    builder->node = node;
    flow_build_enter(builder, source, "%s", "");
    node->type = read_type(builder);
    refuse_stray_keys(builder, node->type);
    builder->fields = flow_field(builder, "data", FLOW_OBJECT, FLOW_OPTIONAL);
    alias = flow_field_name(builder, "alias", FLOW_OPTIONAL);
    node->name = alias != NULL ? alias : node->id;
    if (alias != NULL || flow_graph_find_id(graph, node->id) == NULL)
        add_to_index(builder, graph->index_by_name, "name", node->name);
    add_to_index(builder, graph->index_by_id, "id", node->id);
}

void flow_build_nodes(FlowBuilder *builder, const FlowValue *nodes)
{
    FlowGraph *graph = builder->graph;

    graph->node_count = flow_list_length(nodes);
    graph->nodes = flow_build_alloc(builder, graph->node_count * sizeof(FlowNode));
    for (size_t i = 0; i < graph->node_count; i++)
    {
        graph->nodes[i].index = i;
        declare_node(builder, &graph->nodes[i], flow_list_get(nodes, i));
    }
}

static const char *make_history_label(FlowBuilder *builder, const FlowNode *node)
{
    FlowBuffer text = {0};
    const char *label;

    flow_json_write_string(&text, node->id, strlen(node->id));
    flow_buffer_add_char(&text, ',');
    flow_json_write_string(&text, node->type->name, strlen(node->type->name));
    label = flow_arena_strdup(&builder->graph->arena, text.data);
    flow_buffer_free(&text);
    return label;
}

void flow_build_note_waiting(FlowBuilder *builder)
{
    FlowGraph *graph = builder->graph;

    if (graph->waiting_node == NULL)
        graph->waiting_node = builder->node;
    if (graph->sync)
        flow_build_error(builder, NULL, "Remove what waits, or the flow's \"sync\".",
                         "a sync flow cannot wait, retry, queue or run in the background");
}

static void compile_data(FlowBuilder *builder, FlowNode *node, const FlowValue *data)
{
    builder->node = node;
    flow_build_enter(builder, data, "%s", "");
    flow_build_check_keys(builder, node->type->keys, common_keys);
    node->history_label = make_history_label(builder, node);
    node->background = flow_field_bool(builder, "background", false);
    node->timeout = flow_field_span(builder, "timeout");
    flow_build_policies(builder, node);
    flow_build_enter(builder, data, "%s", "");
    if (node->background || node->retry != NULL || node->limit != NULL || node->type->can_wait)
        flow_build_note_waiting(builder);
    node->type->compile(builder, node);
    node->data_reference_count = node->references.count;
}

void flow_build_node_data(FlowBuilder *builder, const FlowValue *nodes)
{
    for (size_t i = 0; i < builder->graph->node_count; i++)
        if (builder->graph->nodes[i].type != NULL)
            compile_data(builder, &builder->graph->nodes[i],
                         flow_object_get(flow_list_get(nodes, i), "data"));
}
