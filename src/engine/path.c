#include "engine/path.h"

#include "base/hash.h"
#include "engine/fan.h"

typedef struct FlowJobEntry
{
    int64_t job_id;
    FlowPath *path;
    UT_hash_handle hh;
} FlowJobEntry;

FlowPath *flow_path_new(FlowRun *run, FlowPathKind kind, FlowPath *parent)
{
    FlowPath *path = flow_alloc(sizeof(FlowPath));

    path->run = run;
    path->kind = kind;
    path->parent = parent;
    path->scope = flow_scope_new(run, path);
    TAILQ_INIT(&path->children);
    TAILQ_INSERT_TAIL(&run->paths, path, among_all);
    if (parent != NULL)
        TAILQ_INSERT_TAIL(&parent->children, path, among_siblings);
    if (kind == FLOW_PATH_KEEPER)
        run->keeper = path;
    return path;
}

FlowPath *flow_path_of_job(const FlowRun *run, int64_t job_id)
{
    FlowJobEntry *entry;

    HASH_FIND(hh, run->paths_by_job, &job_id, sizeof(job_id), entry);
    return entry != NULL ? entry->path : NULL;
}

void flow_path_set_job(FlowPath *path, int64_t job_id)
{
    FlowRun *run = path->run;

    if (path->entry != NULL)
        HASH_DEL(run->paths_by_job, path->entry);
    free(path->entry);
    path->entry = NULL;
    path->visit.job_id = job_id;
    if (job_id == 0)
        return;
    path->entry = flow_alloc(sizeof(FlowJobEntry));
    path->entry->job_id = job_id;
    path->entry->path = path;
    HASH_ADD(hh, run->paths_by_job, job_id, sizeof(job_id), path->entry);
}

static void clear_visit(FlowPath *path)
{
    flow_path_set_job(path, 0);
    flow_value_release(path->visit.input);
    flow_value_release(path->visit.state);
    flow_fan_free(path->visit.fan);
}

void flow_path_free(FlowPath *path)
{
    FlowRun *run = path->run;

    flow_path_make_unready(path);
    TAILQ_REMOVE(&run->paths, path, among_all);
    if (path->parent != NULL)
        TAILQ_REMOVE(&path->parent->children, path, among_siblings);
    if (run->keeper == path)
        run->keeper = NULL;
    clear_visit(path);
    flow_results_free(&path->results);
    flow_value_release(path->last);
    flow_value_release(path->callbacks);
    free(path);
}

void flow_path_arrive(FlowPath *path, const FlowNode *node)
{
    clear_visit(path);
    path->visit = (FlowVisit){
        .node = node,
        .seq = path->kind == FLOW_PATH_KEEPER ? 0 : ++path->run->instance.visits,
        .attempt = 1,
        .started_at = path->run->now,
        .due_at = FLOW_NEVER,
        .deadline = FLOW_NEVER,
    };
    path->is_unsaved = false;
}

void flow_path_make_ready(FlowPath *path)
{
    flow_path_make_unready(path);
    TAILQ_INSERT_HEAD(&path->run->ready, path, among_ready);
    path->is_ready = true;
    path->readied_as = ++path->run->readied;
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
    FlowTime now = path->run->now;

    flow_path_suspend(path, at > now ? FLOW_LANE_CLOCK : FLOW_LANE_RUN, flow_max(at, now));
}

void flow_path_note_waiting(FlowPath *path)
{
    path->steps = 0;
    while ((path = path->parent) != NULL)
    {
        path->is_unsaved |= path->steps != 0 && path->visit.is_stored;
        path->steps = 0;
    }
}

bool flow_path_timeout(FlowPath *path, FlowDuration *timeout, FlowError *error)
{
    return flow_scope_span(&path->scope, &path->visit.node->timeout, timeout, error) ||
           flow_context(error, "timeout");
}
