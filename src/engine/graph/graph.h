/*
 * A flow document, compiled. A graph never changes, and its arena owns all of it.
 */
#ifndef FLOW_ENGINE_GRAPH_GRAPH_H
#define FLOW_ENGINE_GRAPH_GRAPH_H

#include "engine/host.h"
#include "schema/schema.h"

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
    FLOW_EDGE_UNDO,
    FLOW_EDGE_BRANCH,
    FLOW_EDGE_KINDS,
} FlowEdgeKind;

/* The nodes that one kind of path runs: the main line's, or those behind a branch or an undo edge.
 */
typedef struct FlowRegion
{
    const FlowNode *opener; /* NULL for the main line */
    bool is_undo;
} FlowRegion;

typedef struct FlowEdge
{
    FlowNode *target;
    const char *handle;       /* may be NULL */
    const FlowExpr *when;     /* may be NULL */
    const FlowRegion *region; /* that a branch or an undo edge opens */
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

typedef struct FlowRetry
{
    int64_t attempts; /* in all */
    FlowDuration delay;
    double factor;
    FlowDuration max_delay;
    const FlowExpr *when; /* may be NULL */
} FlowRetry;

/* A node's `limit`, or a flow's `concurrency`. */
typedef struct FlowLimit
{
    const FlowTemplate *key; /* may be NULL */
    int64_t concurrency;     /* 0 for any */
    FlowDuration interval;   /* between two that pass; 0 for none */
} FlowLimit;

struct FlowNode
{
    size_t index; /* in the graph */
    const char *id;
    const char *name; /* in expressions */
    const FlowNodeType *type;
    const void *config; /* the type's own */

    bool background;
    FlowSpan timeout;
    const FlowRetry *retry;   /* may be NULL */
    const FlowLimit *limit;   /* may be NULL */
    const FlowSchema *schema; /* that what it takes in must fit; may be NULL */
    const FlowExpr *valid;    /* tests what is delivered; may be NULL */

    const char *const *handles; /* those that it may choose; ends in NULL; may be NULL */
    FlowEdges edges[FLOW_EDGE_KINDS];
    const FlowRegion *region; /* NULL if nothing leads to it */

    FlowReferences references; /* made by its data, then by the edges that leave it */
    size_t data_reference_count;
    size_t outer_reference_count; /* of a loop's, those before the fields that see its rounds */
    bool reads_secrets;
    bool has_losers; /* it may resolve while branches of it have not */
    bool is_read;    /* some expression reads its result */

    const char *history_label; /* its id and its type, as JSON */
    FlowValue *live_names;     /* see flow_graph_live_names() */
};

typedef struct FlowGraph
{
    FlowArena arena;
    FlowNode *nodes;
    size_t node_count;
    FlowNode *start;
    FlowNode *keeper; /* see engine/keeper.h; may be NULL */
    FlowValue *index_by_id;
    FlowValue *index_by_name;

    const FlowNode *waiting_node; /* the first that can wait, or NULL */
    bool uses_network;
    bool can_end_early; /* has a node that ends the instance */
    bool has_output_node;
    bool has_undo;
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

/* Both return NULL if there is no such node. The keeper's id is "". */
FlowNode *flow_graph_find_id(const FlowGraph *graph, const char *id);
FlowNode *flow_graph_find_name(const FlowGraph *graph, const char *name);

/* Edges for failures, undos and branches are none. */
bool flow_node_has_way_out(const FlowNode *node);

/* The innermost region around `node` that is a loop's round, an undo, or the main line. */
const FlowRegion *flow_node_round(const FlowNode *node);

/* Among a path's results, these stand for what is no node's. No name has a control character. */
#define FLOW_NAME_ITEM "\nitem"
#define FLOW_NAME_INDEX "\nindex"
#define FLOW_NAME_LAST "\nlast"

/*
 * An object whose keys name the results that can still be read once a path stands at `node`. It is
 * worked out on first use, since few nodes are ever waited at.
 */
const FlowValue *flow_graph_live_names(FlowGraph *graph, const FlowNode *node);

#endif
