/*
 * The end of a visit: record it, let its result take effect, and find where the path goes.
 */
#include "engine/callback.h"
#include "engine/history.h"
#include "engine/path.h"
#include "engine/route.h"

FlowValue *flow_failure_complete(const FlowValue *failure, FlowStatus status, const FlowNode *node)
{
    FlowValue *complete = flow_object_new_copy(failure);

    flow_object_set(complete, "status", flow_string_new(flow_status_names[status]));
    if (!flow_object_find(complete, "node", NULL))
        flow_object_set(complete, "node", flow_string_new(node != NULL ? node->id : NULL));
    return complete;
}

static void complete_outcome(FlowOutcome *outcome, const FlowNode *node)
{
    if (outcome->status != FLOW_RESOLVED)
        flow_value_replace(&outcome->result,
                           flow_failure_complete(outcome->result, outcome->status, node));
}

/* A result that is too large to keep turns the outcome into an error. */
static bool record(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    const FlowVisit *visit = &path->visit;

    complete_outcome(outcome, visit->node);
    if (!flow_history_add(path->run, visit, outcome, error))
    {
        if (flow_error_is_fault(error))
            return false;
        flow_error_set_context(error, "the node's result");
        flow_outcome_fail(outcome, FLOW_ERRORED, error);
        complete_outcome(outcome, visit->node);
        if (!flow_history_add(path->run, visit, outcome, error))
            return false;
    }
    if (visit->node->type->takes_callbacks)
        flow_callback_retire(path);
    return flow_path_settle_job(path, outcome->status, error);
}

static bool take_effect(FlowPath *path, const FlowOutcome *outcome, FlowError *error)
{
    const FlowNode *node = path->visit.node;

    if (node->is_read)
    {
        if (path->results == NULL)
            path->results = flow_object_new();
        flow_object_set(path->results, node->name, flow_value_retain(outcome->result));
    }
    if (!outcome->ends_instance)
        flow_value_replace(&path->last, flow_value_retain(outcome->result));
    if (outcome->sets_output)
        flow_run_set_output(path->run, outcome->result);
    return !outcome->sets_vars || flow_scope_set_vars(path->run, outcome->result, error);
}

/* The path can go no further. */
static bool end_path(FlowPath *path, const FlowOutcome *outcome, FlowError *error)
{
    FlowRun *run = path->run;
    bool resolved = outcome->status == FLOW_RESOLVED;

    if (resolved && !run->instance.has_output)
        flow_run_set_output(run, path->last);
    flow_path_free(path);
    return flow_run_end(run, outcome->status, resolved ? NULL : flow_value_retain(outcome->result),
                        error);
}

/* The node itself did not fail, so its `error` edges do not apply. */
static bool end_astray(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    FlowValue *cause = outcome->status != FLOW_RESOLVED ? flow_value_retain(outcome->result) : NULL;
    FlowValue *failure = flow_outcome_fail(outcome, FLOW_ERRORED, error);

    if (cause != NULL)
        flow_object_set(failure, "cause", cause);
    complete_outcome(outcome, path->visit.node);
    return end_path(path, outcome, error);
}

static bool move_on(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    const FlowNode *next = NULL;

    if (!outcome->ends_instance && !(outcome->status == FLOW_RESOLVED
                                         ? flow_route(path, outcome->handle, &next, error)
                                         : flow_route_failure(path, outcome->status, &next, error)))
        return !flow_error_is_fault(error) && end_astray(path, outcome, error);
    if (next == NULL)
        return end_path(path, outcome, error);
    flow_path_arrive(path, next);
    flow_path_make_ready(path);
    return true;
}

bool flow_path_conclude(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    bool ok = record(path, outcome, error) && take_effect(path, outcome, error) &&
              move_on(path, outcome, error);

    flow_value_replace(&outcome->result, NULL);
    return ok;
}

bool flow_path_abandon(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    bool ok = record(path, outcome, error);

    flow_value_replace(&outcome->result, NULL);
    flow_path_free(path);
    return ok;
}
