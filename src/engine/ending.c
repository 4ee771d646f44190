/*
 * The end of an instance. No job outlives it.
 */
#include "engine/path.h"

static bool cancel_path(FlowPath *path, FlowError *error)
{
    FlowOutcome outcome = {0};

    /* It had only just arrived, and nobody has seen it there. */
    if (path->visit.job_id == 0 && !path->is_unsaved)
    {
        flow_path_free(path);
        return true;
    }
    flow_error_set(error, FLOW_ERROR_CANCELED, "canceled while it waited");
    flow_outcome_fail(&outcome, FLOW_CANCELED, error);
    return flow_path_abandon(path, &outcome, error);
}

static bool cancel_all_paths(FlowRun *run, FlowError *error)
{
    FlowJobRows jobs = {0};
    FlowPath *path;

    while ((path = TAILQ_FIRST(&run->paths)) != NULL)
        if (!cancel_path(path, error))
            return false;
    if (run->instance.open_jobs > 0 &&
        !flow_store_get_open_jobs(run->host, &run->arena, run->instance.id, &jobs, error))
        return false;
    for (size_t i = 0; i < jobs.count; i++)
        if (!flow_path_load(run, &jobs.items[i], &path, error) || !cancel_path(path, error))
            return false;
    return true;
}

bool flow_run_end(FlowRun *run, FlowStatus status, FlowValue *failure, FlowError *error)
{
    flow_value_replace(&run->error, failure);
    run->instance.status = status;
    run->instance.finished_at = run->now;
    run->is_changed = true;
    return cancel_all_paths(run, error);
}

bool flow_run_cancel(FlowRun *run, FlowError *error)
{
    FlowOutcome outcome = {0};
    FlowValue *failure;

    flow_error_set(error, FLOW_ERROR_CANCELED, "the instance was canceled");
    failure = flow_failure_complete(flow_outcome_fail(&outcome, FLOW_CANCELED, error),
                                    FLOW_CANCELED, NULL);
    flow_value_release(outcome.result);
    return flow_run_end(run, FLOW_CANCELED, failure, error);
}
