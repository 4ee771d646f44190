/*
 * input: check the instance's input against a schema.
 */
#include "nodes/builtin.h"

static void compile(FlowBuilder *builder, FlowNode *node)
{
    node->schema = flow_field_schema(builder, "schema");
}

static bool run(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    FlowScope *scope = &path->scope.base;
    FlowValue *problems = NULL;
    FlowValue *input;

    if (scope->lookup(scope, (FlowReference){.root = FLOW_ROOT_INPUT}, &input, error) !=
        FLOW_LOOKUP_FOUND)
        return false;
    if (flow_node_check_schema(path->visit.node, input, &problems, error))
        outcome->result = flow_value_retain(input);
    else if (problems != NULL)
        flow_object_set(flow_outcome_fail(outcome, FLOW_FAILED, error), "problems", problems);
    else
        return false;
    return true;
}

const FlowNodeType flow_node_input = {
    .name = "input",
    .keys = FLOW_KEYS("schema"),
    .compile = compile,
    .run = run,
};
