#include "engine/orders.h"

#include <inttypes.h>

#include "engine/inbox.h"
#include "engine/path.h"
#include "value/number.h"

#define ORDERS_TOPIC "orders"

FlowValue *flow_order_new(FlowOrder order)
{
    FlowValue *value = flow_object_new();

    flow_member_keep_int(value, "do", order);
    return value;
}

bool flow_orders_settle(FlowPath *path, const FlowOutcome *outcome, bool *is_first,
                        FlowError *error)
{
    FlowRun *run = path->run;
    FlowValue *order;

    *is_first = true;
    if (run->is_busy &&
        !flow_inbox_note_once(run, flow_topic(run, "settled %" PRId64, path->visit.job_id),
                              is_first, error))
        return false;
    if (!*is_first)
        return true;
    order = flow_order_new(FLOW_ORDER_SETTLE);
    flow_member_keep_int(order, "job", path->visit.job_id);
    flow_member_keep_int(order, "status", outcome->status);
    flow_member_keep(order, "result", outcome->result);
    return flow_orders_give(run, order, error);
}

bool flow_order_applies(const FlowRun *run, FlowOrder order)
{
    FlowStatus status = run->instance.status;

    if (order == FLOW_ORDER_UNPAUSE)
        return status == FLOW_PAUSED;
    return status == FLOW_QUEUED || status == FLOW_WAITING ||
           (status == FLOW_PAUSED && order == FLOW_ORDER_CANCEL);
}

static bool cancel(FlowRun *run, FlowError *error)
{
    flow_error_set(error, FLOW_ERROR_CANCELED, "the instance was canceled");
    return flow_run_end_with(run, FLOW_CANCELED, NULL, error);
}

bool flow_run_hold_jobs(FlowRun *run, bool held, FlowError *error)
{
    FlowJobRows jobs;

    if (!flow_store_hold_jobs(run->host, &run->arena, run->instance.id, held, &jobs, error))
        return false;
    for (size_t i = 0; !held && i < jobs.count; i++)
        if (!flow_job_announce(run->host, &jobs.items[i], error))
            return false;
    return true;
}

static bool set_paused(FlowRun *run, bool paused, FlowError *error)
{
    FlowStatus *status = &run->instance.status;
    bool was_queued = run->ledger.was_queued;

    run->ledger.was_queued = *status == FLOW_QUEUED;
    *status = paused ? FLOW_PAUSED : was_queued ? FLOW_QUEUED : FLOW_WAITING;
    run->is_changed = true;
    return flow_run_hold_jobs(run, paused, error);
}

/* Only flow_fail() gives such an order that does not resolve. */
static bool settle(FlowRun *run, const FlowValue *order, FlowError *error)
{
    FlowOutcome outcome = {.status = (FlowStatus)flow_member_int(order, "status", 0),
                           .is_retryable = true};
    FlowPath *path;

    if (!flow_path_find(run, flow_member_int(order, "job", 0), &path, error))
        return false;
    if (path == NULL)
        return true;
    outcome.result = flow_value_retain(flow_object_get(order, "result"));
    return flow_path_conclude(path, &outcome, error);
}

const char *flow_child_topic(FlowRun *run, int64_t child_id)
{
    return flow_topic(run, "child %" PRId64, child_id);
}

void flow_run_report_to_parent(FlowRun *run)
{
    FlowValue *order = flow_order_new(FLOW_ORDER_CHILD_ENDED);

    flow_member_keep_int(order, "child", run->instance.id);
    flow_orders_add_errand(run, run->instance.parent_id, order);
}

FlowOutcome flow_child_outcome(int64_t child_id, const FlowValue *output, const FlowValue *failure)
{
    FlowOutcome outcome = {.is_retryable = true};

    if (failure == NULL)
        return (FlowOutcome){.result = flow_value_retain(output)};

    /* Its error, but as that of this flow's node. */
    outcome.status = flow_failure_status(failure);
    outcome.result = flow_object_new_copy(failure);
    flow_object_set(outcome.result, "child", flow_object_new());
    flow_member_keep_int(flow_object_get(outcome.result, "child"), "id", child_id);
    flow_member_keep(flow_object_get(outcome.result, "child"), "node",
                     flow_object_get(failure, "node"));
    flow_object_remove(outcome.result, "node");
    flow_object_remove(outcome.result, "undo");
    return outcome;
}

static bool read_child(FlowRun *run, int64_t id, FlowOutcome *outcome, FlowError *error)
{
    FlowArena scratch = {0};
    FlowValue *output = NULL;
    FlowValue *failure = NULL;
    const char *texts[2];
    bool ok = flow_store_get_outcome(run->host, &scratch, id, &texts[0], &texts[1], error) &&
              flow_parse_record(texts[0], &output, error) &&
              flow_parse_record(texts[1], &failure, error);

    if (ok)
        *outcome = flow_child_outcome(id, output, failure);
    flow_value_release(output);
    flow_value_release(failure);
    flow_arena_free(&scratch);
    return ok;
}

static bool hear_from_child(FlowRun *run, int64_t child_id, FlowError *error)
{
    FlowOutcome outcome;
    FlowJobRow job;
    FlowPath *path;

    if (!flow_store_last_job(run->host, &run->arena, run->instance.id,
                             flow_child_topic(run, child_id), &job, error))
        return false;
    if (job.id == 0)
        return true;
    if (!flow_path_load(run, &job, &path, error) || !read_child(run, child_id, &outcome, error))
        return false;
    path->visit.child_id = 0;
    if (path->visit.is_overdue && outcome.status == FLOW_CANCELED)
    {
        flow_value_release(outcome.result);
        return flow_path_time_out(path, error);
    }
    return flow_path_conclude(path, &outcome, error);
}

/* The node may have run before the instance was locked, and a caller used the same id meanwhile. */
static bool deliver_signal(FlowRun *run, const FlowValue *order, FlowError *error)
{
    const char *seen = flow_member_text(order, "seen");
    int64_t uses = 1;
    bool delivered;

    if (seen != NULL &&
        !flow_store_count_letters(run->host, &run->arena, run->instance.id, seen, &uses, error))
        return false;
    return uses > 1 || flow_inbox_deliver(run, flow_member_text(order, "topic"),
                                          flow_object_get(order, "payload"), &delivered, error);
}

/* Jobs are looked for in the store, so those that are only in memory are written first. */
static bool obey(FlowRun *run, const FlowValue *order, FlowError *error)
{
    FlowOrder what = (FlowOrder)flow_member_int(order, "do", 0);

    if (flow_status_is_final(run->instance.status))
        return true;
    if (!flow_run_save_paths(run, error))
        return false;
    switch (what)
    {
        case FLOW_ORDER_CANCEL:
        case FLOW_ORDER_CALL_OFF:
            run->is_called_off = what == FLOW_ORDER_CALL_OFF;
            return !flow_order_applies(run, FLOW_ORDER_CANCEL) || cancel(run, error);
        case FLOW_ORDER_PAUSE:
        case FLOW_ORDER_UNPAUSE:
            return !flow_order_applies(run, what) ||
                   set_paused(run, what == FLOW_ORDER_PAUSE, error);
        case FLOW_ORDER_SETTLE:
            return settle(run, order, error);
        case FLOW_ORDER_SIGNAL:
            return deliver_signal(run, order, error);
        default:
            return hear_from_child(run, flow_member_int(order, "child", 0), error);
    }
}

bool flow_orders_give(FlowRun *run, FlowValue *order, FlowError *error)
{
    bool ok =
        run->is_busy ? flow_inbox_put(run, ORDERS_TOPIC, order, error) : obey(run, order, error);

    if (run->is_busy)
    {
        run->has_orders = true;
        run->order_mark = 0;
    }
    flow_value_release(order);
    return ok;
}

bool flow_orders_obey_next(FlowRun *run, FlowError *error)
{
    FlowLetterRow letter = {.topic = ORDERS_TOPIC};
    FlowValue *order;

    if (!flow_inbox_read_next(run, &letter, &order, error))
        return false;
    run->has_orders = letter.id != 0;
    run->order_mark = run->has_orders ? ++run->readied : 0;
    return !run->has_orders || (flow_orders_give(run, order, error) &&
                                flow_store_remove_letter(run->host, &letter, error));
}

void flow_orders_add_errand(FlowRun *run, int64_t instance_id, FlowValue *order)
{
    if (run->errands == NULL)
        run->errands = flow_list_new();
    flow_member_keep_int(order, "to", instance_id);
    flow_list_add(run->errands, order);
}

/* An instance that has been removed is owed nothing. */
bool flow_orders_run_errands(FlowEngine *engine, FlowPace pace, FlowValue *errands,
                             FlowError *error)
{
    for (size_t i = 0; i < flow_list_length(errands); i++)
    {
        const FlowValue *order = flow_list_get(errands, i);
        FlowRun *run;
        bool ok;

        if (!flow_run_acquire(engine, flow_member_int(order, "to", 0), true, pace, &run, error))
        {
            if (error->code != FLOW_ERROR_UNKNOWN_INSTANCE)
                return false;
            continue;
        }
        ok = flow_orders_give(run, flow_value_retain(order), error);
        if (!(run->is_busy ? ok : flow_run_close_into(run, ok, &errands, error)))
            return false;
    }
    return true;
}

bool flow_run_acquire(FlowEngine *engine, int64_t id, bool wait, FlowPace pace, FlowRun **run,
                      FlowError *error)
{
    *run = flow_run_find_open(engine, id);
    return *run != NULL || flow_run_open(engine, id, wait, pace, run, error);
}

bool flow_run_release(FlowRun *run, bool ok, FlowError *error)
{
    return run->is_busy ? ok : flow_run_close(run, ok, error);
}
