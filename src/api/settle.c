/*
 * Settling a job from outside. The lock on its instance decides who is first.
 */
#include <inttypes.h>

#include "api/functions.h"
#include "engine/inbox.h"

static bool find_instance(FlowCall *call, int64_t job_id, int64_t *instance_id, FlowError *error)
{
    if (!flow_store_find_job_instance(call->host, call->arena, job_id, instance_id, error))
        return false;
    if (*instance_id != 0)
        return true;
    flow_error_set(error, FLOW_ERROR_UNKNOWN_JOB, "there is no job %" PRId64, job_id);
    return flow_hint(error, "Use an id from the view flow_jobs; an instance's id is no job's.");
}

static bool check_takes_results(const FlowPath *path, FlowError *error)
{
    const FlowVisit *visit = &path->visit;

    if (!visit->node->type->takes_results)
        flow_error_set(error, FLOW_ERROR_WRONG_STATE, "only a worker settles the job of a %s node",
                       visit->node->type->name);
    else if (visit->phase != FLOW_PHASE_WAITING)
        flow_error_set(error, FLOW_ERROR_WRONG_STATE, "a worker has yet to start the node");
    else
        return true;
    return flow_hint(error, "Let it run, or stop the instance with flow_cancel().");
}

static bool deliver(FlowRun *run, const FlowJobRow *job, FlowOutcome *outcome, FlowError *error)
{
    FlowPath *path;

    if (!flow_path_load(run, job, &path, error))
        return false;
    if (!check_takes_results(path, error) ||
        (outcome->status == FLOW_RESOLVED && !flow_inbox_check_valid(path, outcome->result, error)))
        return flow_context(error, "flow \"%s\": node \"%s\"", run->version->flow, job->node);
    return flow_path_conclude(path, outcome, error);
}

static bool settle(FlowCall *call, FlowOutcome *outcome, FlowError *error)
{
    int64_t job_id = flow_call_integer(call, 0);
    int64_t instance_id;
    FlowJobRow job = {0};
    FlowRun *run;
    bool ok;

    if (!find_instance(call, job_id, &instance_id, error))
        return false;

    /* If one of the instance's own nodes is calling, its one job has been settled. */
    if (flow_run_find_open(call->engine, instance_id) != NULL)
    {
        call->result = flow_bool_new(false);
        return true;
    }
    if (!flow_call_open(call, instance_id, &run, error))
        return false;
    ok = flow_store_get_job(call->host, &run->arena, job_id, &job, error) &&
         (job.status != FLOW_PENDING || deliver(run, &job, outcome, error));
    call->result = flow_bool_new(job.status == FLOW_PENDING);
    return flow_run_close(run, ok, error);
}

static bool settle_and_release(FlowCall *call, FlowOutcome outcome, FlowError *error)
{
    bool ok = settle(call, &outcome, error);

    flow_value_release(outcome.result);
    return ok;
}

bool flow_api_resume(FlowCall *call, FlowError *error)
{
    return settle_and_release(call, (FlowOutcome){.result = flow_value_retain(call->arguments[1])},
                              error);
}

/* The error is a message, or an object with any of `code`, `message` and details of the caller's.
 */
bool flow_api_fail(FlowCall *call, FlowError *error)
{
    const FlowValue *given = call->arguments[1];
    FlowOutcome outcome = {0};
    FlowValue *failure;

    flow_error_set(error, FLOW_ERROR_FAILED, "the job was reported as failed");
    failure = flow_outcome_fail(&outcome, FLOW_FAILED, error);
    if (flow_value_kind(given) == FLOW_STRING)
        flow_object_set(failure, "message", flow_value_retain(given));
    else if (given != NULL && flow_value_kind(given) != FLOW_OBJECT)
        flow_object_set(failure, "details", flow_value_retain(given));
    FLOW_FOREACH_MEMBER (member, given)
        if (member.value != NULL)
            flow_object_set(failure, member.key, flow_value_retain(member.value));
    flow_object_remove(failure, "node");
    return settle_and_release(call, outcome, error);
}
