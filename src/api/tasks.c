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
    FlowOffer *offers;
    size_t offer_count;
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

/* Roles may use the same name for a queue; the caller gets the tasks of those that it acts as. */
static bool find_offers(FlowCall *call, Claim *claim, FlowError *error)
{
    FlowHost *host = call->host;
    FlowOffer offer = {.owner = -1};

    while (flow_store_next_offer(host, call->arena, claim->queue, offer.owner + 1, &offer, error))
    {
        if (offer.owner < 0)
            return true;
        if (host->check_acts_as(host, host->caller(host), offer.owner, error))
        {
            claim->offers =
                flow_arena_grow(call->arena, claim->offers, claim->offer_count, sizeof(FlowOffer));
            claim->offers[claim->offer_count++] = offer;
        }
        else if (flow_error_is_fault(error))
            break;
    }
    return false;
}

/* Take from the owner whose task is first: all that is wanted, or one if others have tasks too. */
static bool claim_next(FlowCall *call, Claim *claim, FlowError *error)
{
    int64_t wanted = claim->count - (int64_t)flow_list_length(call->result);
    FlowOffer *first = claim->offers;
    FlowOffer next = {.owner = -1};
    FlowJobRows jobs;

    for (size_t i = 1; i < claim->offer_count; i++)
        if (claim->offers[i].turn < first->turn)
            first = &claim->offers[i];
    if (!flow_store_claim_tasks(call->host, call->arena, claim->queue, first->owner,
                                claim->offer_count > 1 ? 1 : wanted, claim->lease, &jobs, error) ||
        (claim->offer_count > 1 && jobs.count > 0 &&
         !flow_store_next_offer(call->host, call->arena, claim->queue, first->owner, &next, error)))
        return false;
    *first = next.owner == first->owner ? next : claim->offers[--claim->offer_count];
    qsort(jobs.items, jobs.count, sizeof(FlowJobRow), compare_turns);
    for (size_t i = 0; i < jobs.count; i++)
        if (!add_task(call, &jobs.items[i], error))
            return false;
    return true;
}

bool flow_api_claim(FlowCall *call, FlowError *error)
{
    Claim claim = {0};

    if (!read_claim(call, &claim, error) || !find_offers(call, &claim, error))
        return false;
    call->result = flow_list_new();
    call->host->require_durable_commit(call->host);
    while (claim.offer_count > 0 && (int64_t)flow_list_length(call->result) < claim.count)
        if (!claim_next(call, &claim, error))
            return false;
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
