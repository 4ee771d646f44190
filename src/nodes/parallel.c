/*
 * parallel: open a branch behind each `branch` edge, in order, until the mode says what comes of
 * it.
 */
#include <stdlib.h>

#include "engine/fan.h"
#include "nodes/builtin.h"

typedef enum Mode
{
    MODE_ALL,
    MODE_ANY,
    MODE_RACE,
    MODE_ALL_SETTLED,
} Mode;

static const char *const mode_names[] = {"all", "any", "race", "all_settled", NULL};

typedef struct Join
{
    FlowPath *path;
    FlowValue **entries; /* by branch */
} Join;

static void compile(FlowBuilder *builder, FlowNode *node)
{
    Mode *mode = flow_build_alloc(builder, sizeof(Mode));

    *mode = (Mode)flow_field_choice(builder, "mode", mode_names, MODE_ALL);
    node->has_losers = *mode == MODE_ANY || *mode == MODE_RACE;
    node->config = mode;
}

static Mode mode_of(const FlowPath *path)
{
    return *(const Mode *)path->visit.node->config;
}

static bool run(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    return flow_fan_begin(path, (int64_t)path->visit.node->edges[FLOW_EDGE_BRANCH].count, outcome);
}

static bool branch_ended(FlowPath *path, FlowPath *branch, FlowBranchEnd end, FlowError *error)
{
    FlowFan *fan = path->visit.fan;
    FlowValue *record = NULL;

    if (end.status != FLOW_RESOLVED && (mode_of(path) == MODE_ALL || mode_of(path) == MODE_RACE))
        flow_value_replace(&fan->verdict, flow_value_retain(end.result));
    flow_results_forget(&branch->results, FLOW_NAME_LAST);
    if (flow_object_size(branch->results.values) + flow_object_size(branch->results.tickets) > 0)
    {
        end.record = record = flow_object_new();
        flow_results_save(&branch->results,
                          flow_graph_live_names(path->run->graph, path->visit.node), record);
    }
    flow_fan_log(fan, end);
    flow_value_release(record);
    return true;
}

static FlowValue *new_entry(FlowStatus status, const FlowValue *result)
{
    FlowValue *entry = flow_object_new();

    flow_object_set(entry, "status", flow_string_new(flow_status_names[status]));
    flow_object_set(entry, "result", flow_value_retain(result));
    return entry;
}

static void join_branch(void *context, FlowBranchEnd end)
{
    Join *join = context;

    join->entries[end.branch] = new_entry(end.status, end.result);
    flow_results_load(&join->path->results, end.record);
}

/* List the branches, and make their results the opener's. Those that have not ended are canceled.
 */
static bool join_all(FlowPath *path, FlowValue **list, FlowError *error)
{
    size_t count = (size_t)path->visit.fan->count;
    Join join = {path, flow_alloc(count * sizeof(FlowValue *))};
    bool ok = flow_fan_read_log(path, join_branch, &join, error);

    *list = flow_list_new();
    for (size_t i = 0; i < count; i++)
        flow_list_add(*list, join.entries[i] ? join.entries[i] : new_entry(FLOW_CANCELED, NULL));
    free(join.entries);
    return ok;
}

static bool finish(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    const FlowFan *fan = path->visit.fan;
    FlowValue *list;

    *outcome = (FlowOutcome){0};
    if (!join_all(path, &outcome->result, error))
        return false;
    if (fan->verdict != NULL)
    {
        flow_value_release(outcome->result);
        return flow_fan_pronounce(fan, outcome);
    }
    if (mode_of(path) != MODE_ANY || fan->done > 0)
        return true;
    list = flow_value_retain(outcome->result);
    flow_error_set(error, FLOW_ERROR_ALL_FAILED, "none of the branches resolved");
    flow_outcome_fail(outcome, FLOW_FAILED, error);
    outcome->is_retryable = true;

    /* Errors within errors could nest without end. */
    if (flow_check_size(list, path->scope.base.limits, error))
        flow_member_keep(outcome->result, "results", list);
    flow_value_release(list);
    return true;
}

static bool proceed(FlowPath *path, FlowOutcome *outcome, FlowError *error)
{
    FlowFan *fan = path->visit.fan;
    bool needs_one = path->visit.node->has_losers;
    bool has_reruns = !flow_stack_is_empty(&fan->reruns);
    bool has_more = has_reruns || fan->opened < fan->count;

    if (fan->verdict != NULL || (needs_one && fan->done > 0) || (!has_more && fan->running == 0))
        return finish(path, outcome, error);
    if (!has_more || !flow_fan_may_open(path))
        return true;
    if (has_reruns)
        return flow_fan_reopen(path, error);
    flow_fan_open(path, &path->visit.node->edges[FLOW_EDGE_BRANCH].items[fan->opened]);
    return true;
}

const FlowNodeType flow_node_parallel = {
    .name = "parallel",
    .keys = FLOW_KEYS("mode"),
    .compile = compile,
    .run = run,
    .proceed = proceed,
    .branch_ended = branch_ended,
};
