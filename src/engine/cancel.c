/*
 * Canceling paths.
 *
 * A request in flight and a child flow cannot be called back. Where an undo may depend on what
 * comes of them, the path is cut loose from its branch and left to drain: its visit ends as it
 * will, is noted for undoing, and leads nowhere.
 */
#include "engine/fan.h"
#include "engine/orders.h"

typedef struct Policy
{
    bool drains;
    bool is_ending; /* the whole instance is */
    bool leaves_wrecks;
} Policy;

static bool load_jobs(FlowRun *run, const FlowJobRows *jobs, FlowError *error)
{
    FlowPath *path;

    for (size_t i = 0; i < jobs->count; i++)
        if (!flow_path_load(run, &jobs->items[i], &path, error))
            return false;
    return true;
}

static bool load_children(FlowPath *path, FlowError *error)
{
    FlowRun *run = path->run;
    int64_t in_memory = 0;
    FlowJobRows jobs;
    FlowPath *child;

    TAILQ_FOREACH (child, &path->children, among_siblings)
        in_memory++;
    if (path->visit.fan == NULL || path->visit.fan->running == in_memory)
        return true;
    return flow_store_get_branch_jobs(run->host, &run->arena, path->visit.job_id, &jobs, error) &&
           load_jobs(run, &jobs, error);
}

static bool must_drain(const FlowPath *path, Policy policy)
{
    const FlowVisit *visit = &path->visit;

    if (!policy.drains)
        return false;
    if (visit->child_id != 0 || path->kind == FLOW_PATH_DRAINING)
        return true;
    return visit->is_in_flight &&
           (visit->node->edges[FLOW_EDGE_UNDO].count > 0 ||
            ((policy.leaves_wrecks || policy.is_ending) && path->run->graph->has_undo));
}

static bool cut_loose(FlowPath *path, FlowError *error)
{
    FlowRun *run = path->run;
    FlowValue *record;
    const char *state;

    if (path->kind == FLOW_PATH_DRAINING)
        return true;
    if (path->visit.child_id != 0)
        flow_orders_add_errand(run, path->visit.child_id, flow_order_new(FLOW_ORDER_CALL_OFF));
    path->kind = FLOW_PATH_DRAINING;
    if (!flow_path_record(path, true, &record, error))
        return false;
    flow_results_load(&path->results, flow_value_keep(&run->arena, record));
    if (path->parent != NULL)
        TAILQ_REMOVE(&path->parent->children, path, among_siblings);
    path->parent = NULL;
    return !path->visit.is_stored ||
           (flow_write_record(&run->arena, record, &state, error) &&
            flow_store_detach_job(run->host, path->visit.job_id, state, error));
}

static bool record_cancel(FlowPath *path, FlowError *error)
{
    const FlowVisit *visit = &path->visit;
    FlowOutcome outcome = {0};
    bool ok;

    /* Its step is recorded; or it had only just arrived, and nobody has seen it there. */
    if (visit->phase == FLOW_PHASE_RESOLVED ||
        (visit->phase == FLOW_PHASE_ARRIVED && !visit->is_stored && !path->is_unsaved &&
         visit->attempt == 1))
        return true;
    flow_error_set(error, FLOW_ERROR_CANCELED, "canceled while it waited");
    flow_outcome_fail(&outcome, FLOW_CANCELED, error);
    ok = flow_path_record_step(path, &outcome, error);
    if (ok && visit->is_in_doubt)
    {
        flow_results_set(&path->results, visit->node->name, outcome.result);
        ok = flow_path_note_undo(path, error);
    }
    flow_value_release(outcome.result);
    return ok;
}

/* The path has no children left. */
static bool cancel_leaf(FlowPath *path, Policy policy, FlowError *error)
{
    FlowBranchEnd end = {.branch = path->branch, .status = FLOW_CANCELED};
    bool drains = must_drain(path, policy);
    bool was_in_doubt = path->visit.is_in_doubt;

    path->visit.is_in_doubt |= path->visit.was_sent;
    if (path->parent != NULL)
    {
        path->parent->visit.fan->running--;
        if (policy.leaves_wrecks && !flow_path_wreck(path, false, &end.wreck, error))
            return false;
        if (policy.leaves_wrecks)
            flow_fan_log(path->parent->visit.fan, end);
    }
    else if (path->kind == FLOW_PATH_MAIN && policy.leaves_wrecks &&
             !flow_path_wreck(path, false, &path->run->ledger.wreck, error))
        return false;
    if (drains)
    {
        path->visit.is_in_doubt = was_in_doubt;
        return cut_loose(path, error);
    }
    if (!record_cancel(path, error))
        return false;
    flow_path_free(path);
    return true;
}

/* Children before their parents, without recursion: branches nest to any depth. */
static bool cancel_below(FlowPath *top, Policy policy, FlowError *error)
{
    FlowPath *path = top;

    if (!load_children(top, error))
        return false;
    while (path != top || !TAILQ_EMPTY(&top->children))
    {
        FlowPath *parent = path->parent;

        if (!TAILQ_EMPTY(&path->children))
        {
            path = TAILQ_FIRST(&path->children);
            if (!load_children(path, error))
                return false;
        }
        else if (cancel_leaf(path, policy, error))
            path = parent;
        else
            return false;
    }
    return true;
}

bool flow_path_cancel_branches(FlowPath *path, bool leave_wrecks, FlowError *error)
{
    return cancel_below(path, (Policy){.drains = true, .leaves_wrecks = leave_wrecks}, error);
}

bool flow_path_cancel(FlowPath *path, FlowError *error)
{
    Policy policy = {.drains = true};

    return cancel_below(path, policy, error) && cancel_leaf(path, policy, error);
}

static FlowPath *find_root_to_cancel(const FlowRun *run, Policy policy)
{
    FlowPath *path;

    TAILQ_FOREACH (path, &run->paths, among_all)
        if (path->parent == NULL && path->kind != FLOW_PATH_KEEPER &&
            (path->kind != FLOW_PATH_DRAINING || !policy.drains))
            break;
    return path;
}

bool flow_run_cancel_paths(FlowRun *run, bool drain, FlowError *error)
{
    Policy policy = {.drains = drain, .is_ending = true, .leaves_wrecks = run->is_called_off};
    int64_t in_memory = 0;
    FlowJobRows jobs;
    FlowPath *path;

    TAILQ_FOREACH (path, &run->paths, among_all)
        in_memory += path->visit.is_stored;
    if (run->instance.open_jobs > in_memory &&
        !(flow_store_get_open_jobs(run->host, &run->arena, run->instance.id, &jobs, error) &&
          load_jobs(run, &jobs, error)))
        return false;
    while ((path = find_root_to_cancel(run, policy)) != NULL)
        if (!cancel_below(path, policy, error) || !cancel_leaf(path, policy, error))
            return false;
    return true;
}
