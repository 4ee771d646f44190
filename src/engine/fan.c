#include "engine/fan.h"

#include <stdlib.h>

#include "value/number.h"

bool flow_fan_begin(FlowPath *path, int64_t count, FlowOutcome *outcome)
{
    path->visit.fan = flow_alloc(sizeof(FlowFan));
    path->visit.fan->count = count;
    return flow_outcome_wait(outcome, FLOW_NEVER, NULL);
}

void flow_fan_free(FlowFan *fan)
{
    if (fan == NULL)
        return;
    flow_value_release(fan->verdict);
    flow_stack_free(&fan->items);
    flow_stack_free(&fan->log);
    flow_stack_free(&fan->reruns);
    free(fan);
}

bool flow_fan_may_open(FlowPath *path)
{
    path->visit.fan->needs_worker = !flow_run_may_go_on(path->run);
    return !path->visit.fan->needs_worker;
}

FlowPath *flow_fan_open(FlowPath *path, const FlowEdge *edge)
{
    FlowFan *fan = path->visit.fan;
    FlowPath *child;

    flow_path_make_ready(path);
    if (edge->target->region != edge->region)
    {
        flow_fan_log(fan, (FlowBranchEnd){.branch = fan->opened++});
        fan->done++;
        return NULL;
    }
    child = flow_path_new(path->run, FLOW_PATH_BRANCH, path);
    child->branch = fan->opened++;
    fan->running++;
    flow_path_arrive(child, edge->target);
    if (path->visit.node->type->has_rounds)
        child->round_id = child->visit.seq;
    flow_path_make_ready(child);
    return child;
}

bool flow_fan_reopen(FlowPath *path, FlowError *error)
{
    FlowFan *fan = path->visit.fan;

    fan->running++;
    flow_path_make_ready(path);
    return flow_path_revive_next(path->run, FLOW_PATH_BRANCH, path, &fan->reruns, error);
}

/* An entry is [branch, status, result, record, wreck], without the last two if it has neither. */
void flow_fan_log(FlowFan *fan, FlowBranchEnd end)
{
    FlowValue *entry = flow_list_new();

    flow_list_add(entry, flow_int_new(end.branch));
    flow_list_add(entry, flow_int_new(end.status));
    flow_list_add(entry, flow_value_retain(end.result));
    if (end.record != NULL || end.wreck != 0)
    {
        flow_list_add(entry, flow_value_retain(end.record));
        flow_list_add(entry, flow_int_new(end.wreck));
    }
    flow_stack_push(&fan->log, entry);
}

bool flow_fan_read_log(FlowPath *path, FlowLogVisitor visit, void *context, FlowError *error)
{
    FlowStack log = flow_stack_copy(&path->visit.fan->log);
    FlowValue *entry;
    bool ok = true;

    while (!flow_stack_is_empty(&log) && (ok = flow_stack_pop(path->run, &log, &entry, error)))
    {
        visit(context, (FlowBranchEnd){
                           .branch = flow_item_int(entry, 0),
                           .status = (FlowStatus)flow_item_int(entry, 1),
                           .result = flow_list_get(entry, 2),
                           .record = flow_list_get(entry, 3),
                           .wreck = flow_item_int(entry, 4),
                       });
        flow_value_release(entry);
    }
    flow_stack_free(&log);
    return ok;
}

static void sort_out(void *context, FlowBranchEnd end)
{
    FlowFan *sorted = context;

    if (end.wreck != 0)
        flow_stack_push(&sorted->reruns, flow_int_new(end.wreck));
    else
        flow_fan_log(sorted, end);
}

bool flow_fan_rewind(FlowPath *path, FlowError *error)
{
    FlowFan *fan = path->visit.fan;
    FlowFan sorted = {.reruns = fan->reruns};
    bool ok = flow_fan_read_log(path, sort_out, &sorted, error);

    flow_stack_free(&fan->log);
    fan->log = sorted.log;
    fan->reruns = sorted.reruns;
    fan->failed = 0;
    flow_value_replace(&fan->verdict, NULL);
    return ok;
}

bool flow_fan_pronounce(const FlowFan *fan, FlowOutcome *outcome)
{
    outcome->status = flow_failure_status(fan->verdict);
    outcome->result = flow_object_new_copy(fan->verdict);
    outcome->is_retryable = true;
    return true;
}

bool flow_fan_save(FlowRun *run, FlowFan *fan, FlowValue *record, FlowError *error)
{
    FlowValue *saved = flow_object_new();

    flow_object_set(record, "fan", saved);
    flow_member_keep_int(saved, "count", fan->count);
    flow_member_keep_int(saved, "opened", fan->opened);
    flow_member_keep_int(saved, "running", fan->running);
    flow_member_keep_int(saved, "done", fan->done);
    flow_member_keep_int(saved, "failed", fan->failed);
    flow_member_keep_int(saved, "weight", fan->weight);
    flow_member_keep_int(saved, "is_closed", fan->is_closed);
    flow_member_keep(saved, "verdict", fan->verdict);
    return flow_stack_save(run, &fan->items, saved, "items", error) &&
           flow_stack_save(run, &fan->log, saved, "log", error) &&
           flow_stack_save(run, &fan->reruns, saved, "reruns", error);
}

FlowFan *flow_fan_load(const FlowValue *record)
{
    const FlowValue *saved = flow_object_get(record, "fan");
    FlowFan *fan;

    if (saved == NULL)
        return NULL;
    fan = flow_alloc(sizeof(FlowFan));
    *fan = (FlowFan){
        .count = flow_member_int(saved, "count", 0),
        .opened = flow_member_int(saved, "opened", 0),
        .running = flow_member_int(saved, "running", 0),
        .done = flow_member_int(saved, "done", 0),
        .failed = flow_member_int(saved, "failed", 0),
        .weight = flow_member_int(saved, "weight", 0),
        .is_closed = flow_member_int(saved, "is_closed", 0) != 0,
        .verdict = flow_value_retain(flow_object_get(saved, "verdict")),
        .items = flow_stack_load(saved, "items"),
        .log = flow_stack_load(saved, "log"),
        .reruns = flow_stack_load(saved, "reruns"),
    };
    return fan;
}
