/*
 * webhook: stay until its callback URL is called. api/request.c takes the calls.
 */
#include "engine/callback.h"
#include "nodes/builtin.h"

static void compile(FlowBuilder *builder, FlowNode *node)
{
    node->config = flow_field_expr(builder, "auth", FLOW_ON_ARRIVAL | FLOW_SEES_SECRETS);
    builder->graph->uses_network = true;
    node->schema = flow_field_schema(builder, "schema");
    node->valid = flow_field_expr(builder, "valid", FLOW_SEES_VALUE);
}

const FlowExpr *flow_webhook_auth(const FlowNode *node)
{
    return node->config;
}

static bool run(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    return flow_outcome_wait(outcome, FLOW_NEVER, flow_callback_topic(path));
}

const FlowNodeType flow_node_webhook = {
    .name = "webhook",
    .keys = FLOW_KEYS("auth", "schema", "valid"),
    .can_wait = true,
    .takes_results = true,
    .takes_callbacks = true,
    .compile = compile,
    .run = run,
};
