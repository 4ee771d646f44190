/*
 * Dividing a graph into regions: the main line, and one behind each branch or undo edge.
 *
 * Every node belongs to one region, so at run time a branch has ended when its next node is in
 * another. The only ways out that are allowed lead to the opener or to the opener's successor.
 * Outer regions are laid out first, and an edge from a branch to one of their other nodes, or to a
 * sibling's, is a crossing.
 */
#include <stdlib.h>
#include <string.h>

#include "engine/node_type.h"

#define UNREACHED 0
#define SHARED (-1)

typedef struct Layout
{
    FlowBuilder *builder;
    FlowGraph *graph;
    FlowNode **placed; /* in the order in which they got their regions */
    size_t placed_count;

    /* For find_meeting(): by node, the branch that reaches it (from 1), UNREACHED or SHARED. */
    int *labels;
    size_t *pending;
} Layout;

static bool leads_to(const FlowEdges *edges, const FlowNode *node)
{
    for (size_t i = 0; i < edges->count; i++)
        if (edges->items[i].target == node)
            return true;
    return false;
}

static bool is_way_out(const FlowRegion *region, const FlowNode *node)
{
    const FlowNode *opener = region->opener;

    if (opener == NULL || node == opener)
        return opener != NULL;
    return !region->is_undo && (leads_to(&opener->edges[FLOW_EDGE_ORDINARY], node) ||
                                leads_to(&opener->edges[FLOW_EDGE_ELSE], node));
}

/* A label only ever goes from UNREACHED to a branch to SHARED, so a node is pending at most twice.
 */
static void spread(Layout *layout, size_t *count, const FlowNode *node, int label)
{
    int *own = &layout->labels[node->index];

    if (*own == label || *own == SHARED)
        return;
    *own = *own == UNREACHED ? label : SHARED;
    layout->pending[(*count)++] = node->index;
}

static bool ends_search(const FlowNode *opener, const FlowNode *node)
{
    return node == opener || is_way_out(opener->region, node);
}

static void label_branches(Layout *layout, const FlowNode *opener)
{
    const FlowEdges *branches = &opener->edges[FLOW_EDGE_BRANCH];
    size_t count = 0;

    memset(layout->labels, 0, layout->graph->node_count * sizeof(int));
    for (size_t i = 0; i < branches->count; i++)
        spread(layout, &count, branches->items[i].target, (int)i + 1);
    for (size_t next = 0; next < count; next++)
    {
        const FlowNode *node = &layout->graph->nodes[layout->pending[next]];

        for (int kind = 0; kind < FLOW_EDGE_KINDS && !ends_search(opener, node); kind++)
            for (size_t i = 0; kind != FLOW_EDGE_UNDO && i < node->edges[kind].count; i++)
                spread(layout, &count, node->edges[kind].items[i].target,
                       layout->labels[node->index]);
    }
}

static FlowNode *find_shared_target(const Layout *layout, const FlowNode *opener,
                                    const FlowEdges *edges)
{
    for (size_t i = 0; i < edges->count; i++)
        if (layout->labels[edges->items[i].target->index] == SHARED &&
            edges->items[i].target != opener)
            return edges->items[i].target;
    return NULL;
}

/* A node that several branches reach, from one that only one does. If two are, they cross. */
static FlowNode *find_meeting(Layout *layout, const FlowNode *opener)
{
    FlowNode *meeting = NULL;

    label_branches(layout, opener);
    for (size_t i = 0; i < layout->graph->node_count && meeting == NULL; i++)
    {
        const FlowNode *node = &layout->graph->nodes[i];

        if (layout->labels[i] <= UNREACHED || ends_search(opener, node))
            continue;
        for (int kind = 0; kind < FLOW_EDGE_UNDO && meeting == NULL; kind++)
            meeting = find_shared_target(layout, opener, &node->edges[kind]);
    }
    return meeting;
}

static void complete_opener(Layout *layout, FlowNode *opener)
{
    FlowNode *meeting;

    layout->builder->node = opener;
    if (opener->edges[FLOW_EDGE_BRANCH].count == 0)
        flow_build_error(layout->builder, NULL,
                         "Give an edge from it the \"sourceHandle\" \"branch\".",
                         "a %s node needs a branch", opener->type->name);
    if (opener->edges[FLOW_EDGE_BRANCH].count > 1 &&
        opener->edges[FLOW_EDGE_ORDINARY].count + opener->edges[FLOW_EDGE_ELSE].count == 0 &&
        (meeting = find_meeting(layout, opener)) != NULL)
        flow_build_add_edge(layout->builder, FLOW_EDGE_ORDINARY, (FlowEdge){.target = meeting});
}

static void place(Layout *layout, const FlowRegion *region, FlowNode *from, FlowNode *node)
{
    if (node->region == region || is_way_out(region, node))
        return;
    if (node->region == NULL)
    {
        node->region = region;
        layout->placed[layout->placed_count++] = node;
        return;
    }
    layout->builder->node = from;
    flow_build_error(layout->builder, NULL,
                     region->is_undo ? "An undo branch needs nodes of its own, and ends at one "
                                       "with no way out."
                                     : "A branch ends at a node with no way out, or with an edge "
                                       "to its opener or to the opener's successor.",
                     "the edge to \"%s\" crosses out of the %s of \"%s\"", node->id,
                     region->is_undo ? "undo branch" : "branch", region->opener->id);
}

static void lay_out_region(Layout *layout, const FlowRegion *region, FlowNode *entry)
{
    size_t next = layout->placed_count;

    place(layout, region, (FlowNode *)region->opener, entry);
    for (; next < layout->placed_count; next++)
    {
        FlowNode *node = layout->placed[next];

        if (node->type->proceed != NULL)
            complete_opener(layout, node);
        for (int kind = 0; kind < FLOW_EDGE_UNDO; kind++)
            for (size_t i = 0; i < node->edges[kind].count; i++)
                place(layout, region, node, node->edges[kind].items[i].target);
    }
}

static bool is_within_undo(const FlowNode *node)
{
    for (const FlowRegion *region = node->region; region->opener; region = region->opener->region)
        if (region->is_undo)
            return true;
    return false;
}

static void open_region(Layout *layout, FlowNode *opener, FlowEdgeKind kind, FlowEdge *edge)
{
    FlowRegion *region = flow_build_alloc(layout->builder, sizeof(FlowRegion));
    bool may_be_empty = kind == FLOW_EDGE_BRANCH && !opener->type->has_rounds;

    *region = (FlowRegion){opener, kind == FLOW_EDGE_UNDO};
    edge->region = region;
    layout->builder->node = opener;
    if (region->is_undo && is_within_undo(opener))
        flow_build_error(layout->builder, NULL, NULL, "an undo branch cannot itself be undone");
    else if (!may_be_empty && is_way_out(region, edge->target))
        flow_build_error(layout->builder, NULL, NULL, "the branch to \"%s\" has no nodes",
                         edge->target->id);
    else
        lay_out_region(layout, region, edge->target);
}

static bool is_within_loop(const FlowNode *node)
{
    for (const FlowRegion *region = node->region; region->opener; region = region->opener->region)
        if (!region->is_undo && region->opener->type->has_rounds)
            return true;
    return false;
}

/* Only from within a webhook's own round is it clear which of its visits is the coming one. */
static bool can_name_visit(const FlowNode *node, const FlowNode *webhook)
{
    const FlowRegion *round = flow_node_round(node);

    if (webhook->region == NULL)
        return false;
    while (round != flow_node_round(webhook) && round->opener != NULL && !round->is_undo)
        round = flow_node_round(round->opener);
    return round == flow_node_round(webhook);
}

static void check_references(FlowBuilder *builder, FlowNode *node)
{
    builder->node = node;
    for (size_t i = 0; i < node->references.count; i++)
    {
        FlowReference reference = node->references.items[i];
        bool sees_own_rounds = node->type->has_rounds && i >= node->outer_reference_count &&
                               i < node->data_reference_count;

        if ((reference.root == FLOW_ROOT_ITEM || reference.root == FLOW_ROOT_INDEX) &&
            !sees_own_rounds && !is_within_loop(node))
            flow_build_error(builder, NULL, NULL, "\"%s\" can only be read in a loop",
                             flow_root_name(reference.root));
        else if (reference.root == FLOW_ROOT_CALLBACK_URL &&
                 !can_name_visit(node, flow_graph_find_name(builder->graph, reference.name)))
            flow_build_error(builder, NULL,
                             "Ask for a webhook's URL within the same round of a loop, or the "
                             "same undo branch, and see that an edge leads to it.",
                             "the callback URL of \"%s\" cannot be known here", reference.name);
    }
}

void flow_build_regions(FlowBuilder *builder)
{
    FlowGraph *graph = builder->graph;
    Layout layout = {
        .builder = builder,
        .graph = graph,
        .placed = flow_alloc(graph->node_count * sizeof(FlowNode *)),
        .labels = flow_alloc(graph->node_count * sizeof(int)),
        .pending = flow_alloc(2 * graph->node_count * sizeof(size_t)),
    };

    flow_build_enter(builder, NULL, "%s", "");
    lay_out_region(&layout, flow_build_alloc(builder, sizeof(FlowRegion)), graph->start);
    for (size_t next = 0; next < layout.placed_count; next++)
        for (int kind = FLOW_EDGE_UNDO; kind < FLOW_EDGE_KINDS; kind++)
            for (size_t i = 0; i < layout.placed[next]->edges[kind].count; i++)
                open_region(&layout, layout.placed[next], (FlowEdgeKind)kind,
                            &layout.placed[next]->edges[kind].items[i]);
    for (size_t i = 0; i < layout.placed_count && !builder->failed; i++)
        check_references(builder, layout.placed[i]);
    for (size_t i = 0; i < graph->node_count && !builder->failed; i++)
        if ((builder->node = &graph->nodes[i])->region == NULL)
            flow_build_warning(builder, "Connect it, or remove it.",
                               "no path from the start leads to this node");
    builder->node = NULL;
    if (builder->start_is_guessed && layout.placed_count < graph->node_count)
        flow_build_error(builder, NULL, "Name the first node in \"start\".",
                         "the start is unclear: an edge leads to every node");
    free(layout.placed);
    free(layout.labels);
    free(layout.pending);
}
