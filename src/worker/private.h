/*
 * What the files of the job loop share.
 */
#ifndef FLOW_WORKER_PRIVATE_H
#define FLOW_WORKER_PRIVATE_H

#include "worker/agenda.h"
#include "worker/worker.h"

/* A job that has been in this many dying workers' hands ends in an error. See batch.c. */
#define FLOW_MAX_STRIKES 3

struct FlowWorker
{
    FlowEngine *engine;
    FlowWorkerHost *host;
    int number;
    FlowDuty duty;
    FlowAgenda agenda;

    int64_t served;
    int64_t most_requests; /* that the limit on open files allows */

    bool must_recover; /* it has yet to put back what a dead worker held */
    bool saw_due_job;  /* in its latest sweep */
    FlowTime next_sweep;
    FlowTime next_long_wait; /* see slow.c */
    FlowTime resting_until;  /* after a transaction that failed for no item's fault */
    bool is_stuck;           /* in its latest turn, by a failure that will not pass by itself */
    FlowError obstacle;      /* that failure */

    FlowNet *net;       /* NULL until it is needed */
    char *listening;    /* the address, or NULL */
    int max_body_bytes; /* that it listens with */
    FlowError *listen_problem;
    FlowTime next_listen;
};

static inline FlowTime flow_worker_now(const FlowWorker *worker)
{
    return worker->engine->host->now(worker->engine->host);
}

static inline bool flow_worker_has_helpers(const FlowWorker *worker)
{
    return (worker->duty.lanes & FLOW_LANE_BIT(FLOW_LANE_SLOW)) == 0;
}

static inline bool flow_worker_is_helper(const FlowWorker *worker)
{
    return worker->duty.lanes == FLOW_LANE_BIT(FLOW_LANE_SLOW);
}

static inline bool flow_worker_leaves_to_helpers(const FlowWorker *worker, const FlowQueue *queue)
{
    return queue->id.lane == FLOW_LANE_SLOW && flow_worker_has_helpers(worker);
}

/* Note a failure that no item is to blame for. Returns when to try again. */
FlowTime flow_worker_note_failure(FlowWorker *worker, const char *doing, const FlowError *error);

/* Likewise, and do nothing until then. */
void flow_worker_rest(FlowWorker *worker, const char *doing, const FlowError *error);

bool flow_worker_need_net(FlowWorker *worker, FlowError *error);

/* When a claim would next find something. */
FlowTime flow_worker_next_claim(const FlowWorker *worker);

void flow_worker_claim(FlowWorker *worker);
void flow_worker_run_batch(FlowWorker *worker);

/* Act on the items of one instance, or on one call, in the batch's transaction. */
bool flow_worker_serve(FlowWorker *worker, FlowItem *first, FlowPace pace, FlowError *error);

bool flow_worker_serve_slow(FlowWorker *worker, FlowItem *item, FlowPace pace, FlowError *error);

/* A job that was settled or put back since its claim is no longer the item's to act on. */
bool flow_item_holds_job(const FlowWorker *worker, const FlowItem *item, const FlowJobRow *job);

#endif
