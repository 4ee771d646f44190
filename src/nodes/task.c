/*
 * task: offer work in a queue, and stay until an outside worker reports. api/tasks.c hands it out.
 */
#include "nodes/builtin.h"

typedef struct Task
{
    const FlowTemplate *queue;
    const FlowTemplate *input;
} Task;

static void compile(FlowBuilder *builder, FlowNode *node)
{
    Task *config = flow_build_alloc(builder, sizeof(Task));

    config->queue = flow_field_checked(builder, "queue", FLOW_REQUIRED, flow_check_name);
    config->input = flow_field_template(builder, "input", FLOW_OPTIONAL);
    node->valid = flow_field_expr(builder, "valid", FLOW_SEES_VALUE);
    node->config = config;
}

static bool run(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    const Task *config = path->visit.node->config;
    FlowValue **rendered = &path->visit.input;

    if (!flow_render_member(&path->scope.base, rendered, "queue", config->queue, flow_check_name,
                            error) ||
        !flow_render_member(&path->scope.base, rendered, "input", config->input, NULL, error))
        return false;
    flow_outcome_wait(outcome, FLOW_NEVER, NULL);
    outcome->wait.queue =
        flow_arena_strdup(&path->run->arena, flow_member_text(*rendered, "queue"));
    return true;
}

const FlowNodeType flow_node_task = {
    .name = "task",
    .keys = FLOW_KEYS("queue", "input", "valid"),
    .can_wait = true,
    .takes_results = true,
    .compile = compile,
    .run = run,
};
