/*
 * The end of a visit: record it, let its result take effect, and find where the path goes.
 */
#include "engine/callback.h"
#include "engine/fan.h"
#include "engine/history.h"
#include "engine/route.h"
#include "value/number.h"

bool flow_path_record_step(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    const FlowVisit *visit = &path->visit;

    flow_outcome_complete(outcome, visit->node);

    /* A result that is too large to keep turns the outcome into an error. */
    if (!flow_history_add(path->run, visit, outcome, error))
    {
        if (flow_error_is_fault(error))
            return false;
        flow_error_set_context(error, "the node's result");
        flow_outcome_fail(outcome, FLOW_ERRORED, error);
        flow_outcome_complete(outcome, visit->node);
        path->visit.is_in_doubt |= visit->was_sent;
        if (!flow_history_add(path->run, visit, outcome, error))
            return false;
    }
    if (visit->node->type->takes_callbacks)
        flow_callback_retire(path);
    return flow_path_settle_job(path, outcome, error);
}

/* What a branch that may lose has left undone must stay so. */
static bool may_lose(const FlowPath *path)
{
    while ((path = path->parent) != NULL)
        if (path->visit.node->has_losers)
            return true;
    return false;
}

/* flow_retry() can go over a loop's failed rounds, although the loop itself resolved. */
static bool note_rerun(FlowPath *path, FlowError *error)
{
    const FlowVisit *visit = &path->visit;
    int64_t wreck;

    if (!visit->node->type->has_rounds || visit->fan->failed == 0 ||
        path->run->instance.status == FLOW_UNDOING || may_lose(path))
        return true;
    if (!flow_path_wreck(path, true, &wreck, error))
        return false;
    flow_stack_push(&path->run->ledger.reruns, flow_int_new(wreck));
    return true;
}

static bool take_effect(FlowPath *path, const FlowOutcome *outcome, FlowError *error)
{
    const FlowNode *node = path->visit.node;
    bool resolved = outcome->status == FLOW_RESOLVED;

    if (node->is_read)
        flow_results_set(&path->results, node->name, outcome->result);
    if ((resolved || path->visit.is_in_doubt) && !flow_path_note_undo(path, error))
        return false;
    if (!resolved)
        return true;
    if (outcome->sets_output)
        flow_run_set_output(path->run, outcome->result);
    return note_rerun(path, error) &&
           (!outcome->sets_vars || flow_scope_set_vars(path->run, outcome->result, error));
}

static bool find_last(FlowPath *path, FlowValue **last, FlowError *error)
{
    *last = path->last;
    return path->has_last ||
           flow_results_find(path, FLOW_NAME_LAST, last, error) != FLOW_LOOKUP_FAILED;
}

static void set_last(FlowPath *path, const FlowValue *result)
{
    flow_value_replace(&path->last, flow_value_retain(result));
    path->has_last = true;
}

static bool end_branch(FlowPath *path, FlowBranchEnd end, FlowError *error)
{
    FlowPath *opener = path->parent;
    FlowFan *fan = opener->visit.fan;
    bool ok;

    fan->running--;
    ++*(end.status == FLOW_RESOLVED ? &fan->done : &fan->failed);
    ok = opener->visit.node->type->branch_ended(opener, path, end, error);
    flow_path_free(path);
    flow_path_make_ready(opener);
    return ok;
}

/* Only a loop that ends the main line has made the output that its rerun changes. */
static bool makes_output(const FlowPath *path)
{
    const FlowNode *node = path->visit.node;

    if (path->kind == FLOW_PATH_MAIN)
        return !path->run->instance.has_output;
    return path->kind == FLOW_PATH_RERUN && !path->run->graph->has_output_node &&
           node->region->opener == NULL && !flow_node_has_way_out(node);
}

/* The path can go no further, and nothing is wrong. */
static bool end_resolved(FlowPath *path, FlowError *error)
{
    FlowPathKind kind = path->kind;
    FlowRun *run = path->run;
    FlowValue *last;

    if (!find_last(path, &last, error))
        return false;
    set_last(path, last);
    flow_results_forget(&path->results, FLOW_NAME_LAST);
    if (kind == FLOW_PATH_BRANCH)
        return end_branch(path, (FlowBranchEnd){.branch = path->branch, .result = last}, error);
    if (makes_output(path))
        flow_run_set_output(run, last);
    flow_path_free(path);
    return kind != FLOW_PATH_MAIN || flow_run_end(run, NULL, error);
}

/* Nothing on the path handles its failure, so that goes to whoever opened it. */
static bool end_failed(FlowPath *path, const FlowOutcome *outcome, FlowError *error)
{
    FlowBranchEnd end = {path->branch, outcome->status, outcome->result, NULL, 0};
    FlowPathKind kind = path->kind;
    FlowRun *run = path->run;

    if (kind != FLOW_PATH_UNDO && !flow_path_wreck(path, false, &end.wreck, error))
        return false;
    if (kind == FLOW_PATH_BRANCH)
        return end_branch(path, end, error);
    flow_path_free(path);
    if (kind == FLOW_PATH_UNDO)
    {
        flow_run_note_failed_undo(run, outcome->result);
        return true;
    }
    if (kind == FLOW_PATH_RERUN)
        flow_stack_push(&run->ledger.reruns, flow_int_new(end.wreck));
    else
        run->ledger.wreck = end.wreck;
    return flow_run_end(run, flow_value_retain(outcome->result), error);
}

/* From within an undo, this ends only that undo. */
static bool end_instance(FlowPath *path, const FlowOutcome *outcome, FlowError *error)
{
    FlowRun *run = path->run;
    FlowPath *root = path;
    FlowValue *last;

    /* Its step is recorded already, and must not also be canceled. */
    path->visit.phase = FLOW_PHASE_RESOLVED;
    while (root->parent != NULL)
        root = root->parent;
    if (root->kind == FLOW_PATH_UNDO)
    {
        if (outcome->status != FLOW_RESOLVED)
            flow_run_note_failed_undo(run, outcome->result);
        return flow_path_cancel(root, error);
    }
    if (outcome->status != FLOW_RESOLVED)
        return flow_run_end(run, flow_value_retain(outcome->result), error);
    if (!find_last(root, &last, error))
        return false;
    if (root->kind == FLOW_PATH_MAIN && !run->instance.has_output)
        flow_run_set_output(run, last);
    return flow_run_end(run, NULL, error);
}

static bool follow(FlowPath *path, const FlowNode *next, FlowError *error)
{
    if (next == NULL || next->region != path->visit.node->region)
        return end_resolved(path, error);
    flow_path_arrive(path, next);
    flow_path_make_ready(path);
    return true;
}

/* The node itself did not fail, so its `error` edges do not apply. `cause` may be NULL. */
static bool end_astray(FlowPath *path, const FlowValue *cause, FlowError *error)
{
    FlowOutcome outcome = {0};
    bool ok;

    if (flow_error_is_fault(error))
        return false;
    flow_outcome_fail(&outcome, FLOW_ERRORED, error);
    flow_outcome_set_cause(&outcome, cause);
    flow_outcome_complete(&outcome, path->visit.node);
    ok = end_failed(path, &outcome, error);
    flow_value_release(outcome.result);
    return ok;
}

bool flow_path_move_on(FlowPath *path, FlowError *error)
{
    const FlowNode *next = NULL;

    if (path->kind != FLOW_PATH_RERUN && !flow_route(path, path->visit.handle, &next, error))
        return end_astray(path, NULL, error);
    return follow(path, next, error);
}

static bool handle_failure(FlowPath *path, const FlowOutcome *outcome, FlowError *error)
{
    const FlowNode *next = NULL;

    if (!outcome->is_final && path->kind != FLOW_PATH_RERUN &&
        !flow_route_failure(path, outcome->status, &next, error))
        return end_astray(path, outcome->result, error);
    if (next == NULL)
        return end_failed(path, outcome, error);
    set_last(path, outcome->result);
    return follow(path, next, error);
}

static bool go_on(FlowPath *path, const FlowOutcome *outcome, FlowError *error)
{
    if (path->kind == FLOW_PATH_DRAINING)
    {
        flow_path_free(path);
        return true;
    }
    if (outcome->ends_instance)
        return end_instance(path, outcome, error);
    if (outcome->status != FLOW_RESOLVED)
        return handle_failure(path, outcome, error);
    set_last(path, outcome->result);
    path->visit.phase = FLOW_PHASE_RESOLVED;
    path->visit.handle = outcome->handle;

    /* What the node has ordered its own instance to do comes before the next edge. */
    if (!path->run->has_orders)
        return flow_path_move_on(path, error);
    flow_path_make_ready(path);
    return true;
}

static bool conclude(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    FlowVisit *visit = &path->visit;
    bool failed = outcome->status != FLOW_RESOLVED;
    bool retried = false;

    flow_path_make_unready(path);
    flow_outcome_complete(outcome, path->kind != FLOW_PATH_KEEPER ? visit->node : NULL);
    if (path->kind == FLOW_PATH_KEEPER)
        return flow_run_end(path->run, flow_value_retain(outcome->result), error);
    visit->is_in_doubt |= outcome->is_in_doubt;
    if ((visit->fan != NULL && !flow_path_cancel_branches(path, failed, error)) ||
        (failed && !flow_path_retry(path, outcome, &retried, error)))
        return false;
    return retried || (flow_path_record_step(path, outcome, error) &&
                       take_effect(path, outcome, error) && go_on(path, outcome, error));
}

bool flow_path_conclude(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    bool ok = conclude(path, outcome, error);

    flow_value_replace(&outcome->result, NULL);
    return ok;
}
