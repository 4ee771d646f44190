/*
 * The end of an instance. Unless it resolved, it is `undoing` until what could not be canceled has
 * drained and its visits have been undone, one at a time and the newest first. No job outlives it.
 */
#include <inttypes.h>
#include <stdio.h>

#include "engine/keeper.h"
#include "engine/orders.h"
#include "value/number.h"

#define MAX_FAILED_UNDOS 100 /* in the instance's error; all are in its history */

bool flow_path_note_undo(FlowPath *path, FlowError *error)
{
    const FlowEdges *edges = &path->visit.node->edges[FLOW_EDGE_UNDO];
    FlowValue *record;

    /* A loop that is rerun noted its undo when it first resolved. */
    if (edges->count == 0 || path->kind == FLOW_PATH_RERUN)
        return true;
    record = flow_object_new();
    flow_stack_push(&path->run->ledger.undos, record);
    flow_visit_name_deed(&path->visit);
    flow_member_keep_int(record, "deed", path->visit.deed);
    flow_object_set(record, "node", flow_string_new(edges->items[0].target->id));
    return flow_path_record_results(path, edges->items[0].target, true, record, error);
}

void flow_run_note_failed_undo(FlowRun *run, const FlowValue *failure)
{
    const FlowValue *earlier = flow_object_get(run->error, "undo");
    FlowValue *failures;

    if (flow_list_length(earlier) >= MAX_FAILED_UNDOS)
        return;
    failures = flow_list_new();
    for (size_t i = 0; i < flow_list_length(earlier); i++)
        flow_list_add(failures, flow_value_retain(flow_list_get(earlier, i)));
    flow_list_add(failures, flow_value_retain(failure));
    flow_value_replace(&run->error, flow_object_new_copy(run->error));
    flow_object_set(run->error, "undo", failures);
}

/* Note that a deed is being undone. False if it has been before. */
static bool take_deed(FlowLedger *ledger, int64_t deed)
{
    char key[24];

    (void)snprintf(key, sizeof(key), "%" PRId64, deed);
    if (flow_object_find(ledger->undone_deeds, key, NULL))
        return false;
    if (ledger->undone_deeds == NULL)
        ledger->undone_deeds = flow_object_new();
    flow_object_set(ledger->undone_deeds, key, NULL);
    return true;
}

static void begin_undo(FlowRun *run, const FlowValue *record)
{
    FlowPath *path = flow_path_new(run, FLOW_PATH_UNDO, NULL);

    flow_path_arrive(path, flow_graph_find_id(run->graph, flow_member_text(record, "node")));
    path->round_id = path->visit.seq;
    flow_results_load(&path->results, record);
    flow_path_make_ready(path);
    run->ledger.has_undone = run->is_changed = true;
}

static bool begin_next_undo(FlowRun *run, FlowError *error)
{
    while (TAILQ_EMPTY(&run->ready) && !flow_stack_is_empty(&run->ledger.undos))
    {
        FlowValue *record;
        int64_t deed;

        if (!flow_stack_pop(run, &run->ledger.undos, &record, error))
            return false;
        deed = flow_member_int(record, "deed", 0);
        if (deed == 0 || take_deed(&run->ledger, deed))
            begin_undo(run, record);
        flow_value_release(record);
    }
    return true;
}

/* Parts are kept only for as long as flow_retry() might need them. */
static bool tidy_up(FlowRun *run, FlowError *error)
{
    FlowLedger *ledger = &run->ledger;

    flow_parts_forget(run->engine, run->instance.id);
    flow_value_replace(&ledger->undone_deeds, NULL);
    ledger->is_rerunning = ledger->was_queued = false;
    ledger->has_completed =
        (ledger->has_completed || run->error == NULL) && !flow_stack_is_empty(&ledger->reruns);
    if (ledger->has_undone || (ledger->wreck == 0 && !ledger->has_completed))
    {
        flow_stack_free(&ledger->reruns);
        ledger->wreck = 0;
    }

    /* A rerun that is canceled undoes the first run's work too. */
    if (flow_stack_is_empty(&ledger->reruns))
        flow_stack_free(&ledger->undos);
    if (!ledger->has_parts || ledger->wreck != 0 || !flow_stack_is_empty(&ledger->reruns))
        return true;
    ledger->has_parts = false;
    return flow_store_remove_parts(run->host, run->instance.id, error);
}

static bool finish(FlowRun *run, FlowError *error)
{
    FlowInstanceRow *instance = &run->instance;

    instance->status = run->error != NULL ? flow_failure_status(run->error) : FLOW_RESOLVED;
    instance->finished_at = run->now;
    run->is_changed = true;
    if (instance->root_id != 0 && !run->reports_directly)
        flow_run_report_to_parent(run);
    return flow_keeper_dismiss(run, error) && tidy_up(run, error);
}

bool flow_run_end(FlowRun *run, FlowValue *failure, FlowError *error)
{
    bool was_paused = run->instance.status == FLOW_PAUSED;

    flow_value_replace(&run->error, failure);
    run->instance.status = FLOW_UNDOING;
    run->is_changed = true;
    if ((was_paused && !flow_run_hold_jobs(run, false, error)) ||
        !flow_run_cancel_paths(run, failure != NULL, error))
        return false;
    if (failure == NULL)
        return finish(run, error);
    flow_keeper_stand_by(run);
    return true;
}

bool flow_run_end_with(FlowRun *run, FlowStatus status, const FlowNode *node, FlowError *error)
{
    FlowOutcome outcome = {0};

    flow_outcome_fail(&outcome, status, error);
    flow_outcome_complete(&outcome, node);
    return flow_run_end(run, outcome.result, error);
}

static bool is_idle(const FlowRun *run)
{
    const FlowPath *keeper = run->keeper;

    return TAILQ_FIRST(&run->paths) == keeper && TAILQ_LAST(&run->paths, FlowPathList) == keeper &&
           run->instance.open_jobs == (keeper != NULL && keeper->visit.is_stored);
}

bool flow_run_wind_down(FlowRun *run, FlowError *error)
{
    FlowStatus status = run->instance.status;

    if (status != FLOW_UNDOING && !(run->ledger.is_rerunning && status == FLOW_WAITING))
        return true;
    if (!flow_keeper_load(run, error))
        return false;
    if (!is_idle(run))
        return true;
    if (status == FLOW_UNDOING && !begin_next_undo(run, error))
        return false;
    return !TAILQ_EMPTY(&run->ready) || finish(run, error);
}
