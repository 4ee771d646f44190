#include "engine/graph/graph.h"

#include <stdlib.h>

#include "engine/node_type.h"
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
    return *id == '\0' ? graph->keeper : find(graph, graph->index_by_id, id);
}

FlowNode *flow_graph_find_name(const FlowGraph *graph, const char *name)
{
    return find(graph, graph->index_by_name, name);
}

bool flow_node_has_way_out(const FlowNode *node)
{
    return node->edges[FLOW_EDGE_ORDINARY].count > 0 || node->edges[FLOW_EDGE_HANDLE].count > 0 ||
           node->edges[FLOW_EDGE_ELSE].count > 0;
}

const FlowRegion *flow_node_round(const FlowNode *node)
{
    const FlowRegion *region = node->region;

    while (region->opener != NULL && !region->is_undo && !region->opener->type->has_rounds)
        region = region->opener->region;
    return region;
}

static void add_names(FlowValue *names, const FlowNode *node)
{
    for (size_t i = 0; i < node->references.count; i++)
    {
        FlowReference reference = node->references.items[i];

        if (reference.root == FLOW_ROOT_NODES)
            flow_object_set(names, reference.name, NULL);
        else if (reference.root == FLOW_ROOT_ITEM || reference.root == FLOW_ROOT_INDEX)
            flow_object_set(
                names, reference.root == FLOW_ROOT_ITEM ? FLOW_NAME_ITEM : FLOW_NAME_INDEX, NULL);
    }
}

typedef struct Search
{
    size_t *reached;
    size_t count;
    bool *seen;
} Search;

static void reach(Search *search, const FlowNode *node)
{
    if (!search->seen[node->index])
        search->reached[search->count++] = node->index;
    search->seen[node->index] = true;
}

/* The end of a branch leads back to its opener, whether or not an edge says so. */
static FlowValue *find_live_names(const FlowGraph *graph, const FlowNode *from)
{
    FlowValue *names = flow_object_new();
    Search search = {.reached = flow_alloc(graph->node_count * sizeof(size_t)),
                     .seen = flow_alloc(graph->node_count)};

    if (from != graph->keeper)
        reach(&search, from);
    for (size_t next = 0; next < search.count; next++)
    {
        const FlowNode *node = &graph->nodes[search.reached[next]];

        add_names(names, node);
        for (int kind = 0; kind < FLOW_EDGE_KINDS; kind++)
            for (size_t i = 0; i < node->edges[kind].count; i++)
                reach(&search, node->edges[kind].items[i].target);
        if (node->region->opener != NULL && !node->region->is_undo)
            reach(&search, node->region->opener);
    }
    free(search.reached);
    free(search.seen);
    return names;
}

const FlowValue *flow_graph_live_names(FlowGraph *graph, const FlowNode *node)
{
    if (node->live_names == NULL)
        ((FlowNode *)node)->live_names =
            flow_value_keep(&graph->arena, find_live_names(graph, node));
    return node->live_names;
}
