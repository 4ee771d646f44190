/*
 * A flow document, compiled. A graph never changes, and its arena owns all of it.
 */
#ifndef FLOW_ENGINE_GRAPH_GRAPH_H
#define FLOW_ENGINE_GRAPH_GRAPH_H

#include "engine/host.h"

#define FLOW_MAX_NODES 10000
#define FLOW_MAX_EDGES 50000
#define FLOW_MAX_NAME_BYTES 200

typedef struct FlowNode FlowNode;
typedef struct FlowNodeType FlowNodeType;

typedef enum FlowEdgeKind
{
    FLOW_EDGE_ORDINARY,
    FLOW_EDGE_HANDLE, /* on a handle that its node may choose */
    FLOW_EDGE_ELSE,
    FLOW_EDGE_ERROR,
    FLOW_EDGE_TIMEOUT,
    FLOW_EDGE_KINDS,
} FlowEdgeKind;

typedef struct FlowEdge
{
    FlowNode *target;
    const char *handle;   /* may be NULL */
    const FlowExpr *when; /* may be NULL */
} FlowEdge;

typedef struct FlowEdges
{
    FlowEdge *items; /* in the document's order */
    size_t count;
} FlowEdges;

typedef struct FlowReferences
{
    FlowReference *items;
    size_t count;
} FlowReferences;

/* A duration that is written in the document, or computed by a template. */
typedef struct FlowSpan
{
    const FlowTemplate *template; /* NULL if `fixed` holds it */
    FlowDuration fixed;           /* FLOW_NEVER if the document gives none */
} FlowSpan;

struct FlowNode
{
    size_t index; /* in the graph */
    const char *id;
    const char *name; /* in expressions */
    const FlowNodeType *type;
    const void *config; /* the type's own */

    bool background;
    FlowSpan timeout;
    const FlowExpr *valid; /* tests what is delivered; may be NULL */

    const char *const *handles; /* those that it may choose; ends in NULL; may be NULL */
    FlowEdges edges[FLOW_EDGE_KINDS];

    FlowReferences references; /* made by its data, then by the edges that leave it */
    size_t data_reference_count;
    bool reads_secrets;
    bool is_read; /* some expression reads its result */

    const char *history_label; /* its id and its type, as JSON */
    FlowValue *live_names;     /* see flow_graph_live_names() */
};

typedef struct FlowGraph
{
    FlowArena arena;
    FlowNode *nodes;
    size_t node_count;
    FlowNode *start;
    FlowValue *index_by_id;
    FlowValue *index_by_name;

    const FlowNode *waiting_node; /* the first that can wait, or NULL */
    bool uses_network;
    bool can_end_early; /* has a node that ends the instance */
    bool sync;
    bool keeps_errors_only; /* in its history */
} FlowGraph;

/*
 * Compile `document`, adding a {level, node, message, hint} to `findings` for each thing wrong with
 * it. Returns NULL if any of them is an error. `types` ends in NULL.
 */
FlowGraph *flow_graph_compile(FlowHost *host, const FlowNodeType *const *types,
                              const FlowValue *document, FlowValue *findings);

/* The same, but fails with the first error. */
FlowGraph *flow_graph_require(FlowHost *host, const FlowNodeType *const *types,
                              const FlowValue *document, FlowError *error);

void flow_graph_free(FlowGraph *graph);

/* Both return NULL if there is no such node. */
FlowNode *flow_graph_find_id(const FlowGraph *graph, const char *id);
FlowNode *flow_graph_find_name(const FlowGraph *graph, const char *name);

/*
 * An object whose keys name the results that can still be read once a path stands at `node`. It is
 * worked out on first use, since few nodes are ever waited at.
 */
const FlowValue *flow_graph_live_names(FlowGraph *graph, const FlowNode *node);

#endif
