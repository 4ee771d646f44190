#include "engine/graph/graph.h"

#include <stdlib.h>

#include "value/number.h"

void flow_graph_free(FlowGraph *graph)
{
    flow_arena_free(&graph->arena);
    free(graph);
}

static FlowNode *find(const FlowGraph *graph, const FlowValue *index, const char *key)
{
    int64_t position;

    return flow_int_get(flow_object_get(index, key), &position) ? &graph->nodes[position] : NULL;
}

FlowNode *flow_graph_find_id(const FlowGraph *graph, const char *id)
{
    return find(graph, graph->index_by_id, id);
}

FlowNode *flow_graph_find_name(const FlowGraph *graph, const char *name)
{
    return find(graph, graph->index_by_name, name);
}

static FlowValue *find_live_names(const FlowGraph *graph, const FlowNode *from)
{
    FlowValue *names = flow_object_new();
    size_t *reached = flow_alloc(graph->node_count * sizeof(*reached));
    bool *seen = flow_alloc(graph->node_count);
    size_t count = 0;

    reached[count++] = from->index;
    seen[from->index] = true;
    for (size_t next = 0; next < count; next++)
    {
        const FlowNode *node = &graph->nodes[reached[next]];

        for (size_t i = 0; i < node->references.count; i++)
            if (node->references.items[i].root == FLOW_ROOT_NODES)
                flow_object_set(names, node->references.items[i].name, NULL);
        for (int kind = 0; kind < FLOW_EDGE_KINDS; kind++)
            for (size_t i = 0; i < node->edges[kind].count; i++)
            {
                size_t target = node->edges[kind].items[i].target->index;

                if (!seen[target])
                    reached[count++] = target;
                seen[target] = true;
            }
    }
    free(reached);
    free(seen);
    return names;
}

const FlowValue *flow_graph_live_names(FlowGraph *graph, const FlowNode *node)
{
    if (node->live_names == NULL)
        graph->nodes[node->index].live_names =
            flow_value_keep(&graph->arena, find_live_names(graph, node));
    return node->live_names;
}
