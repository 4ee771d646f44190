/*
 * Claiming jobs, and sending their requests.
 *
 * A request leaves only after its claim has committed durably. That commit follows the one that
 * made the job, so the job is durable too, however its own transaction was committed.
 */
#include "engine/gate.h"
#include "nodes/http.h"
#include "worker/private.h"

#define JOBS_AT_ONCE 64

typedef struct Claim
{
    FlowQueue *queue;
    FlowJobRows jobs;
    FlowItem **items;
    FlowHttpRequest *requests; /* one with no tag is not to be sent */
    int64_t next_turn;
} Claim;

typedef struct Round
{
    FlowWorker *worker;
    FlowTime now;
    FlowArena arena;
    Claim *claims;
    size_t count;
    FlowQueue *culprit; /* the queue from which a claim failed */
} Round;

/* A flow gets three quarters of what the others leave, so there is always room for one more. */
static int64_t request_quota(const FlowWorker *worker, const FlowQueue *queue)
{
    int64_t others = worker->agenda.requests_held - queue->held;
    int64_t left =
        flow_min(worker->engine->host->settings->max_requests, worker->most_requests) - others;

    return flow_min(left - left / 4 - queue->held, JOBS_AT_ONCE);
}

/* Items that are being tried again do not count, or enough of them would starve their queue. */
static bool has_untried_item(const FlowQueue *queue)
{
    const FlowItem *item;

    TAILQ_FOREACH (item, &queue->ready, link)
        if (item->back_off == 0)
            return true;
    return false;
}

static bool has_any_untried_item(const FlowAgenda *agenda)
{
    const FlowQueue *queue;

    TAILQ_FOREACH (queue, &agenda->rotation, in_rotation)
        if (has_untried_item(queue))
            return true;
    return false;
}

/* How many jobs it would take from `queue` now. */
static int64_t quota(const FlowWorker *worker, const FlowQueue *queue)
{
    if (flow_worker_leaves_to_helpers(worker, queue))
        return worker->duty.helpers_are_busy && queue->held == 0;
    if ((worker->duty.lanes & FLOW_LANE_BIT(queue->id.lane)) == 0)
        return 0;
    if (queue->id.lane == FLOW_LANE_REQUEST)
        return request_quota(worker, queue);

    /* One that is there for slow jobs takes them one by one, and leaves the next to its fellows. */
    if (flow_worker_is_helper(worker))
        return !has_any_untried_item(&worker->agenda);
    return has_untried_item(queue) ? 0 : JOBS_AT_ONCE;
}

static FlowTime due_at(const FlowWorker *worker, const FlowQueue *queue)
{
    return flow_max(flow_max(flow_queue_due_at(queue), queue->resting_until),
                    flow_worker_leaves_to_helpers(worker, queue) ? queue->left_until : 0);
}

FlowTime flow_worker_next_claim(const FlowWorker *worker)
{
    FlowTime next = FLOW_NEVER;

    for (const FlowQueue *queue = worker->agenda.queues; queue != NULL; queue = queue->hh.next)
        if (quota(worker, queue) > 0)
            next = flow_min(next, due_at(worker, queue));
    return next;
}

static int compare_turns(const void *a, const void *b)
{
    const FlowJobRow *first = a;
    const FlowJobRow *second = b;

    if (first->turn != second->turn)
        return first->turn < second->turn ? -1 : 1;
    return (first->id > second->id) - (first->id < second->id);
}

/* What keeps a request from being made is its node's error. */
static bool prepare_request(Round *round, const FlowJobRow *job, FlowItem *item,
                            FlowHttpRequest *request, FlowError *error)
{
    FlowWorker *worker = round->worker;

    item->secrets.host = worker->engine->host;
    if (flow_http_prepare(worker->engine, &round->arena, job, &item->secrets, request, error))
        request->tag = item;
    else if (flow_error_is_fault(error))
        return false;
    else
        flow_item_set_failure(item, error);
    return true;
}

static bool make_items(Round *round, Claim *claim, FlowError *error)
{
    size_t count = claim->jobs.count;

    claim->items = flow_arena_alloc(&round->arena, count * sizeof(FlowItem *));
    claim->requests = flow_arena_alloc(&round->arena, count * sizeof(FlowHttpRequest));
    for (size_t i = 0; i < count; i++)
    {
        const FlowJobRow *job = &claim->jobs.items[i];
        FlowItem *item = claim->items[i] = flow_item_new(&round->worker->agenda, claim->queue);

        item->job_id = job->id;
        item->instance_id = job->instance_id;
        item->strikes = job->strikes;
        item->runs_alone = job->strikes > 0;
        if (job->lane == FLOW_LANE_REQUEST && job->strikes < FLOW_MAX_STRIKES &&
            !prepare_request(round, job, item, &claim->requests[i], error))
            return false;
    }
    return true;
}

static bool claim_from(Round *round, Claim *claim, int64_t limit, FlowError *error)
{
    FlowHost *host = round->worker->engine->host;
    FlowQueueId id = claim->queue->id;
    bool is_timed = id.lane == FLOW_LANE_CLOCK;
    FlowJobRows jobs;

    if (id.lane == FLOW_LANE_GATES)
    {
        claim->next_turn = claim->queue->from;
        return flow_gates_follow_nudges(host, &claim->next_turn, error);
    }
    if (!flow_store_claim_jobs(host, &round->arena, (FlowWakeup){id, claim->queue->from},
                               is_timed ? round->now : FLOW_NEVER, limit, round->worker->number,
                               &jobs, error))
        return false;
    claim->jobs = jobs;
    qsort(jobs.items, jobs.count, sizeof(FlowJobRow), compare_turns);
    claim->next_turn = (int64_t)jobs.count == limit ? jobs.items[limit - 1].turn : FLOW_NEVER;
    return make_items(round, claim, error) &&
           (claim->next_turn != FLOW_NEVER || !is_timed ||
            flow_store_next_turn(host, &round->arena, (FlowWakeup){id, round->now + 1},
                                 &claim->next_turn, error));
}

static bool claim_all(void *context, FlowError *error)
{
    Round *round = context;
    FlowWorker *worker = round->worker;

    for (FlowQueue *queue = worker->agenda.queues; queue != NULL; queue = queue->hh.next)
    {
        int64_t limit = due_at(worker, queue) <= round->now ? quota(worker, queue) : 0;
        Claim *claim;

        if (limit <= 0)
            continue;
        round->claims = flow_arena_grow(&round->arena, round->claims, round->count, sizeof(Claim));
        claim = &round->claims[round->count++];
        claim->queue = queue;
        if ((queue->id.lane == FLOW_LANE_REQUEST && !flow_worker_need_net(worker, error)) ||
            !claim_from(round, claim, limit, error))
        {
            round->culprit = queue;
            return false;
        }
        if (claim->jobs.count > 0 && flow_worker_is_helper(worker))
            break;
    }
    return true;
}

static void dispatch(FlowWorker *worker, const Claim *claim)
{
    claim->queue->from = claim->next_turn;
    flow_agenda_send_back(&worker->agenda, claim->queue);
    for (size_t i = 0; i < claim->jobs.count; i++)
    {
        if (claim->requests[i].tag == NULL)
            flow_agenda_add_ready(&worker->agenda, claim->items[i], false);
        else
        {
            TAILQ_INSERT_TAIL(&worker->agenda.in_flight, claim->items[i], link);
            flow_net_send(worker->net, &claim->requests[i]);
        }
    }
}

static void discard(FlowWorker *worker, const Claim *claim)
{
    for (size_t i = 0; i < claim->jobs.count && claim->items[i] != NULL; i++)
        flow_item_free(&worker->agenda, claim->items[i]);
}

/* Returns false if one queue spoiled the round. That queue then rests. */
static bool try_round(FlowWorker *worker, FlowTime now)
{
    Round round = {.worker = worker, .now = now};
    FlowError error;
    bool ok;

    if (flow_worker_next_claim(worker) > round.now)
        return true;
    ok = worker->host->transact(worker->host, true, claim_all, &round, &error);
    for (size_t i = 0; i < round.count; i++)
        (ok ? dispatch : discard)(worker, &round.claims[i]);
    if (round.culprit != NULL)
        round.culprit->resting_until = flow_worker_note_failure(worker, "claiming jobs", &error);
    else if (!ok)
        flow_worker_rest(worker, "claiming jobs", &error);
    flow_arena_free(&round.arena);
    return round.culprit == NULL;
}

void flow_worker_claim(FlowWorker *worker)
{
    FlowTime now = flow_worker_now(worker);

    while (!try_round(worker, now))
        continue;
}
