#include "engine/keeper.h"

#define KEEPER_TOPIC "keeper"

static bool begin_reruns(FlowRun *run, FlowError *error)
{
    while (!flow_stack_is_empty(&run->ledger.reruns))
        if (!flow_path_revive_next(run, FLOW_PATH_RERUN, NULL, &run->ledger.reruns, error))
            return false;
    return true;
}

/* Put on the stack what the instance begins with, or after flow_retry() goes on with. */
static bool begin(FlowRun *run, FlowError *error)
{
    int64_t wreck = run->ledger.wreck;
    FlowPath *path;

    run->ledger.wreck = 0;
    if (wreck != 0)
        return flow_path_revive(run, FLOW_PATH_MAIN, NULL, wreck, error);
    if (run->ledger.is_rerunning)
        return begin_reruns(run, error);
    path = flow_path_new(run, FLOW_PATH_MAIN, NULL);
    flow_path_arrive(path, run->graph->start);
    flow_path_make_ready(path);
    return true;
}

static bool run_keeper(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    path->run->instance.status = FLOW_WAITING;
    return begin(path->run, error) && flow_outcome_wait(outcome, FLOW_NEVER, KEEPER_TOPIC);
}

const FlowNodeType flow_keeper_type = {.name = "keeper", .run = run_keeper};

bool flow_run_launch(FlowRun *run, FlowTime at, FlowError *error)
{
    FlowPath *path;

    if (run->graph->keeper != NULL)
    {
        path = flow_path_new(run, FLOW_PATH_KEEPER, NULL);
        flow_path_arrive(path, run->graph->keeper);
        flow_path_make_ready(path);
    }
    else if (!begin(run, error))
        return false;
    while (at != 0 && (path = TAILQ_FIRST(&run->ready)) != NULL)
    {
        flow_path_make_unready(path);
        flow_path_hand_over(path, at);
    }
    return true;
}

bool flow_keeper_load(FlowRun *run, FlowError *error)
{
    FlowJobRow job;
    FlowPath *path;

    if (run->graph->keeper == NULL || run->keeper != NULL || run->instance.open_jobs == 0)
        return true;
    return flow_store_last_job(run->host, &run->arena, run->instance.id, KEEPER_TOPIC, &job,
                               error) &&
           (job.id == 0 || flow_path_load(run, &job, &path, error));
}

void flow_keeper_stand_by(FlowRun *run)
{
    if (run->keeper == NULL)
        return;
    flow_path_make_unready(run->keeper);
    run->keeper->visit.deadline = FLOW_NEVER;
    flow_path_suspend(run->keeper, FLOW_LANE_CLOCK, FLOW_NEVER);
}

bool flow_keeper_dismiss(FlowRun *run, FlowError *error)
{
    bool ok;

    if (run->keeper == NULL)
        return true;
    ok = flow_path_settle_job(run->keeper, &(FlowOutcome){0}, error);
    flow_path_free(run->keeper);
    return ok;
}

const char *flow_run_refuses_retry(const FlowRun *run)
{
    if (!flow_status_is_final(run->instance.status))
        return "it has not ended";
    if (run->ledger.has_undone)
        return "its work has been undone";
    if (run->ledger.wreck != 0 ||
        (run->ledger.has_completed && !flow_stack_is_empty(&run->ledger.reruns)))
        return NULL;
    return run->instance.status == FLOW_RESOLVED ? "nothing in it failed"
                                                 : "no node's failure is what ended it";
}

bool flow_run_retry(FlowRun *run, FlowError *error)
{
    flow_value_replace(&run->error, NULL);
    run->instance.status = run->graph->keeper != NULL ? FLOW_QUEUED : FLOW_WAITING;
    run->instance.finished_at = FLOW_NEVER;
    run->ledger.is_rerunning = run->ledger.wreck == 0;
    run->is_changed = true;
    return run->host->hold_flow(run->host, run->version->flow, false, error) &&
           flow_run_launch(run, 0, error);
}
