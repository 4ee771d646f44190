/*
 * delay: stay for a duration, or until a time. A worker always ends it, even when no time is left.
 */
#include "nodes/builtin.h"

typedef struct Delay
{
    FlowSpan duration;
    const FlowTemplate *until;
} Delay;

static bool check_time(const FlowValue *value, FlowError *error)
{
    FlowTime time;

    return flow_to_time(value, &time, error);
}

static void compile(FlowBuilder *builder, FlowNode *node)
{
    Delay *config = flow_build_alloc(builder, sizeof(Delay));

    if (flow_field_is_set(builder, "for") == flow_field_is_set(builder, "until"))
        flow_build_error(builder, NULL, NULL, "exactly one of \"for\" and \"until\" is required");
    config->duration = flow_field_span(builder, "for");
    config->until = flow_field_checked(builder, "until", FLOW_OPTIONAL, check_time);
    node->config = config;
}

static bool run(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    const Delay *config = path->visit.node->config;
    FlowValue **input = &path->visit.input;
    FlowDuration duration;
    FlowTime until;

    if (config->until != NULL)
        return flow_render_member(&path->scope.base, input, "until", config->until, check_time,
                                  error) &&
               flow_to_time(flow_object_get(*input, "until"), &until, error) &&
               flow_outcome_wait(outcome, until, NULL);
    if (!flow_scope_span(&path->scope, &config->duration, &duration, error))
        return flow_context(error, "for");
    return flow_outcome_wait(outcome, path->run->now + duration, NULL);
}

const FlowNodeType flow_node_delay = {
    .name = "delay",
    .keys = FLOW_KEYS("for", "until"),
    .can_wait = true,
    .compile = compile,
    .run = run,
};
