/*
 * wait: stay until flow_resume() or flow_fail() settles the job.
 */
#include "nodes/builtin.h"

static void compile(FlowBuilder *builder, FlowNode *node)
{
    node->valid = flow_field_expr(builder, "valid", FLOW_SEES_VALUE);
}

static bool run(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    return flow_outcome_wait(outcome, FLOW_NEVER, NULL);
}

const FlowNodeType flow_node_wait = {
    .name = "wait",
    .keys = FLOW_KEYS("valid"),
    .can_wait = true,
    .takes_results = true,
    .compile = compile,
    .run = run,
};
