/*
 * Finding the node at which a flow starts.
 */
#include <stdlib.h>

#include "engine/node_type.h"

static bool *find_targets(const FlowGraph *graph)
{
    bool *is_target = flow_alloc(graph->node_count);

    for (size_t i = 0; i < graph->node_count; i++)
        for (int kind = 0; kind < FLOW_EDGE_KINDS; kind++)
            for (size_t j = 0; j < graph->nodes[i].edges[kind].count; j++)
                is_target[graph->nodes[i].edges[kind].items[j].target->index] = true;
    return is_target;
}

/* Do the only edges into `node` come from the ends of its own branches? */
static bool is_entered_only_from_within(const FlowGraph *graph, const FlowNode *node)
{
    size_t *reached = flow_alloc(graph->node_count * sizeof(size_t));
    bool *seen = flow_alloc(graph->node_count);
    size_t count = 1;
    bool is_reached;

    reached[0] = node->index;
    for (size_t next = 0; next < count && !seen[node->index]; next++)
        for (int kind = 0; kind < (next == 0 ? FLOW_EDGE_UNDO : FLOW_EDGE_KINDS); kind++)
        {
            const FlowEdges *edges = &graph->nodes[reached[next]].edges[kind];

            for (size_t i = 0; i < edges->count; i++)
            {
                size_t target = edges->items[i].target->index;

                if (!seen[target] && target != node->index)
                    reached[count++] = target;
                seen[target] = true;
            }
        }
    is_reached = seen[node->index];
    free(reached);
    free(seen);
    return !is_reached;
}

/* A flow may start with a loop whose body leads back to it. The first such in the document does. */
static FlowNode *find_first_opener(const FlowGraph *graph)
{
    for (size_t i = 0; i < graph->node_count; i++)
    {
        FlowNode *node = &graph->nodes[i];

        if (node->edges[FLOW_EDGE_BRANCH].count > 0 && is_entered_only_from_within(graph, node))
            return node;
    }
    return NULL;
}

static void infer_start(FlowBuilder *builder)
{
    const char *hint = "Connect the nodes, or name the first one in \"start\".";
    FlowGraph *graph = builder->graph;
    bool *is_target = find_targets(graph);
    bool is_found = false;

    for (size_t i = 0; i < graph->node_count && !builder->failed; i++)
    {
        if (is_target[i])
            continue;
        if (is_found)
            flow_build_error(builder, NULL, hint,
                             "the start is unclear: no edge leads to \"%s\" or to \"%s\"",
                             graph->start->id, graph->nodes[i].id);
        graph->start = &graph->nodes[i];
        is_found = true;
    }
    free(is_target);
    if (is_found || builder->failed)
        return;
    graph->start = find_first_opener(graph);
    builder->start_is_guessed = true;
    if (graph->start == NULL)
        flow_build_error(builder, NULL, hint, "the start is unclear: an edge leads to every node");
}

void flow_build_start(FlowBuilder *builder, const FlowValue *document)
{
    const char *id;

    builder->node = NULL;
    flow_build_enter(builder, document, "%s", "");
    id = flow_field_text(builder, "start", FLOW_OPTIONAL);
    if (id == NULL)
        infer_start(builder);
    else if ((builder->graph->start = flow_graph_find_id(builder->graph, id)) == NULL)
        flow_build_unknown_node(builder, "start", id);
}
