/*
 * The job loop, for both hosts. A host calls flow_worker_turn() again and again, and sleeps in
 * between until the time that it returned, a wake-up, or an event on the worker's descriptor.
 *
 * In a turn the worker claims due jobs in one transaction, sends their requests once that has
 * committed, and then acts on timers, responses and calls in another: a batch.
 */
#ifndef FLOW_WORKER_WORKER_H
#define FLOW_WORKER_WORKER_H

#include "engine/engine.h"

typedef bool (*FlowTransactionBody)(void *context, FlowError *error);

typedef struct FlowWorkerHost FlowWorkerHost;
struct FlowWorkerHost
{
    /* Run `body` in a transaction of its own and commit durably; or else roll back and fail. */
    bool (*transact)(FlowWorkerHost *host, bool writes, FlowTransactionBody body, void *context,
                     FlowError *error);

    /*
     * One instance's work in a batch is over: leave nothing of its SQL for the next to see. If what
     * that SQL deferred takes longer than `patience`, it is a transient fault.
     */
    bool (*isolate)(FlowWorkerHost *host, FlowDuration patience, FlowError *error);

    /* Only a helper calls these two. The first tells the leader which job it has begun. */
    void (*report_job)(FlowWorkerHost *host, int64_t job_id);

    /* Let this transaction wait long for locks, or again only briefly. */
    bool (*allow_lock_waits)(FlowWorkerHost *host, bool allow, FlowError *error);

    void (*log)(FlowWorkerHost *host, const char *doing, const FlowError *error);
};

/* What a worker is there for. It may change from turn to turn. */
typedef struct FlowDuty
{
    unsigned lanes;  /* a bit for each that it serves */
    unsigned living; /* a bit for each of the database's workers that may hold jobs */
    bool listens;
    bool helpers_are_busy; /* all that it can have, each with a long job */
    bool has_lost_fellow;  /* another worker has died since the last turn */
} FlowDuty;

typedef struct FlowWorker FlowWorker;

/* No other living worker of this database may have the same `number`. */
FlowWorker *flow_worker_new(FlowEngine *engine, FlowWorkerHost *host, int number);

/* Drops the requests in flight and, if `may_write`, puts back the jobs that it holds. */
void flow_worker_free(FlowWorker *worker, bool may_write);

/* Stop its thread, and no more, for a process that is ending in the middle of a turn. */
void flow_worker_abandon(FlowWorker *worker);

/* Returns when the next turn is due at the latest. */
FlowTime flow_worker_turn(FlowWorker *worker, FlowDuty duty, const FlowWakeups *wakeups);

/* -1 while it has not used the network. */
int flow_worker_descriptor(const FlowWorker *worker);

/* When its next job is due, as far as it knows: 0 while it holds one, FLOW_NEVER if there is none.
 */
FlowTime flow_worker_next_job(const FlowWorker *worker);

/* Did its latest sweep find a job that was due? A claim passes over one whose row is locked. */
bool flow_worker_saw_due_job(const FlowWorker *worker);

/* Is it listening? If it should be and is not, `*problem` says why; otherwise that is NULL. */
bool flow_worker_is_listening(const FlowWorker *worker, const char **problem);

/* Fails if its latest turn met a failure that is neither transient nor the fault of any job. */
bool flow_worker_check(const FlowWorker *worker, FlowError *error);

/* Has it seen work in a lane that it does not serve, since it was last asked? */
bool flow_worker_needs_help(FlowWorker *worker);

/* How many jobs and calls it has seen to. */
int64_t flow_worker_served(const FlowWorker *worker);

#endif
