/*
 * Reading a document's fields into a graph.
 *
 * A builder does not stop at a mistake: it notes a finding and goes on, so that one check reports
 * them all. A graph with an error in it is thrown away, so readers may return anything after one.
 */
#ifndef FLOW_ENGINE_GRAPH_BUILDER_H
#define FLOW_ENGINE_GRAPH_BUILDER_H

#include "engine/graph/graph.h"

/* A list of names that ends in NULL. */
#define FLOW_KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* How a field is read. */
enum
{
    FLOW_OPTIONAL = 0,
    FLOW_REQUIRED = 1 << 0,
    FLOW_SEES_SECRETS = 1 << 1,
    FLOW_SEES_VALUE = 1 << 2,
    FLOW_ON_ARRIVAL = 1 << 3, /* sees `request`, and nothing that belongs to a path */
};

typedef struct FlowBuilder
{
    FlowCompiler compiler;
    FlowHost *host;
    const FlowNodeType *const *types;
    FlowGraph *graph;
    FlowValue *findings;
    bool failed;
    bool start_is_guessed; /* so it holds only if every node can be reached from it */

    /* Where it is reading. */
    FlowNode *node;          /* may be NULL */
    const FlowValue *fields; /* the object that keys are looked up in */
    char prefix[512];        /* how findings name that object, such as "cases[2]." */
    unsigned flags;          /* of the field being compiled */
} FlowBuilder;

FlowBuilder flow_builder_new(FlowHost *host, const FlowNodeType *const *types, FlowValue *findings);

/* Read from `fields` from now on. */
void flow_build_enter(FlowBuilder *builder, const FlowValue *fields, const char *prefix_format, ...)
    __attribute__((format(printf, 3, 4)));

/* Note a finding on the field `key`, or with NULL on the whole. `hint` may be NULL. */
void flow_build_error(FlowBuilder *builder, const char *key, const char *hint, const char *format,
                      ...) __attribute__((format(printf, 4, 5)));
void flow_build_warning(FlowBuilder *builder, const char *hint, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Note that `typed` is no known `noun`, and which of `names` (and `more`, or NULL) is nearest. */
void flow_build_unknown(FlowBuilder *builder, const char *key, const char *noun, const char *typed,
                        const char *const *names, const char *const *more);

/* Note that no node has this id. */
void flow_build_unknown_node(FlowBuilder *builder, const char *key, const char *id);

/* Refuse each key that is not among `keys`, `more` (or NULL) and the free ones. */
void flow_build_check_keys(FlowBuilder *builder, const char *const *keys, const char *const *more);

/* Zeroed memory that lives as long as the graph. */
void *flow_build_alloc(FlowBuilder *builder, size_t size);

/* Editors save an empty field as null, so to all of these a null is a field that is not there. */
bool flow_field_is_set(const FlowBuilder *builder, const char *key);
const FlowValue *flow_field(FlowBuilder *builder, const char *key, FlowKind kind, unsigned flags);
const char *flow_field_text(FlowBuilder *builder, const char *key, unsigned flags);
const char *flow_field_name(FlowBuilder *builder, const char *key, unsigned flags);
bool flow_field_bool(FlowBuilder *builder, const char *key, bool initial);
int64_t flow_field_integer(FlowBuilder *builder, const char *key, int64_t lowest, int64_t highest,
                           int64_t initial);
FlowDuration flow_field_duration(FlowBuilder *builder, const char *key, FlowDuration initial);
int flow_field_choice(FlowBuilder *builder, const char *key, const char *const *choices,
                      int initial);
const FlowExpr *flow_field_expr(FlowBuilder *builder, const char *key, unsigned flags);
const FlowTemplate *flow_field_template(FlowBuilder *builder, const char *key, unsigned flags);
const FlowTemplate *flow_field_url(FlowBuilder *builder, const char *key, unsigned flags);
FlowPieces flow_field_pieces(FlowBuilder *builder, const char *key, unsigned flags);
const FlowSchema *flow_field_schema(FlowBuilder *builder, const char *key);
FlowSpan flow_field_span(FlowBuilder *builder, const char *key);

/* A template whose value `check` must accept; a constant one is tried now. */
typedef bool (*FlowCheck)(const FlowValue *value, FlowError *error);
const FlowTemplate *flow_field_checked(FlowBuilder *builder, const char *key, unsigned flags,
                                       FlowCheck check);

/* The passes that have files of their own. */
void flow_build_nodes(FlowBuilder *builder, const FlowValue *nodes);
void flow_build_node_data(FlowBuilder *builder, const FlowValue *nodes);
void flow_build_edges(FlowBuilder *builder, const FlowValue *edges);
void flow_build_sequence(FlowBuilder *builder);
void flow_build_add_edge(FlowBuilder *builder, FlowEdgeKind kind, FlowEdge edge);
void flow_build_start(FlowBuilder *builder, const FlowValue *document);
void flow_build_regions(FlowBuilder *builder);

/* policies.c: a node's `retry` and `limit`, and the flow's `timeout` and `concurrency`. */
void flow_build_policies(FlowBuilder *builder, FlowNode *node);
void flow_build_keeper(FlowBuilder *builder, const FlowValue *document);

/* Note that the node being read can wait. */
void flow_build_note_waiting(FlowBuilder *builder);

#endif
