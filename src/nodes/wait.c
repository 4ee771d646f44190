/*
 * wait: stay until flow_resume() or flow_fail() settles the job, or its event is signaled.
 */
#include "engine/inbox.h"
#include "nodes/builtin.h"

static void compile(FlowBuilder *builder, FlowNode *node)
{
    node->config = flow_field_checked(builder, "event", FLOW_OPTIONAL, flow_check_name);
    node->schema = flow_field_schema(builder, "schema");
    node->valid = flow_field_expr(builder, "valid", FLOW_SEES_VALUE);
}

static bool run(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    FlowVisit *visit = &path->visit;
    const char *event;

    if (!flow_render_member(&path->scope.base, &visit->input, "event", visit->node->config,
                            flow_check_name, error))
        return false;
    event = flow_member_text(visit->input, "event");
    return flow_outcome_wait(outcome, FLOW_NEVER,
                             event != NULL ? flow_event_topic(path->run, event) : NULL);
}

const FlowNodeType flow_node_wait = {
    .name = "wait",
    .keys = FLOW_KEYS("event", "schema", "valid"),
    .can_wait = true,
    .takes_results = true,
    .compile = compile,
    .run = run,
};
