/*
 * calculate: the value of an expression.
 */
#include "nodes/builtin.h"

static void compile(FlowBuilder *builder, FlowNode *node)
{
    node->config = flow_field_expr(builder, "expression", FLOW_REQUIRED);
}

static bool run(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    return flow_expr_eval(path->visit.node->config, &path->scope.base, &outcome->result, error) ||
           flow_context(error, "expression");
}

const FlowNodeType flow_node_calculate = {
    .name = "calculate",
    .keys = FLOW_KEYS("expression"),
    .compile = compile,
    .run = run,
};
