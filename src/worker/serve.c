/*
 * Telling an instance what its items say.
 */
#include "engine/path.h"
#include "nodes/http.h"
#include "worker/private.h"

/* Run no other node in this transaction, as that may be what keeps it from committing. */
static bool give_up(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    path->run->pace.steps = 0;
    outcome->is_final = true;
    return flow_path_conclude(path, outcome, error);
}

static bool has_failed_to_commit(const FlowItem *item)
{
    return item->failure != NULL && item->failure->code == FLOW_ERROR_COMMIT_FAILED;
}

static bool fail_for_strikes(FlowPath *path, const FlowItem *item, FlowError *error)
{
    FlowOutcome outcome = {0};

    flow_error_set(error, FLOW_ERROR_WORKER_DIED, "%d workers died while they worked on this job",
                   FLOW_MAX_STRIKES);
    flow_error_set_hint(error, "Look in the log for what ended them.");
    flow_outcome_fail(&outcome, FLOW_ERRORED, error);
    outcome.is_in_doubt = path->visit.was_sent;

    /* One more strike means that what handles the error is deadly too. */
    return item->strikes > FLOW_MAX_STRIKES ? give_up(path, &outcome, error)
                                            : flow_path_conclude(path, &outcome, error);
}

static bool apply(FlowPath *path, const FlowItem *item, FlowError *error)
{
    FlowNetEvent unsent = {.kind = FLOW_NET_FAILURE, .error = item->failure};
    FlowOutcome outcome = {0};

    if (has_failed_to_commit(item))
    {
        flow_outcome_fail(&outcome, FLOW_ERRORED, item->failure);
        return give_up(path, &outcome, error);
    }
    if (item->strikes >= FLOW_MAX_STRIKES)
        return fail_for_strikes(path, item, error);
    if (item->queue->id.lane != FLOW_LANE_REQUEST)
        return flow_path_wake(path, error);
    outcome = flow_http_conclude(item->event != NULL ? item->event : &unsent, &item->secrets);
    return flow_path_conclude(path, &outcome, error);
}

bool flow_item_holds_job(const FlowWorker *worker, const FlowItem *item, const FlowJobRow *job)
{
    return job->id != 0 && job->worker == worker->number &&
           (int32_t)job->lane == item->queue->id.lane;
}

static bool serve_job(FlowWorker *worker, FlowRun *run, const FlowItem *item, FlowError *error)
{
    FlowJobRow job;
    FlowPath *path;

    /* A heartbeat may be putting off the very timer that has come due. */
    if (!(item->queue->id.lane == FLOW_LANE_CLOCK ? flow_store_get_job : flow_store_read_job)(
            run->host, &run->arena, item->job_id, &job, error))
        return false;
    if (!flow_item_holds_job(worker, item, &job))
        return true;
    if (!flow_path_load(run, &job, &path, error))
        return false;

    /* An opener that an earlier item has moved is no longer as its row says. */
    if (path->is_unsaved && path->visit.lane != job.lane)
        return true;
    return apply(path, item, error) && flow_run_advance(run, error);
}

static bool serve_jobs(FlowWorker *worker, FlowItem *first, FlowPace pace, FlowError *error)
{
    FlowRun *run;
    bool ok = true;

    if (!flow_run_open(worker->engine, first->instance_id, false, pace, &run, error))
        return error->code == FLOW_ERROR_UNKNOWN_INSTANCE;
    for (FlowItem *item = first; ok && item != NULL; item = TAILQ_NEXT(item, link))
    {
        item->is_locked_out = run == NULL;
        ok = run == NULL || serve_job(worker, run, item, error);
    }
    return run == NULL || flow_run_close(run, ok, error);
}

bool flow_worker_serve(FlowWorker *worker, FlowItem *first, FlowPace pace, FlowError *error)
{
    if (first->queue->id.lane == FLOW_LANE_SLOW && first->strikes < FLOW_MAX_STRIKES &&
        !has_failed_to_commit(first))
        return flow_worker_serve_slow(worker, first, pace, error);
    if (first->job_id != 0)
        return serve_jobs(worker, first, pace, error);
    if (!flow_inbound_serve(worker->engine, first->event, false, pace, &first->answer, error))
        return false;
    first->is_locked_out = first->answer.status == 0;
    return true;
}
