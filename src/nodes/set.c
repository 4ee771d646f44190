/*
 * set: change variables. All the new values are worked out before any is set, so their order,
 * which jsonb does not keep, does not matter.
 */
#include "nodes/builtin.h"

static void compile(FlowBuilder *builder, FlowNode *node)
{
    if (flow_field(builder, "vars", FLOW_OBJECT, FLOW_REQUIRED) != NULL)
        node->config = flow_field_template(builder, "vars", FLOW_REQUIRED);
}

static bool run(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    outcome->sets_vars = true;
    return flow_render_field(&path->scope.base, "vars", path->visit.node->config, &outcome->result,
                             error);
}

const FlowNodeType flow_node_set = {
    .name = "set",
    .keys = FLOW_KEYS("vars"),
    .compile = compile,
    .run = run,
};
