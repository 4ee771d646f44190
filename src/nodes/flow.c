/*
 * flow: start another flow, and unless told not to, wait for its end.
 *
 * The visit's state is the child's id. When the node is tried again, a child that failed or was
 * called off goes on from where it did, so that what it has done is not done twice.
 */
#include "engine/keeper.h"
#include "engine/orders.h"
#include "nodes/builtin.h"
#include "value/number.h"

/* Deeper children are begun by a worker, which keeps the stack short and leaves room for SQL. */
#define INLINE_NESTING (FLOW_MAX_NESTING / 2)
#define MAX_DEPTH 10000
#define UNDO_POLL_INTERVAL FLOW_SECOND

typedef struct Subflow
{
    const FlowTemplate *flow;
    const FlowTemplate *input;
    bool waits;
} Subflow;

static void compile(FlowBuilder *builder, FlowNode *node)
{
    Subflow *config = flow_build_alloc(builder, sizeof(Subflow));

    config->flow = flow_field_checked(builder, "flow", FLOW_REQUIRED, flow_check_name);
    config->input = flow_field_template(builder, "input", FLOW_OPTIONAL);
    config->waits = flow_field_bool(builder, "wait", true);
    node->config = config;
}

static FlowPace pace_for_child(const FlowRun *run, bool waits)
{
    FlowPace pace = run->pace;

    if (pace.must_finish && !waits)
        return flow_pace_inline(run->host);
    pace.must_finish |= run->graph->sync && waits;
    return pace;
}

/* Take the child as far as it goes, and close it. Its steps count as the parent's. */
static bool follow(FlowPath *path, FlowRun *child, FlowOutcome *outcome, FlowError *error)
{
    FlowRun *run = path->run;
    int64_t id = child->instance.id;
    bool ok;

    child->reports_directly = true;
    ok = flow_run_advance(child, error);
    flow_value_replace(&path->visit.state, flow_int_new(id));
    if (!run->pace.must_finish)
        run->pace.steps = flow_min(run->pace.steps, child->pace.steps);
    if (child->instance.root_id == 0)
        outcome->result = flow_int_new(id);
    else if (flow_status_is_final(child->instance.status) && child->is_new)
        *outcome = flow_child_outcome(id, child->output, child->error);
    else
    {
        path->visit.child_id = id;
        flow_outcome_wait(outcome, FLOW_NEVER, flow_child_topic(run, id));
        if (flow_status_is_final(child->instance.status))
            flow_run_report_to_parent(child);
    }
    return flow_run_close(child, ok, error);
}

static bool check_can_finish(const FlowRun *child, FlowError *error)
{
    if (!child->pace.must_finish || child->graph->waiting_node == NULL)
        return true;
    flow_error_set(error, FLOW_ERROR_WRONG_STATE, "flow \"%s\" can wait, and its caller cannot",
                   child->version->flow);
    return flow_hint(error, "Give the node \"wait\": false, or let the calling flow wait.");
}

static bool start_child(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    const Subflow *config = path->visit.node->config;
    const FlowValue *rendered = path->visit.input;
    FlowRun *run = path->run;
    FlowPace pace = pace_for_child(run, config->waits);
    FlowStart start = {
        .flow = flow_member_text(rendered, "flow"),
        .input = flow_object_get(rendered, "input"),
        .priority = run->instance.priority,
        .at = flow_run_nesting(run) >= INLINE_NESTING && !pace.must_finish,
        .parent = run,
        .is_awaited = config->waits,
    };
    FlowRun *child;
    int64_t id;

    if (config->waits && run->ledger.depth >= MAX_DEPTH)
        return flow_fail(error, FLOW_ERROR_LIMIT_EXCEEDED, "flows wait for flows more than %d deep",
                         MAX_DEPTH);
    if (config->input == NULL)
        start.input = flow_run_lend(run, flow_object_new());
    if (!flow_definition_find(run->host, &run->arena, run->instance.definition.owner, start.flow, 0,
                              true, &start.definition, error) ||
        !flow_run_create(run->engine, &start, pace, &id, &child, error))
        return false;
    if (!check_can_finish(child, error))
        return flow_run_close(child, false, error);
    return follow(path, child, outcome, error);
}

/* `*resumed` stays false if there is no earlier child, or none that can go on. */
static bool resume_child(FlowPath *path, FlowOutcome *outcome, bool *resumed, FlowError *error)
{
    FlowRun *run = path->run;
    FlowRun *child;
    bool can_retry;
    int64_t id;

    if (!flow_int_get(path->visit.state, &id) || flow_run_find_open(run->engine, id) != NULL)
        return true;
    if (!flow_run_open(run->engine, id, true, pace_for_child(run, true), &child, error))
        return error->code == FLOW_ERROR_UNKNOWN_INSTANCE;

    /* Neither it nor another may begin before its undo is over. */
    if ((*resumed = child->instance.status == FLOW_UNDOING))
    {
        outcome->status = FLOW_PENDING;
        outcome->wait = (FlowWait){.lane = FLOW_LANE_RUN, .until = run->now + UNDO_POLL_INTERVAL};
        return flow_run_close(child, true, error);
    }

    /* An operator may have retried the child itself: then it has resolved, or is on its way. */
    can_retry = child->ledger.wreck != 0 && flow_run_refuses_retry(child) == NULL;
    *resumed = can_retry || child->error == NULL;
    if (!*resumed || (can_retry && !flow_run_retry(child, error)))
        return flow_run_close(child, !*resumed, error);
    return follow(path, child, outcome, error);
}

static bool run(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    const Subflow *config = path->visit.node->config;
    FlowScope *scope = &path->scope.base;
    FlowValue **rendered = &path->visit.input;
    bool resumed = false;

    return flow_render_member(scope, rendered, "flow", config->flow, flow_check_name, error) &&
           flow_render_member(scope, rendered, "input", config->input, NULL, error) &&
           resume_child(path, outcome, &resumed, error) &&
           (resumed || start_child(path, outcome, error));
}

const FlowNodeType flow_node_flow = {
    .name = "flow",
    .keys = FLOW_KEYS("flow", "input", "wait"),
    .compile = compile,
    .run = run,
};
