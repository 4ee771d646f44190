/*
 * Handing tasks to outside workers. Neither a claim nor a heartbeat locks an instance: each changes
 * only when its job is due, which is when the lease ends.
 */
#include <stdlib.h>

#include "api/functions.h"
#include "value/number.h"

#define MAX_TASKS 10000 /* in one claim */

typedef struct Claim
{
    const char *queue;
    int64_t count;
    FlowDuration lease;
} Claim;

static bool read_claim(FlowCall *call, Claim *claim, FlowError *error)
{
    if (!flow_call_name(call, 0, "queue", &claim->queue, error))
        return false;
    if (!flow_to_integer(call->arguments[1], 1, MAX_TASKS, &claim->count, error))
        flow_error_set_context(error, "flow_claim(): count");
    else if (!flow_to_duration(call->arguments[2], &claim->lease, error) || claim->lease == 0)
        flow_error_set(
            error, FLOW_ERROR_INVALID_ARGUMENT,
            "flow_claim(): lease_seconds: must be more than zero, and at most 100 years");
    else
        return true;
    error->code = FLOW_ERROR_INVALID_ARGUMENT;
    return false;
}

static int compare_turns(const void *a, const void *b)
{
    const FlowJobRow *first = a;
    const FlowJobRow *second = b;

    if (first->queue_turn != second->queue_turn)
        return first->queue_turn < second->queue_turn ? -1 : 1;
    return first->id < second->id ? -1 : 1;
}

static bool add_task(FlowCall *call, const FlowJobRow *job, FlowError *error)
{
    FlowValue *task = flow_object_new();
    FlowValue *rendered;

    flow_list_add(call->result, task);
    if (!flow_parse_record(job->input, &rendered, error))
        return false;
    flow_object_set(task, "job_id", flow_int_new(job->id));
    flow_object_set(task, "instance_id", flow_int_new(job->instance_id));
    flow_object_set(task, "input", flow_value_retain(flow_object_get(rendered, "input")));
    flow_object_set(task, "attempt", flow_int_new(job->attempt));
    flow_value_release(rendered);
    return flow_job_announce(call->host, job, error);
}

static bool claim_from(FlowCall *call, const Claim *claim, FlowRole owner, FlowError *error)
{
    FlowHost *host = call->host;
    FlowJobRows jobs;

    if (!host->check_acts_as(host, host->caller(host), owner, error))
        return !flow_error_is_fault(error);
    if (!flow_store_claim_tasks(host, call->arena, claim->queue, owner,
                                claim->count - (int64_t)flow_list_length(call->result),
                                claim->lease, &jobs, error))
        return false;
    qsort(jobs.items, jobs.count, sizeof(FlowJobRow), compare_turns);
    for (size_t i = 0; i < jobs.count; i++)
        if (!add_task(call, &jobs.items[i], error))
            return false;
    return true;
}

/* Roles may use the same name for a queue; the caller gets the tasks of those that it acts as. */
bool flow_api_claim(FlowCall *call, FlowError *error)
{
    FlowRole owner = -1;
    Claim claim;

    if (!read_claim(call, &claim, error))
        return false;
    call->result = flow_list_new();
    call->host->require_durable_commit(call->host);
    while ((int64_t)flow_list_length(call->result) < claim.count)
    {
        if (!flow_store_next_task_owner(call->host, call->arena, claim.queue, owner, &owner, error))
            return false;
        if (owner < 0)
            break;
        if (!claim_from(call, &claim, owner, error))
            return false;
    }
    return true;
}

bool flow_api_heartbeat(FlowCall *call, FlowError *error)
{
    int64_t job_id = flow_call_integer(call, 0);
    FlowInstanceRow instance;
    int64_t instance_id;
    FlowJobRow job;

    if (!flow_call_find_job(call, job_id, &instance_id, error) ||
        !flow_call_peek(call, instance_id, &instance, error) ||
        !flow_store_renew_lease(call->host, call->arena, job_id, &job, error))
        return false;
    call->result = flow_bool_new(job.id != 0);
    return job.id == 0 || flow_job_announce(call->host, &job, error);
}
