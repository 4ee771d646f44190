/*
 * Paths as the rows of jobs.
 */
#include <inttypes.h>

#include "engine/gate.h"
#include "engine/orders.h"
#include "engine/path.h"

static void read_visit(FlowVisit *visit, const FlowJobRow *job)
{
    visit->seq = job->seq;
    visit->attempt = job->attempt;
    visit->started_at = job->started_at;
    visit->lane = job->lane;
    visit->due_at = job->due_at;
    visit->deadline = job->deadline;
    visit->topic = job->topic;
    visit->queue = job->queue;
    visit->gate = job->gate;
    visit->has_passed_gate = job->gate != NULL && job->gate_turn == FLOW_NEVER;
    visit->gate_is_stored = visit->has_passed_gate;
    visit->is_stored = true;
    visit->was_sent = job->lane == FLOW_LANE_REQUEST && job->was_claimed;
    visit->is_in_flight = visit->was_sent && job->worker >= 0;
    visit->is_leased = job->lease != 0;

    /* An earlier worker may have sent it, and died. */
    visit->is_in_doubt |= visit->was_sent && job->strikes > 0;
}

static bool load_one(FlowRun *run, const FlowJobRow *job, FlowPath **path, FlowError *error)
{
    const FlowNode *node = flow_graph_find_id(run->graph, job->node);
    FlowValue *record;

    if (node == NULL || job->status != FLOW_PENDING)
        return flow_fail(error, FLOW_FAULT_DATABASE, "job %" PRId64 " does not fit its instance",
                         job->id);
    if (!flow_parse_record(job->state, &record, error))
        return false;
    *path = flow_path_new(run, (FlowPathKind)flow_member_int(record, "kind", 0),
                          flow_path_of_job(run, job->parent_id));
    (*path)->visit.node = node;
    flow_path_restore(*path, record);
    flow_value_release(record);
    read_visit(&(*path)->visit, job);
    flow_path_set_job(*path, job->id);
    return flow_parse_record(job->input, &(*path)->visit.input, error);
}

/* Ancestors are found from the inside out, and made from the outside in. */
bool flow_path_load(FlowRun *run, const FlowJobRow *job, FlowPath **path, FlowError *error)
{
    FlowJobRows ancestors = {0};

    if ((*path = flow_path_of_job(run, job->id)) != NULL)
        return true;
    for (int64_t id = job->parent_id; id != 0 && flow_path_of_job(run, id) == NULL;
         id = ancestors.items[ancestors.count++].parent_id)
    {
        ancestors.items =
            flow_arena_grow(&run->arena, ancestors.items, ancestors.count, sizeof(FlowJobRow));
        if (!flow_store_read_job(run->host, &run->arena, id, &ancestors.items[ancestors.count],
                                 error))
            return false;
    }
    while (ancestors.count > 0)
        if (!load_one(run, &ancestors.items[--ancestors.count], path, error))
            return false;
    return load_one(run, job, path, error);
}

bool flow_path_find(FlowRun *run, int64_t job_id, FlowPath **path, FlowError *error)
{
    FlowJobRow job;

    if ((*path = flow_path_of_job(run, job_id)) != NULL)
        return true;
    if (!flow_store_read_job(run->host, &run->arena, job_id, &job, error))
        return false;
    return job.instance_id != run->instance.id || job.status != FLOW_PENDING ||
           flow_path_load(run, &job, path, error);
}

static bool need_job_id(FlowPath *path, FlowError *error)
{
    FlowHost *host = path->run->host;
    int64_t id;

    if (path->visit.job_id != 0)
        return true;
    if (!host->next_id(host, &id, error))
        return false;
    flow_path_set_job(path, id);
    return true;
}

static FlowJobRow describe_job(const FlowPath *path)
{
    const FlowRun *run = path->run;
    const FlowVisit *visit = &path->visit;
    int64_t turn_from_now = flow_run_turn(run, run->now);

    return (FlowJobRow){
        .id = visit->job_id,
        .instance_id = run->instance.id,
        .definition_id = run->instance.definition.id,
        .parent_id = path->parent != NULL ? path->parent->visit.job_id : 0,
        .node = visit->node->id,
        .type = visit->node->type->name,
        .seq = visit->seq,
        .attempt = visit->attempt,
        .started_at = visit->started_at,
        .topic = visit->topic,
        .lane = visit->lane,
        .due_at = visit->due_at,
        .deadline = visit->deadline,
        .turn = visit->lane == FLOW_LANE_CLOCK ? visit->due_at : flow_run_turn(run, visit->due_at),
        .is_held = run->instance.status == FLOW_PAUSED,
        .gate = visit->gate,
        .gate_turn = visit->gate != NULL && !visit->has_passed_gate ? turn_from_now : FLOW_NEVER,
        .queue = visit->queue,
        .owner = run->instance.definition.owner,
        .queue_turn = visit->queue != NULL ? turn_from_now : FLOW_NEVER,
    };
}

static bool write_job(FlowPath *path, const FlowJobRow *job, FlowError *error)
{
    FlowRun *run = path->run;

    path->visit.gate_is_stored = path->visit.has_passed_gate;
    if (path->visit.is_stored)
        return flow_store_update_job(run->host, job, error);
    path->visit.is_stored = true;
    run->instance.open_jobs++;
    return flow_store_add_job(run->host, job, error);
}

bool flow_job_announce(FlowHost *host, const FlowJobRow *job, FlowError *error)
{
    if (job->turn != FLOW_NEVER)
        host->wake(host, (FlowWakeup){{job->lane, (int32_t)job->definition_id}, job->turn});
    return (job->queue == NULL || host->announce_tasks(host, job->queue, error)) &&
           (job->gate == NULL || job->gate_turn == FLOW_NEVER ||
            flow_gate_nudge(host, job->gate, host->now(host), error));
}

static bool write_texts(FlowPath *path, FlowArena *arena, FlowJobRow *job, FlowError *error)
{
    FlowValue *record;

    return flow_path_record(path, false, &record, error) &&
           flow_write_record(arena, flow_value_keep(arena, record), &job->state, error) &&
           (path->visit.input == NULL ||
            flow_write_record(arena, path->visit.input, &job->input, error));
}

bool flow_path_save(FlowPath *path, FlowError *error)
{
    FlowArena scratch = {0};
    FlowJobRow job;
    bool ok;

    if ((path->parent != NULL && !need_job_id(path->parent, error)) || !need_job_id(path, error))
        return false;
    job = describe_job(path);
    ok = write_texts(path, &scratch, &job, error) && write_job(path, &job, error) &&
         (job.is_held || flow_job_announce(path->run->host, &job, error));
    flow_arena_free(&scratch);
    path->is_unsaved = false;
    return ok;
}

static bool write_settled(FlowPath *path, const FlowOutcome *outcome, const char *topic,
                          FlowError *error)
{
    const FlowNodeType *type = path->visit.node->type;
    FlowArena scratch = {0};
    const char *failure = NULL;
    bool ok = (outcome->status == FLOW_RESOLVED ||
               flow_write_record(&scratch, outcome->result, &failure, error)) &&
              flow_store_settle_job(path->run->host, path->visit.job_id, outcome->status, topic,
                                    failure, error) &&
              (type->settled == NULL || type->settled(path, outcome->status, error));

    flow_arena_free(&scratch);
    path->run->instance.open_jobs--;
    return ok;
}

/* An opener that is retried revives the visit, with its URL, and a call must be kept till then. */
static bool may_be_revived(const FlowPath *path, const FlowOutcome *outcome)
{
    if (outcome->status == FLOW_RESOLVED)
        return false;
    while ((path = path->parent) != NULL)
        if (path->visit.node->retry != NULL &&
            path->visit.attempt < path->visit.node->retry->attempts)
            return true;
    return false;
}

bool flow_path_settle_job(FlowPath *path, const FlowOutcome *outcome, FlowError *error)
{
    FlowVisit *visit = &path->visit;
    FlowRun *run = path->run;

    /* A webhook's visit leaves a job with its topic, which tells a late call what became of it. */
    const char *topic = visit->node->type->takes_callbacks ? visit->topic : NULL;

    if (topic != NULL && !visit->is_stored && !flow_path_save(path, error))
        return false;
    if (visit->is_stored &&
        (!write_settled(path, outcome,
                        topic == NULL || may_be_revived(path, outcome) ? NULL : topic, error) ||
         (visit->gate != NULL && !flow_gate_nudge(run->host, visit->gate, run->now, error))))
        return false;
    if (visit->child_id != 0)
        flow_orders_add_errand(run, visit->child_id, flow_order_new(FLOW_ORDER_CALL_OFF));
    flow_path_set_job(path, 0);
    visit->child_id = 0;
    visit->is_overdue = false;
    visit->topic = topic;
    visit->queue = visit->gate = NULL;
    visit->deadline = FLOW_NEVER;
    visit->has_passed_gate = visit->gate_is_stored = visit->is_stored = visit->is_leased = false;
    visit->is_in_flight = visit->was_sent = path->is_unsaved = false;
    run->is_changed = true;
    return true;
}
