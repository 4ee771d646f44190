/*
 * Compiling a document's edges.
 */
#include <string.h>

#include "base/text.h"
#include "engine/node_type.h"

/* The handles that are the engine's, in the order of FlowEdgeKind from FLOW_EDGE_ELSE on. */
static const char *const common_handles[] = {"else", "error", "timeout", "undo", "branch", NULL};

bool flow_handle_is_reserved(const char *handle)
{
    return flow_text_index(common_handles, handle) >= 0;
}

static FlowNode *read_end(FlowBuilder *builder, const char *key)
{
    const char *id = flow_field_text(builder, key, FLOW_REQUIRED);
    FlowNode *node = id != NULL && *id != '\0' ? flow_graph_find_id(builder->graph, id) : NULL;

    if (id != NULL && node == NULL)
        flow_build_unknown_node(builder, key, id);
    return node;
}

/* FLOW_EDGE_KINDS if the node has no such handle. */
static FlowEdgeKind classify(FlowBuilder *builder, const FlowNode *source, const char *handle)
{
    if (handle == NULL)
        return FLOW_EDGE_ORDINARY;
    if (flow_handle_is_reserved(handle))
        return (FlowEdgeKind)(FLOW_EDGE_ELSE + flow_text_index(common_handles, handle));
    if (source->handles != NULL && flow_text_index(source->handles, handle) >= 0)
        return FLOW_EDGE_HANDLE;
    flow_build_unknown(builder, "sourceHandle", "handle", handle, common_handles, source->handles);
    return FLOW_EDGE_KINDS;
}

static bool may_have_condition(FlowEdgeKind kind)
{
    return kind == FLOW_EDGE_ORDINARY || kind == FLOW_EDGE_ERROR || kind == FLOW_EDGE_TIMEOUT;
}

/* Of the edges that have no condition, each handle can take only one. */
static void check_rivals(FlowBuilder *builder, FlowEdgeKind kind, const FlowEdge *edge)
{
    const FlowEdges *edges = &builder->node->edges[kind];

    for (size_t i = edges->count; edge->when == NULL && i-- > 0;)
    {
        const FlowEdge *rival = &edges->items[i];

        if (rival->when != NULL ||
            (kind == FLOW_EDGE_HANDLE && strcmp(rival->handle, edge->handle) != 0))
            continue;
        if (kind == FLOW_EDGE_ORDINARY)
            flow_build_warning(builder, "Give them conditions that exclude each other.",
                               "this edge and the one to \"%s\" always both hold, which is the "
                               "error ambiguous_route",
                               rival->target->id);
        else
            flow_build_error(builder, NULL, "Keep one of them.",
                             "the edge to \"%s\" already leaves on the handle \"%s\"",
                             rival->target->id, edge->handle);
        return;
    }
}

void flow_build_add_edge(FlowBuilder *builder, FlowEdgeKind kind, FlowEdge edge)
{
    FlowNode *source = builder->node;
    FlowEdges *edges = &source->edges[kind];

    if (kind == FLOW_EDGE_ORDINARY && source->type->always_chooses)
        flow_build_error(builder, NULL, "Give the edge a \"sourceHandle\".",
                         "an edge without a handle is never taken from an \"%s\" node",
                         source->type->name);
    if (edge.when != NULL && !may_have_condition(kind))
        flow_build_error(builder, NULL, "Remove the condition or the handle.",
                         "an edge on the handle \"%s\" cannot have \"when\"", edge.handle);
    if (kind == FLOW_EDGE_BRANCH && source->type->proceed == NULL)
        flow_build_error(builder, NULL, "Put a parallel node in front of the branches.",
                         "only parallel and loop nodes open branches");
    if (kind != FLOW_EDGE_BRANCH || source->type->has_rounds)
        check_rivals(builder, kind, &edge);
    builder->graph->has_undo |= kind == FLOW_EDGE_UNDO;
    edges->items =
        flow_arena_grow(&builder->graph->arena, edges->items, edges->count, sizeof(FlowEdge));
    edges->items[edges->count++] = edge;
}

/* A condition that is misplaced or misspelt would silently count as true. */
static const FlowExpr *read_condition(FlowBuilder *builder)
{
    const char *text;

    if (flow_object_find(builder->fields, "when", NULL))
        flow_build_error(builder, NULL, "Move it into the edge's \"data\".",
                         "\"when\" stands outside \"data\"");
    builder->fields = flow_field(builder, "data", FLOW_OBJECT, FLOW_OPTIONAL);
    flow_build_check_keys(builder, FLOW_KEYS("when"), NULL);
    text = flow_string_get(flow_object_get(builder->fields, "when"));
    return text != NULL && *text == '\0' ? NULL : flow_field_expr(builder, "when", FLOW_OPTIONAL);
}

static void compile_edge(FlowBuilder *builder, size_t index, const FlowValue *fields)
{
    FlowEdge edge = {0};
    FlowEdgeKind kind;

    builder->node = NULL;
    flow_build_enter(builder, fields, "edges[%zu].", index);
    if (flow_value_kind(fields) != FLOW_OBJECT)
    {
        flow_build_error(builder, NULL, NULL, "must be an object, not %s",
                         flow_value_describe(fields));
        return;
    }
    builder->node = read_end(builder, "source");
    edge.target = read_end(builder, "target");
    if (builder->node == NULL || builder->node->type == NULL || edge.target == NULL)
        return;

    flow_build_enter(builder, fields, "edge to \"%s\": ", edge.target->id);
    edge.handle = flow_field_text(builder, "sourceHandle", FLOW_OPTIONAL);
    if (edge.handle != NULL && *edge.handle == '\0')
        edge.handle = NULL;
    kind = classify(builder, builder->node, edge.handle);
    edge.when = read_condition(builder);
    if (kind != FLOW_EDGE_KINDS)
        flow_build_add_edge(builder, kind, edge);
}

void flow_build_edges(FlowBuilder *builder, const FlowValue *edges)
{
    for (size_t i = 0; i < flow_list_length(edges); i++)
        compile_edge(builder, i, flow_list_get(edges, i));
}

void flow_build_sequence(FlowBuilder *builder)
{
    FlowGraph *graph = builder->graph;

    flow_build_enter(builder, NULL, "%s", "");
    for (size_t i = 0; i + 1 < graph->node_count; i++)
    {
        builder->node = &graph->nodes[i];
        if (builder->node->type == NULL)
            continue;
        if (builder->node->handles != NULL || builder->node->type->proceed != NULL)
            flow_build_error(builder, NULL, "Add \"edges\" to the document.",
                             "this node %s, and the document has none",
                             builder->node->handles != NULL ? "chooses among edges"
                                                            : "opens branches behind edges");
        else
            flow_build_add_edge(builder, FLOW_EDGE_ORDINARY,
                                (FlowEdge){.target = &graph->nodes[i + 1]});
    }
}
