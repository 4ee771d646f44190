/*
 * output: set the instance's output, and go on. The status and the headers of an HTTP answer are
 * recorded as the step's input.
 */
#include "nodes/builtin.h"

typedef struct Output
{
    const FlowTemplate *value;
    const FlowTemplate *http_status;
    const FlowTemplate *headers;
} Output;

static bool check_status(const FlowValue *value, FlowError *error)
{
    int64_t status;

    return flow_to_integer(value, 200, 599, &status, error);
}

static void compile(FlowBuilder *builder, FlowNode *node)
{
    Output *config = flow_build_alloc(builder, sizeof(Output));

    config->value = flow_field_template(builder, "value", FLOW_OPTIONAL);
    config->http_status = flow_field_checked(builder, "http_status", FLOW_OPTIONAL, check_status);
    config->headers = flow_field_checked(builder, "headers", FLOW_OPTIONAL, flow_check_object);
    builder->graph->has_output_node = true;
    node->config = config;
}

static bool run(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    const Output *config = path->visit.node->config;
    FlowScope *scope = &path->scope.base;
    FlowValue **answer = &path->visit.input;

    outcome->sets_output = true;
    return flow_render_member(scope, answer, "http_status", config->http_status, check_status,
                              error) &&
           flow_render_member(scope, answer, "headers", config->headers, flow_check_object,
                              error) &&
           flow_render_field(scope, "value", config->value, &outcome->result, error);
}

const FlowNodeType flow_node_output = {
    .name = "output",
    .keys = FLOW_KEYS("value", "http_status", "headers"),
    .compile = compile,
    .run = run,
};
