/*
 * end: end the whole instance, with a status.
 */
#include "nodes/builtin.h"

typedef struct End
{
    FlowStatus status;
    const FlowTemplate *message;
} End;

static void compile(FlowBuilder *builder, FlowNode *node)
{
    const char *finals[FLOW_PENDING + 1] = {NULL};
    End *config = flow_build_alloc(builder, sizeof(End));

    for (int status = 0; status < FLOW_PENDING; status++)
        finals[status] = flow_status_names[status];
    config->status = (FlowStatus)flow_field_choice(builder, "status", finals, FLOW_RESOLVED);
    config->message = flow_field_template(builder, "message", FLOW_OPTIONAL);
    node->config = config;
    builder->graph->can_end_early = true;
}

/* A message may be longer than a FlowError holds. */
static bool fail_with(FlowPath *path, FlowStatus status, FlowOutcome *outcome, FlowError *error)
{
    bool has_message = outcome->result != NULL;
    FlowBuffer text = {0};

    if (has_message &&
        !flow_json_write_as_text(&text, outcome->result, path->scope.base.limits, error))
    {
        flow_buffer_free(&text);
        return flow_context(error, "message");
    }
    flow_error_set(error, FLOW_ERROR_ENDED, "the flow ended as %s", flow_status_names[status]);
    flow_outcome_fail(outcome, status, error);
    if (has_message)
        flow_object_set(outcome->result, "message", flow_string_new(flow_buffer_text(&text)));
    flow_buffer_free(&text);
    return true;
}

static bool run(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    const End *config = path->visit.node->config;

    if (!flow_render_field(&path->scope.base, "message", config->message, &outcome->result,
                           error) ||
        (config->status != FLOW_RESOLVED && !fail_with(path, config->status, outcome, error)))
        return false;
    outcome->ends_instance = true;
    return true;
}

const FlowNodeType flow_node_end = {
    .name = "end",
    .keys = FLOW_KEYS("status", "message"),
    .compile = compile,
    .run = run,
};
