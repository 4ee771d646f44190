/*
 * Paths as values: the state of a job, or a wreck.
 */
#include <string.h>

#include "engine/fan.h"
#include "engine/gate.h"
#include "value/number.h"

FlowValue *flow_record_node_state(const FlowValue *record)
{
    return flow_object_get(record, "own");
}

bool flow_path_record_results(FlowPath *path, const FlowNode *node, bool whole, FlowValue *record,
                              FlowError *error)
{
    const FlowValue *names = flow_graph_live_names(path->run->graph, node);

    for (; path != NULL; path = whole ? path->parent : NULL)
    {
        if (!flow_results_lighten(path->run, &path->results, names, error))
            return false;
        flow_results_save(&path->results, names, record);
    }
    return true;
}

/* The latest result matters only where the path may end, or be ended, before there is another. */
static void keep_last(FlowPath *path)
{
    const FlowVisit *visit = &path->visit;
    bool is_needed = visit->phase == FLOW_PHASE_RESOLVED ||
                     (path->kind == FLOW_PATH_MAIN && path->run->graph->can_end_early &&
                      (visit->phase != FLOW_PHASE_WAITING || visit->fan != NULL));

    if (!path->has_last)
        return;
    if (is_needed)
    {
        flow_results_set(&path->results, FLOW_NAME_LAST, path->last);
        flow_value_replace(&path->last, NULL);
        path->has_last = false;
    }
    else
        flow_results_forget(&path->results, FLOW_NAME_LAST);
}

bool flow_path_record(FlowPath *path, bool whole, FlowValue **result, FlowError *error)
{
    const FlowVisit *visit = &path->visit;
    FlowValue *record = *result = flow_object_new();

    flow_member_keep_int(record, "kind", path->kind);
    flow_member_keep_int(record, "branch", path->branch);
    flow_member_keep_int(record, "steps", path->steps);
    flow_member_keep_int(record, "round", path->round_id);
    flow_member_keep(record, "callbacks", path->callbacks);
    flow_member_keep_int(record, "phase", visit->phase);
    flow_member_keep_int(record, "child", visit->child_id);
    flow_member_keep_int(record, "overdue", visit->is_overdue);
    flow_member_keep_int(record, "in_doubt", visit->is_in_doubt);
    flow_member_keep_int(record, "deed", visit->deed);
    flow_member_keep(record, "own", visit->state);
    if (visit->handle != NULL)
        flow_object_set(record, "handle", flow_string_new(visit->handle));
    if (visit->gate != NULL && !visit->has_passed_gate)
        flow_gate_record(visit->node->limit, record);
    keep_last(path);
    if (flow_path_record_results(path, visit->node, whole, record, error) &&
        (visit->fan == NULL || flow_fan_save(path->run, visit->fan, record, error)))
        return true;
    flow_value_replace(result, NULL);
    return false;
}

void flow_path_restore(FlowPath *path, const FlowValue *record)
{
    FlowVisit *visit = &path->visit;

    path->branch = flow_member_int(record, "branch", 0);
    path->steps = flow_member_int(record, "steps", 0);
    path->round_id = flow_member_int(record, "round", 0);
    path->callbacks = flow_value_retain(flow_object_get(record, "callbacks"));
    visit->phase = (FlowPhase)flow_member_int(record, "phase", 0);
    visit->child_id = flow_member_int(record, "child", 0);
    visit->is_overdue = flow_member_int(record, "overdue", 0) != 0;
    visit->is_in_doubt = flow_member_int(record, "in_doubt", 0) != 0;
    visit->deed = flow_member_int(record, "deed", 0);
    visit->state = flow_value_retain(flow_record_node_state(record));
    visit->handle = flow_arena_strdup(&path->run->arena, flow_member_text(record, "handle"));
    visit->fan = flow_fan_load(record);
    flow_results_load(&path->results, record);
}

void flow_visit_name_deed(FlowVisit *visit)
{
    if (visit->is_in_doubt && visit->deed == 0)
        visit->deed = visit->seq;
}

bool flow_path_wreck(FlowPath *path, bool whole, int64_t *wreck, FlowError *error)
{
    const FlowVisit *visit = &path->visit;
    FlowValue *record;
    bool ok;

    flow_visit_name_deed(&path->visit);
    if (!flow_path_record(path, whole, &record, error))
        return false;
    flow_object_set(record, "node", flow_string_new(visit->node->id));

    /* A request that may have been acted on must go again as it was, with the same key. So must a
     * fan. */
    if (visit->is_in_doubt || visit->fan != NULL)
        flow_member_keep(record, "input", visit->input);
    if (visit->node->type->takes_callbacks && visit->topic != NULL)
        flow_object_set(record, "topic", flow_string_new(visit->topic));
    ok = flow_part_write(path->run, record, wreck, error);
    flow_value_release(record);
    return ok;
}

bool flow_path_revive(FlowRun *run, FlowPathKind kind, FlowPath *parent, int64_t wreck,
                      FlowError *error)
{
    FlowValue *record;
    FlowVisit *visit;
    FlowPath *path;

    if (!flow_part_read(run, wreck, &record, error))
        return false;
    path = flow_path_new(run, kind, parent);
    visit = &path->visit;
    flow_path_arrive(path, flow_graph_find_id(run->graph, flow_member_text(record, "node")));
    flow_path_restore(path, record);
    path->steps = 0;
    visit->child_id = 0;
    visit->is_overdue = false;
    visit->input = flow_value_retain(flow_object_get(record, "input"));
    visit->topic = flow_arena_strdup(&run->arena, flow_member_text(record, "topic"));
    if (visit->phase != FLOW_PHASE_RESOLVED)
        visit->phase = FLOW_PHASE_ARRIVED;
    flow_value_release(record);
    flow_path_make_ready(path);
    return true;
}

bool flow_path_revive_next(FlowRun *run, FlowPathKind kind, FlowPath *parent, FlowStack *wrecks,
                           FlowError *error)
{
    FlowValue *value;
    int64_t wreck = 0;

    if (!flow_stack_pop(run, wrecks, &value, error))
        return false;
    flow_int_get(value, &wreck);
    flow_value_release(value);
    return flow_path_revive(run, kind, parent, wreck, error);
}
