/*
 * Batches: one commit for many items, and what to do when there is no commit.
 *
 * An item whose instance is locked, or that meets a transient fault, is tried again a little later;
 * it stays claimed, and a response stays in memory. For any other failure the batch is taken apart
 * until the item that causes it runs alone. That item is then applied without running any further
 * node, which saves its result and leaves the next node to a job of its own; and when that fails
 * too, the failure is recorded on its instance.
 *
 * A transient fault is mostly a wait that was cut short: for a lock, or for a deferred trigger. So
 * a worker that has helpers does not wait again, and leaves that item's SQL to them.
 *
 * A worker that dies records nothing, so deaths are counted beforehand, in strikes. Each job that a
 * dead worker held gets its first. From then on it runs alone, after one more has been committed,
 * so only a job that was itself running at each death reaches FLOW_MAX_STRIKES.
 */
#include "worker/private.h"

/* A batch takes no further item after this long, or after this many of users' statements. */
#define BATCH_TIME (20 * FLOW_MILLISECOND)
#define BATCH_STATEMENTS 24

/*
 * An instance that goes on beyond these commits between two nodes. Each statement is a
 * subtransaction, and PostgreSQL keeps track of 64 cheaply.
 */
#define RUN_TIME (250 * FLOW_MILLISECOND)
#define RUN_STATEMENTS (60 - BATCH_STATEMENTS)

/* How long one statement may keep a worker from its timers, or an instance locked. */
#define PATIENCE (250 * FLOW_MILLISECOND)

#define CALL_PATIENCE (10 * FLOW_SECOND)

typedef struct Batch
{
    FlowWorker *worker;
    FlowItems served;
    FlowItems serving; /* the group in which a failure happened, if it did in one */
} Batch;

static FlowPace choose_pace(const FlowWorker *worker, const FlowItem *item)
{
    FlowPace pace = flow_pace_inline(worker->engine->host);

    pace.last_statement = worker->engine->statements + RUN_STATEMENTS;
    pace.until = flow_worker_now(worker) + RUN_TIME;
    pace.patience = flow_worker_has_helpers(worker) && item->held_up_since != 0 ? 0 : PATIENCE;

    /* There is nobody to leave slow work to, and nothing that goes on beside it. */
    if (worker->duty.lanes == FLOW_ALL_LANES)
        pace.patience = FLOW_NEVER;

    /* Only in the run lane is the item's own node still to run, as one step. */
    if (item->rollbacks > 0)
        pace.steps = item->queue->id.lane == FLOW_LANE_RUN ? 1 : 0;
    return pace;
}

static bool fill_batch(void *context, FlowError *error)
{
    Batch *batch = context;
    FlowWorker *worker = batch->worker;
    FlowTime until = flow_worker_now(worker) + BATCH_TIME;
    int64_t last_statement = worker->engine->statements + BATCH_STATEMENTS;
    FlowItem *item = flow_agenda_peek(&worker->agenda);
    bool is_alone = item->runs_alone;

    do
    {
        FlowPace pace = choose_pace(worker, item);

        flow_agenda_take(&worker->agenda, &batch->serving);
        if (!flow_worker_serve(worker, item, pace, error) ||
            !worker->host->isolate(worker->host,
                                   flow_worker_has_helpers(worker) ? PATIENCE : FLOW_NEVER, error))
            return false;
        TAILQ_CONCAT(&batch->served, &batch->serving, link);
        item = flow_agenda_peek(&worker->agenda);
    } while (item != NULL && !is_alone && !item->runs_alone &&
             worker->engine->statements < last_statement && flow_worker_now(worker) < until);
    return true;
}

static void answer(FlowWorker *worker, FlowItem *item, int status)
{
    static const FlowHeader headers[] = {{"Content-Type", "application/json"},
                                         {"Retry-After", "1"}};
    FlowHttpContent content = {.headers = headers, .header_count = status == 503 ? 2 : 1};
    FlowBuffer body = {0};
    FlowError ignored;

    if (status != item->answer.status)
        flow_buffer_add_text(&body, "{\"error\":\"try again later\"}");
    else
        flow_json_write(&body, item->answer.body, FLOW_RECORD_LIMITS, &ignored);
    content.body = body.data;
    content.body_length = body.length;
    flow_net_reply(worker->net, item->event, status, &content);
    flow_buffer_free(&body);
}

static void finish(FlowWorker *worker, FlowItem *item)
{
    if (item->job_id == 0)
        answer(worker, item, item->answer.status);
    else if (item->event != NULL)
        flow_net_finish(worker->net, item->event);
    worker->served++;
    flow_item_free(&worker->agenda, item);
}

static void try_later(FlowWorker *worker, FlowItem *item)
{
    FlowTime now = flow_worker_now(worker);

    if (item->job_id != 0 || now - item->taken_at < CALL_PATIENCE)
    {
        flow_agenda_postpone(&worker->agenda, item, now);
        return;
    }
    answer(worker, item, 503);
    flow_item_free(&worker->agenda, item);
}

static void blame(FlowWorker *worker, FlowItem *item, const FlowError *error)
{
    FlowError failure = *error;

    item->runs_alone = true;
    if (error->code == FLOW_FAULT_TRANSIENT)
        item->held_up_since =
            item->held_up_since != 0 ? item->held_up_since : flow_worker_now(worker);
    else
    {
        if (item->rollbacks < 3)
            worker->host->log(worker->host, "committing an instance's work", error);
        failure.code = FLOW_ERROR_COMMIT_FAILED;
        if (item->rollbacks++ > 0)
            flow_item_set_failure(item, &failure);
    }
    try_later(worker, item);
}

/* Put the items back in front, in their order. */
static void put_back(FlowWorker *worker, FlowItems *items, bool alone)
{
    FlowItem *item;

    while ((item = TAILQ_LAST(items, FlowItems)) != NULL)
    {
        TAILQ_REMOVE(items, item, link);
        item->runs_alone |= alone;
        flow_agenda_add_ready(&worker->agenda, item, true);
    }
}

static void take_apart(Batch *batch, const FlowError *error)
{
    FlowWorker *worker = batch->worker;
    FlowItems *suspects = TAILQ_EMPTY(&batch->serving) ? &batch->served : &batch->serving;
    FlowItem *first = TAILQ_FIRST(suspects);

    if (first != NULL && TAILQ_NEXT(first, link) == NULL)
    {
        TAILQ_REMOVE(suspects, first, link);
        blame(worker, first, error);
    }
    else if (first == NULL)
        flow_worker_rest(worker, "beginning a batch", error);
    put_back(worker, suspects, true);
    put_back(worker, &batch->served, false);
}

static bool add_strike(void *context, FlowError *error)
{
    FlowWorker *worker = context;
    const FlowItem *item = flow_agenda_peek(&worker->agenda);

    return flow_store_set_strikes(worker->engine->host, item->job_id, item->strikes + 1, error);
}

void flow_worker_run_batch(FlowWorker *worker)
{
    FlowWorkerHost *host = worker->host;
    FlowItem *item = flow_agenda_peek(&worker->agenda);
    Batch batch = {.worker = worker};
    FlowError error;

    if (item == NULL)
        return;
    TAILQ_INIT(&batch.served);
    TAILQ_INIT(&batch.serving);
    if (item->strikes > 0 && !item->has_new_strike &&
        !(item->has_new_strike = host->transact(host, true, add_strike, worker, &error)))
    {
        flow_worker_rest(worker, "counting a strike", &error);
        flow_agenda_take(&worker->agenda, &batch.serving);
        TAILQ_REMOVE(&batch.serving, item, link);
        try_later(worker, item); /* its row may stay locked */
        return;
    }
    if (!host->transact(host, true, fill_batch, &batch, &error))
        take_apart(&batch, &error);
    while ((item = TAILQ_FIRST(&batch.served)) != NULL)
    {
        TAILQ_REMOVE(&batch.served, item, link);
        (item->is_locked_out ? try_later : finish)(worker, item);
    }
}
