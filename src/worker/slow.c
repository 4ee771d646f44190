/*
 * Work in the slow lane. It runs before its instance is locked, so that the instance's other
 * branches, its time-outs and a cancel do not wait for it.
 *
 * It still takes effect exactly once: the same transaction then locks the instance and records the
 * step, and rolls back if the job has been settled or paused meanwhile.
 *
 * Such work is the helpers'. But one flow may keep them all busy, and then the leader tries the
 * jobs that wait, within its patience; if that is not enough, it puts the job back and leaves its
 * queue alone for a while.
 */
#include "engine/path.h"
#include "worker/private.h"

/*
 * The lock is polled for, as waiting could make a caller that wants one of our rows the victim of a
 * deadlock. The longer the work took, the longer it is worth waiting.
 */
#define LOCK_POLL_INTERVAL FLOW_MILLISECOND
#define SHORTEST_LOCK_WAIT (100 * FLOW_MILLISECOND)
#define LONGEST_LOCK_WAIT (2 * FLOW_SECOND)

/* Work that took longer is committed at once, so that the next node cannot undo it. */
#define CHEAP_TO_REPEAT (100 * FLOW_MILLISECOND)

#define TIME_LEFT_ALONE (30 * FLOW_SECOND)

typedef struct Work
{
    bool was_done;
    FlowOutcome outcome;
    bool left_letters; /* for its own instance */
    bool left_orders;
} Work;

static bool call_type(FlowRun *run, const FlowJobRow *job, FlowDuration lost, FlowOutcome *outcome,
                      FlowError *error)
{
    FlowVisit visit = {.node = flow_graph_find_id(run->graph, job->node)};
    FlowValue *record;

    if (!flow_parse_record(job->state, &record, error))
        return false;
    visit.state = flow_record_node_state(flow_value_keep(&run->arena, record));
    if (!flow_parse_record(job->input, &visit.input, error))
        return false;
    flow_value_keep(&run->arena, visit.input);
    return visit.node->type->work(run, &visit, lost, outcome, error) ||
           flow_outcome_catch(outcome, run, visit.node, error);
}

static bool put_back(FlowHost *host, const FlowJobRow *job, FlowError *error)
{
    return flow_store_release_job(host, job->id, error) &&
           (job->is_held || flow_job_announce(host, job, error));
}

static bool try_job(FlowWorker *worker, FlowRun *run, const FlowItem *item, Work *work,
                    FlowError *error)
{
    FlowDuration lost = item->held_up_since != 0 ? run->now - item->held_up_since : 0;
    FlowJobRow job;

    if (!flow_store_read_job(run->host, &run->arena, item->job_id, &job, error))
        return false;
    if (!flow_item_holds_job(worker, item, &job))
        return true;
    if (job.is_held)
        return put_back(run->host, &job, error);
    if (!call_type(run, &job, lost, &work->outcome, error))
        return false;
    work->was_done = work->outcome.status != FLOW_PENDING;
    if (work->was_done)
        return true;
    item->queue->left_until = flow_worker_now(worker) + TIME_LEFT_ALONE;
    return put_back(run->host, &job, error);
}

static bool do_work(FlowWorker *worker, const FlowItem *item, FlowPace pace, Work *work,
                    FlowError *error)
{
    FlowRun *run;
    bool ok;

    if (!flow_worker_has_helpers(worker))
        pace.patience = FLOW_NEVER;
    if (!flow_run_open_unlocked(worker->engine, item->instance_id, pace, &run, error))
        return error->code == FLOW_ERROR_UNKNOWN_INSTANCE;
    ok = try_job(worker, run, item, work, error);
    work->left_letters = run->instance.has_letters;
    work->left_orders = run->has_orders;
    flow_run_close(run, false, error);
    return ok;
}

/*
 * An item that runs alone holds none of the engine's locks yet, so it can queue for a busy row.
 * After waiting in vain the helper waits only briefly for as long, or many such jobs would stall
 * it.
 */
static bool do_work_as_helper(FlowWorker *worker, const FlowItem *item, FlowPace pace, Work *work,
                              FlowError *error)
{
    FlowWorkerHost *host = worker->host;
    FlowTime began = flow_worker_now(worker);

    host->report_job(host, item->job_id);
    if (!item->runs_alone || began < worker->next_long_wait)
        return do_work(worker, item, pace, work, error);
    if (host->allow_lock_waits(host, true, error) && do_work(worker, item, pace, work, error))
        return host->allow_lock_waits(host, false, error);
    worker->next_long_wait = 2 * flow_worker_now(worker) - began;
    return false;
}

static bool lock_instance(FlowWorker *worker, int64_t id, FlowTime until, FlowPace pace,
                          FlowRun **run, FlowError *error)
{
    FlowHost *host = worker->engine->host;

    while (flow_run_open(worker->engine, id, false, pace, run, error))
    {
        if (*run != NULL)
            return true;
        if (host->now(host) > until)
            return flow_fail(error, FLOW_FAULT_TRANSIENT, "the instance is locked");
        if (!host->sleep(host, LOCK_POLL_INTERVAL, error))
            break;
    }
    return false;
}

static bool record_work(FlowWorker *worker, FlowRun *run, const FlowItem *item, Work *work,
                        FlowError *error)
{
    FlowJobRow job;
    FlowPath *path;

    if (!flow_store_get_job(run->host, &run->arena, item->job_id, &job, error))
        return false;
    if (!flow_item_holds_job(worker, item, &job) || job.is_held)
        return flow_fail(error, FLOW_FAULT_TRANSIENT, "the job was settled or paused while it ran");
    run->instance.has_letters |= work->left_letters;
    run->has_orders = work->left_orders;
    return flow_path_load(run, &job, &path, error) &&
           flow_path_conclude(path, &work->outcome, error);
}

bool flow_worker_serve_slow(FlowWorker *worker, FlowItem *item, FlowPace pace, FlowError *error)
{
    FlowTime began = flow_worker_now(worker);
    Work work = {0};
    FlowDuration took;
    FlowRun *run;
    bool ok;

    ok = (flow_worker_is_helper(worker) ? do_work_as_helper : do_work)(worker, item, pace, &work,
                                                                       error);
    if (!ok || !work.was_done)
    {
        flow_value_release(work.outcome.result);
        return ok;
    }
    took = flow_worker_now(worker) - began;
    pace.until += took;
    if (took > CHEAP_TO_REPEAT || item->held_up_since != 0)
        pace.steps = 0;
    ok = lock_instance(worker, item->instance_id,
                       began + took +
                           flow_min(flow_max(took, SHORTEST_LOCK_WAIT), LONGEST_LOCK_WAIT),
                       pace, &run, error) &&
         flow_run_close(run, record_work(worker, run, item, &work, error), error);
    flow_value_release(work.outcome.result);
    return ok;
}
