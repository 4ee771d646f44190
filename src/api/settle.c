/*
 * Settling a job from outside. The lock on its instance decides who is first.
 */
#include <inttypes.h>

#include "api/functions.h"
#include "engine/inbox.h"
#include "nodes/builtin.h"

typedef bool (*JobAction)(FlowCall *call, FlowPath *path, FlowError *error);

bool flow_call_find_job(FlowCall *call, int64_t job_id, int64_t *instance_id, FlowError *error)
{
    if (!flow_store_find_job_instance(call->host, call->arena, job_id, instance_id, error))
        return false;
    if (*instance_id != 0)
        return true;
    flow_error_set(error, FLOW_ERROR_UNKNOWN_JOB, "there is no job %" PRId64, job_id);
    return flow_hint(error, "Use an id from the view flow_jobs; an instance's id is no job's.");
}

static bool act_on_path(FlowCall *call, FlowPath *path, JobAction action, FlowError *error)
{
    const char *flow = path->run->version->flow;
    const char *node = path->visit.node->id;

    return action(call, path, error) || flow_context(error, "flow \"%s\": node \"%s\"", flow, node);
}

/* Act on the job in the first argument, if it is pending. The action sets the result. */
static bool act_on_job(FlowCall *call, JobAction action, FlowError *error)
{
    int64_t job_id = flow_call_integer(call, 0);
    int64_t instance_id;
    FlowPath *path;
    FlowRun *run;
    bool ok;

    if (!flow_call_find_job(call, job_id, &instance_id, error) ||
        !flow_call_acquire(call, instance_id, &run, error))
        return false;
    call->result = flow_bool_new(false);
    ok = flow_path_find(run, job_id, &path, error) &&
         (path == NULL || act_on_path(call, path, action, error));
    return flow_run_release(run, ok, error);
}

static bool check_waiting(const FlowPath *path, FlowError *error)
{
    if (path->visit.phase == FLOW_PHASE_WAITING)
        return true;
    flow_error_set(error, FLOW_ERROR_WRONG_STATE, "a worker has yet to start the node");
    return flow_hint(error, "Let it run, or stop the instance with flow_cancel().");
}

static bool check_takes_results(const FlowPath *path, FlowError *error)
{
    const FlowNodeType *type = path->visit.node->type;

    if (type->takes_results)
        return check_waiting(path, error);
    if (type == &flow_node_manual)
    {
        flow_error_set(error, FLOW_ERROR_WRONG_STATE, "only its assignees settle a manual node");
        return flow_hint(error, "Use flow_answer().");
    }
    flow_error_set(error, FLOW_ERROR_WRONG_STATE, "only a worker settles the job of a %s node",
                   type->name);
    return flow_hint(error, "Let it run, or stop the instance with flow_cancel().");
}

static bool settle(FlowCall *call, FlowPath *path, const FlowOutcome *outcome, FlowError *error)
{
    bool is_first;

    if (!flow_orders_settle(path, outcome, &is_first, error))
        return false;
    flow_value_replace(&call->result, flow_bool_new(is_first));
    return true;
}

static bool resume(FlowCall *call, FlowPath *path, FlowError *error)
{
    FlowOutcome outcome = {.result = (FlowValue *)call->arguments[1]};

    return check_takes_results(path, error) &&
           flow_inbox_check_valid(path, outcome.result, error) &&
           settle(call, path, &outcome, error);
}

bool flow_api_resume(FlowCall *call, FlowError *error)
{
    return act_on_job(call, resume, error);
}

static bool check_failure(const FlowValue *failure, FlowError *error)
{
    if (flow_member_text(failure, "code") != NULL && flow_member_text(failure, "message") != NULL)
        return true;
    return flow_fail(error, FLOW_ERROR_INVALID_ARGUMENT,
                     "an error's \"code\" and \"message\" must be strings");
}

/* The error is a message, or an object with any of `code`, `message` and the caller's details. */
static bool fail(FlowCall *call, FlowPath *path, FlowError *error)
{
    const FlowValue *given = call->arguments[1];
    FlowOutcome outcome = {0};
    FlowValue *failure;

    flow_error_set(error, FLOW_ERROR_FAILED, "the job was reported as failed");
    failure = flow_value_keep(call->arena, flow_outcome_fail(&outcome, FLOW_FAILED, error));
    if (flow_value_kind(given) != FLOW_OBJECT)
        flow_member_keep(failure, flow_value_kind(given) == FLOW_STRING ? "message" : "details",
                         given);
    FLOW_FOREACH_MEMBER (member, given)
        flow_member_keep(failure, member.key, member.value);
    flow_object_remove(failure, "node");
    flow_object_remove(failure, "undo");
    return check_failure(failure, error) && check_takes_results(path, error) &&
           settle(call, path, &outcome, error);
}

bool flow_api_fail(FlowCall *call, FlowError *error)
{
    return act_on_job(call, fail, error);
}

static bool answer(FlowCall *call, FlowPath *path, FlowError *error)
{
    bool counted;

    if (path->visit.node->type != &flow_node_manual)
        return flow_fail(error, FLOW_ERROR_WRONG_STATE, "only a manual node takes answers");
    if (path->run->is_busy)
        return flow_fail(error, FLOW_ERROR_WRONG_STATE,
                         "an instance cannot answer its own question");
    if (!check_waiting(path, error) ||
        !flow_manual_answer(path, flow_string_get(call->arguments[1]),
                            flow_bool_get(call->arguments[2]), call->arguments[3], &counted, error))
        return false;
    flow_value_replace(&call->result, flow_bool_new(counted));
    return true;
}

bool flow_api_answer(FlowCall *call, FlowError *error)
{
    return act_on_job(call, answer, error);
}

bool flow_api_signal(FlowCall *call, FlowError *error)
{
    const char *dedupe_id = NULL;
    const char *outcome = NULL;
    const char *event;
    FlowRun *run;
    bool ok;

    if (!flow_call_name(call, 1, "event", &event, error))
        return false;
    if (call->arguments[3] != NULL &&
        !flow_to_key(call->arguments[3], call->arena, &dedupe_id, error))
    {
        error->code = FLOW_ERROR_INVALID_ARGUMENT;
        return flow_context(error, "flow_signal(): dedupe_id");
    }
    if (!flow_call_acquire(call, flow_call_integer(call, 0), &run, error))
        return false;
    call->host->require_durable_commit(call->host);
    ok = flow_inbox_signal(run, event, call->arguments[2], dedupe_id, &outcome, error);
    call->result = flow_string_new(outcome);
    return flow_run_release(run, ok, error);
}
