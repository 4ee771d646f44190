#include "engine/path.h"

#include <inttypes.h>
#include <stdlib.h>

#include "engine/convert.h"
#include "value/number.h"

/* In the lanes that are served at once, each level of priority counts as having waited this long.
 */
#define PRIORITY_HEAD_START FLOW_DAY

FlowPath *flow_path_new(FlowRun *run)
{
    FlowPath *path = flow_alloc(sizeof(FlowPath));

    path->run = run;
    path->scope = flow_scope_new(run, path);
    TAILQ_INSERT_TAIL(&run->paths, path, among_all);
    return path;
}

static void clear_visit(FlowVisit *visit)
{
    flow_value_release(visit->input);
    flow_value_release(visit->state);
}

void flow_path_free(FlowPath *path)
{
    flow_path_make_unready(path);
    TAILQ_REMOVE(&path->run->paths, path, among_all);
    clear_visit(&path->visit);
    flow_value_release(path->results);
    flow_value_release(path->last);
    flow_value_release(path->callbacks);
    free(path);
}

void flow_path_arrive(FlowPath *path, const FlowNode *node)
{
    clear_visit(&path->visit);
    path->visit = (FlowVisit){
        .node = node,
        .seq = ++path->run->instance.visits,
        .attempt = 1,
        .started_at = path->run->now,
        .due_at = FLOW_NEVER,
    };
    path->is_unsaved = false;
}

void flow_path_make_ready(FlowPath *path)
{
    flow_path_make_unready(path);
    TAILQ_INSERT_HEAD(&path->run->ready, path, among_ready);
    path->is_ready = true;
}

void flow_path_make_unready(FlowPath *path)
{
    if (path->is_ready)
        TAILQ_REMOVE(&path->run->ready, path, among_ready);
    path->is_ready = false;
}

void flow_path_suspend(FlowPath *path, FlowLane lane, FlowTime due_at)
{
    path->visit.lane = lane;
    path->visit.due_at = due_at;
    path->is_unsaved = path->run->is_changed = true;
}

void flow_path_hand_over(FlowPath *path, FlowTime at)
{
    const FlowVisit *visit = &path->visit;
    FlowTime now = path->run->now;
    bool is_slow = visit->phase == FLOW_PHASE_POSTPONED ||
                   (visit->node->background && visit->node->type->can_be_slow);

    if (at > now)
        flow_path_suspend(path, FLOW_LANE_CLOCK, at);
    else
        flow_path_suspend(path, is_slow ? FLOW_LANE_SLOW : FLOW_LANE_RUN, now);
}

bool flow_path_timeout(FlowPath *path, FlowDuration *timeout, FlowError *error)
{
    return flow_scope_span(&path->scope, &path->visit.node->timeout, timeout, error) ||
           flow_context(error, "timeout");
}

static void set_if_any(FlowValue *record, const char *key, const FlowValue *value)
{
    if (value != NULL)
        flow_object_set(record, key, flow_value_retain(value));
}

static void set_if_nonzero(FlowValue *record, const char *key, int64_t number)
{
    if (number != 0)
        flow_object_set(record, key, flow_int_new(number));
}

static FlowValue *new_live_results(const FlowPath *path)
{
    const FlowValue *names = flow_graph_live_names(path->run->graph, path->visit.node);
    FlowValue *live = NULL;

    FLOW_FOREACH_MEMBER (member, path->results)
        if (flow_object_find(names, member.key, NULL))
        {
            if (live == NULL)
                live = flow_object_new();
            flow_object_set(live, member.key, flow_value_retain(member.value));
        }
    return live;
}

static FlowValue *new_record(const FlowPath *path)
{
    const FlowVisit *visit = &path->visit;
    FlowValue *record = flow_object_new();
    FlowValue *live = new_live_results(path);

    set_if_nonzero(record, "phase", visit->phase);
    set_if_nonzero(record, "times_out", visit->times_out);
    set_if_nonzero(record, "steps", path->steps);
    set_if_any(record, "own", visit->state);
    set_if_any(record, "callbacks", path->callbacks);
    set_if_any(record, "nodes", live);

    /* Only an `end` node can make the result before it the output. */
    if (path->run->graph->can_end_early && visit->phase != FLOW_PHASE_WAITING)
        set_if_any(record, "last", path->last);
    flow_value_release(live);
    return record;
}

FlowValue *flow_job_node_state(const FlowValue *record)
{
    return flow_object_get(record, "own");
}

static void read_record(FlowPath *path, const FlowValue *record)
{
    path->visit.phase = (FlowPhase)flow_member_int(record, "phase", 0);
    path->visit.times_out = flow_member_int(record, "times_out", 0) != 0;
    path->steps = flow_member_int(record, "steps", 0);
    path->visit.state = flow_value_retain(flow_job_node_state(record));
    path->callbacks = flow_value_retain(flow_object_get(record, "callbacks"));
    path->results = flow_value_retain(flow_object_get(record, "nodes"));
    path->last = flow_value_retain(flow_object_get(record, "last"));
}

bool flow_path_load(FlowRun *run, const FlowJobRow *job, FlowPath **result, FlowError *error)
{
    FlowPath *path = *result = flow_path_new(run);
    FlowValue *record;

    path->visit = (FlowVisit){
        .node = flow_graph_find_id(run->graph, job->node),
        .seq = job->seq,
        .attempt = job->attempt,
        .started_at = job->started_at,
        .job_id = job->id,
        .lane = job->lane,
        .due_at = job->due_at,
        .topic = job->topic,
    };
    if (path->visit.node == NULL)
        return flow_fail(error, FLOW_FAULT_DATABASE, "job %" PRId64 " is at no node of its flow",
                         job->id);
    if (!flow_parse_record(job->input, &path->visit.input, error) ||
        !flow_parse_record(job->state, &record, error))
        return false;
    read_record(path, record);
    flow_value_release(record);
    return true;
}

static FlowJobRow describe_job(const FlowPath *path)
{
    const FlowInstanceRow *instance = &path->run->instance;
    const FlowVisit *visit = &path->visit;
    int64_t head_start = (instance->priority + FLOW_MAX_PRIORITY) * PRIORITY_HEAD_START;

    return (FlowJobRow){
        .id = visit->job_id,
        .instance_id = instance->id,
        .definition_id = instance->definition.id,
        .node = visit->node->id,
        .type = visit->node->type->name,
        .seq = visit->seq,
        .attempt = visit->attempt,
        .started_at = visit->started_at,
        .lane = visit->lane,
        .due_at = visit->due_at,
        .turn = visit->lane == FLOW_LANE_CLOCK ? visit->due_at : visit->due_at - head_start,
        .topic = visit->topic,
    };
}

static bool write_job(FlowPath *path, FlowJobRow *job, FlowError *error)
{
    FlowRun *run = path->run;

    if (job->id != 0)
        return flow_store_update_job(run->host, job, error);
    if (!run->host->next_id(run->host, &job->id, error))
        return false;
    path->visit.job_id = job->id;
    run->instance.open_jobs++;
    return flow_store_add_job(run->host, job, error);
}

bool flow_path_save(FlowPath *path, FlowError *error)
{
    FlowHost *host = path->run->host;
    FlowJobRow job = describe_job(path);
    FlowArena scratch = {0};
    bool ok = flow_write_record(&scratch, flow_value_keep(&scratch, new_record(path)), &job.state,
                                error) &&
              (path->visit.input == NULL ||
               flow_write_record(&scratch, path->visit.input, &job.input, error)) &&
              write_job(path, &job, error);

    flow_arena_free(&scratch);
    path->is_unsaved = false;
    if (ok && job.turn != FLOW_NEVER)
        host->wake(host, (FlowWakeup){{job.lane, (int32_t)job.definition_id}, job.turn});
    return ok;
}

bool flow_path_settle_job(FlowPath *path, FlowStatus status, FlowError *error)
{
    FlowVisit *visit = &path->visit;
    int64_t id;

    /* A webhook's visit leaves a job with its topic, which tells a late call what became of it. */
    const char *topic = visit->node->type->takes_callbacks ? visit->topic : NULL;

    if (topic != NULL && visit->job_id == 0 && !flow_path_save(path, error))
        return false;
    path->is_unsaved = false;
    id = visit->job_id;
    if (id == 0)
        return true;
    visit->job_id = 0;
    path->run->instance.open_jobs--;
    return flow_store_settle_job(path->run->host, id, status, topic, error);
}
