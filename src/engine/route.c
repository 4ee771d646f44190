#include "engine/route.h"

#include <string.h>

static bool refuse_ambiguity(const FlowBuffer *targets, FlowError *error)
{
    flow_error_set(error, FLOW_ERROR_AMBIGUOUS_ROUTE, "more than one edge holds: those to %s",
                   flow_buffer_text(targets));
    return flow_hint(error, "Make their conditions exclude each other, or use a switch node.");
}

/* Find the one edge that holds, if there is one. One without a condition counts as `plain_holds`.
 */
static bool choose(FlowPath *path, const FlowEdges *edges, bool plain_holds, const FlowNode **next,
                   FlowError *error)
{
    FlowBuffer rivals = {0};
    bool ok = true;

    *next = NULL;
    for (size_t i = 0; ok && i < edges->count; i++)
    {
        const FlowEdge *edge = &edges->items[i];
        bool holds = plain_holds;

        if (edge->when != NULL && !flow_expr_test(edge->when, &path->scope.base, &holds, error))
            ok = flow_context(error, "edge to \"%s\": when", edge->target->id);
        else if (holds && *next == NULL)
            *next = edge->target;
        else if (holds && rivals.length == 0)
            flow_buffer_printf(&rivals, "\"%s\", \"%s\"", (*next)->id, edge->target->id);
        else if (holds)
            flow_buffer_printf(&rivals, ", \"%s\"", edge->target->id);
    }
    ok = ok && (rivals.length == 0 || refuse_ambiguity(&rivals, error));
    flow_buffer_free(&rivals);
    return ok;
}

/* The edge that has no condition and, unless that is NULL, leaves on `handle`. */
static const FlowNode *find_plain(const FlowEdges *edges, const char *handle)
{
    for (size_t i = 0; i < edges->count; i++)
        if (edges->items[i].when == NULL &&
            (handle == NULL || strcmp(edges->items[i].handle, handle) == 0))
            return edges->items[i].target;
    return NULL;
}

static bool refuse_no_route(const char *handle, FlowError *error)
{
    if (handle != NULL)
        flow_error_set(error, FLOW_ERROR_NO_ROUTE, "no edge leaves on the handle \"%s\"", handle);
    else
        flow_error_set(error, FLOW_ERROR_NO_ROUTE, "none of the node's edges holds");
    return flow_hint(error, "Add an edge for this case, or one on the handle \"else\".");
}

bool flow_route(FlowPath *path, const char *handle, const FlowNode **next, FlowError *error)
{
    const FlowEdges *edges = path->visit.node->edges;

    *next = NULL;
    if (!flow_node_has_way_out(path->visit.node))
        return true;
    if (handle != NULL)
        *next = find_plain(&edges[FLOW_EDGE_HANDLE], handle);
    else if (!choose(path, &edges[FLOW_EDGE_ORDINARY], true, next, error))
        return false;
    if (*next == NULL)
        *next = find_plain(&edges[FLOW_EDGE_ELSE], NULL);
    return *next != NULL || refuse_no_route(handle, error);
}

/* Among the edges for failures, the one without a condition takes what the others leave. */
static bool choose_handler(FlowPath *path, FlowEdgeKind kind, const FlowNode **next,
                           FlowError *error)
{
    const FlowEdges *edges = &path->visit.node->edges[kind];

    if (!choose(path, edges, false, next, error))
        return false;
    if (*next == NULL)
        *next = find_plain(edges, NULL);
    return true;
}

bool flow_route_failure(FlowPath *path, FlowStatus status, const FlowNode **next, FlowError *error)
{
    *next = NULL;
    if (status == FLOW_TIMED_OUT && !choose_handler(path, FLOW_EDGE_TIMEOUT, next, error))
        return false;
    return *next != NULL || choose_handler(path, FLOW_EDGE_ERROR, next, error);
}
