/*
 * Compiling a document: its own keys, and the order of the passes.
 */
#include <string.h>

#include "engine/convert.h"
#include "engine/graph/builder.h"

static const char *const document_keys[] = {"nodes",   "edges",   "start",       "sync",
                                            "history", "timeout", "concurrency", NULL};
static const char *const editor_keys[] = {"viewport", "$schema", NULL};

static const FlowValue *read_list(FlowBuilder *builder, const char *key, unsigned flags,
                                  size_t longest)
{
    const FlowValue *list = flow_field(builder, key, FLOW_LIST, flags);

    if (flow_list_length(list) <= longest)
        return list;
    flow_build_error(builder, key, "Split the flow.", "has %zu items, and the limit is %zu",
                     flow_list_length(list), longest);
    return NULL;
}

static void compile_document(FlowBuilder *builder, const FlowValue *document)
{
    FlowGraph *graph = builder->graph;
    const FlowValue *nodes;
    const FlowValue *edges;

    flow_build_enter(builder, document, "%s", "");
    flow_build_check_keys(builder, document_keys, editor_keys);
    graph->sync = flow_field_bool(builder, "sync", false);
    graph->keeps_errors_only =
        flow_field_choice(builder, "history", FLOW_KEYS("full", "errors"), 0) == 1;
    edges = read_list(builder, "edges", FLOW_OPTIONAL, FLOW_MAX_EDGES);
    nodes = read_list(builder, "nodes", FLOW_REQUIRED, FLOW_MAX_NODES);
    if (nodes != NULL && flow_list_length(nodes) == 0)
        flow_build_error(builder, "nodes", NULL, "must not be empty");
    if (flow_list_length(nodes) == 0)
        return;

    flow_build_nodes(builder, nodes);
    flow_build_node_data(builder, nodes);
    if (flow_object_get(document, "edges") != NULL)
        flow_build_edges(builder, edges);
    else
        flow_build_sequence(builder);
    flow_build_start(builder, document);
    if (!builder->failed)
        flow_build_regions(builder);
    flow_build_keeper(builder, document);
}

FlowGraph *flow_graph_compile(FlowHost *host, const FlowNodeType *const *types,
                              const FlowValue *document, FlowValue *findings)
{
    FlowBuilder builder = flow_builder_new(host, types, findings);

    flow_value_keep(&builder.graph->arena, flow_value_retain(document));
    if (flow_value_kind(document) == FLOW_OBJECT)
        compile_document(&builder, document);
    else
        flow_build_error(&builder, NULL,
                         "The smallest is {\"nodes\": [{\"id\": ..., \"type\": ...}]}.",
                         "the document must be an object, not %s", flow_value_describe(document));
    if (!builder.failed)
        return builder.graph;
    flow_graph_free(builder.graph);
    return NULL;
}

FlowGraph *flow_graph_require(FlowHost *host, const FlowNodeType *const *types,
                              const FlowValue *document, FlowError *error)
{
    FlowValue *findings = flow_list_new();
    FlowGraph *graph = flow_graph_compile(host, types, document, findings);

    for (size_t i = 0; graph == NULL && i < flow_list_length(findings); i++)
    {
        const FlowValue *finding = flow_list_get(findings, i);

        if (strcmp(flow_member_text(finding, "level"), "error") != 0)
            continue;
        flow_error_set(error, FLOW_ERROR_INVALID_DOCUMENT, "%s",
                       flow_member_text(finding, "message"));
        if (flow_member_text(finding, "hint") != NULL)
            flow_error_set_hint(error, "%s", flow_member_text(finding, "hint"));
        if (flow_member_text(finding, "node") != NULL)
            flow_error_set_context(error, "node \"%s\"", flow_member_text(finding, "node"));
        break;
    }
    flow_value_release(findings);
    return graph;
}
