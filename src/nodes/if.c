/*
 * if: leave on the handle "true" or "false".
 */
#include "nodes/builtin.h"

static const char *const handles[] = {"false", "true", NULL};

static void compile(FlowBuilder *builder, FlowNode *node)
{
    node->config = flow_field_expr(builder, "condition", FLOW_REQUIRED);
    node->handles = handles;
}

static bool run(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    bool holds;

    if (!flow_expr_test(path->visit.node->config, &path->scope.base, &holds, error))
        return flow_context(error, "condition");
    outcome->result = flow_bool_new(holds);
    outcome->handle = handles[holds];
    return true;
}

const FlowNodeType flow_node_if = {
    .name = "if",
    .keys = FLOW_KEYS("condition"),
    .always_chooses = true,
    .compile = compile,
    .run = run,
};
