#include "engine/gate.h"

#include <inttypes.h>
#include <string.h>

#define PASSES_AT_ONCE 256
#define LOCK_RETRY_INTERVAL (25 * FLOW_MILLISECOND)

/* A worker that is late makes up for this much, or no rate could be higher than its own. */
#define CATCH_UP (10 * FLOW_MILLISECOND)

void flow_gate_record(const FlowLimit *limit, FlowValue *record)
{
    flow_member_keep_int(record, "concurrency", limit->concurrency);
    flow_member_keep_int(record, "interval", limit->interval);
}

bool flow_gate_nudge(FlowHost *host, const char *gate, FlowTime at, FlowError *error)
{
    host->wake(host, (FlowWakeup){FLOW_GATES, at});
    return flow_store_add_nudge(host, gate, at, error);
}

/* A node's key is shared by all its owner's flows. Names hold no line break, so none can collide.
 */
static void write_name(const FlowPath *path, const char *key, FlowBuffer *name)
{
    const FlowRun *run = path->run;

    if (path->kind == FLOW_PATH_KEEPER)
        flow_buffer_printf(name, "flow\n%s\n%s", run->version->flow, key != NULL ? key : "");
    else if (key == NULL)
        flow_buffer_printf(name, "node\n%s\n%s", run->version->flow, path->visit.node->id);
    else
        flow_buffer_printf(name, "key\n%" PRId64 "\n%s", run->instance.definition.owner, key);
}

static bool name_gate(FlowPath *path, FlowError *error)
{
    const FlowTemplate *template = path->visit.node->limit->key;
    const char *field = path->kind == FLOW_PATH_KEEPER ? "concurrency.key" : "limit.key";
    FlowArena *arena = &path->run->arena;
    const char *key = NULL;
    FlowBuffer name = {0};
    FlowValue *value;

    if (!flow_render_field(&path->scope.base, field, template, &value, error))
        return false;
    if (template != NULL && !flow_to_key(flow_run_lend(path->run, value), arena, &key, error))
        return flow_context(error, "%s", field);
    write_name(path, key, &name);
    path->visit.gate = flow_arena_strdup(arena, name.data);
    flow_buffer_free(&name);
    return true;
}

/* Those who have passed within runs that are still open, and whose rows do not say so yet. */
static int64_t count_unsaved(const FlowRun *run, const char *gate)
{
    const FlowPath *path;
    int64_t count = 0;

    for (; run != NULL; run = run->outer)
        TAILQ_FOREACH (path, &run->paths, among_all)
            count += path->visit.has_passed_gate && !path->visit.gate_is_stored &&
                     strcmp(path->visit.gate, gate) == 0;
    return count;
}

static bool has_room(FlowPath *path, FlowArena *scratch, bool *has_room, FlowError *error)
{
    const FlowVisit *visit = &path->visit;
    FlowHost *host = path->run->host;
    int64_t concurrency = visit->node->limit->concurrency;
    const char *first;
    int64_t passed = 0;

    if (!flow_store_first_at_gate(host, scratch, visit->gate, &first, error) ||
        (first == NULL && concurrency > 0 &&
         !flow_store_count_passed(host, scratch, visit->gate, &passed, error)))
        return false;
    *has_room = first == NULL &&
                (concurrency == 0 || passed + count_unsaved(path->run, visit->gate) < concurrency);
    return true;
}

/* A gate's new row gets a nudge, as that is how a worker comes to remove it again. */
static bool try_to_pass(FlowPath *path, FlowArena *scratch, FlowError *error)
{
    FlowVisit *visit = &path->visit;
    FlowHost *host = path->run->host;
    FlowDuration interval = visit->node->limit->interval;
    FlowTime now = host->now(host);
    FlowTime next_at = 0;
    bool is_locked = false;
    bool is_free = false;

    if ((!host->has_fixed_snapshot(host) &&
         !host->try_gate(host, visit->gate, &is_locked, error)) ||
        (is_locked && interval > 0 &&
         !flow_store_get_gate(host, scratch, visit->gate, &next_at, error)) ||
        (is_locked && next_at <= now && !has_room(path, scratch, &is_free, error)))
        return false;
    visit->has_passed_gate = is_free;
    return !is_free || interval == 0 ||
           (flow_store_set_gate(host, visit->gate, now + interval, error) &&
            (next_at != 0 || flow_gate_nudge(host, visit->gate, now + interval, error)));
}

bool flow_gate_approach(FlowPath *path, bool *has_passed, FlowError *error)
{
    FlowArena scratch = {0};
    bool ok;

    *has_passed = path->visit.node->limit == NULL || path->visit.has_passed_gate;
    if (*has_passed)
        return true;
    ok = name_gate(path, error) && try_to_pass(path, &scratch, error);
    flow_arena_free(&scratch);
    *has_passed = path->visit.has_passed_gate;
    if (!ok || *has_passed)
        return ok;
    flow_path_note_waiting(path);
    flow_path_suspend(path, FLOW_LANE_CLOCK, FLOW_NEVER);
    return true;
}

static bool read_limit(const char *state, FlowLimit *limit, FlowError *error)
{
    FlowValue *record;

    if (!flow_parse_record(state, &record, error))
        return false;
    limit->concurrency = flow_member_int(record, "concurrency", 0);
    limit->interval = flow_member_int(record, "interval", 0);
    flow_value_release(record);
    return true;
}

/* Let as many pass as `limit` allows. If only a freed place can let in more, that will nudge. */
static bool let_pass(FlowHost *host, FlowArena *scratch, const char *gate, FlowLimit limit,
                     FlowTime next_at, FlowError *error)
{
    FlowTime now = host->now(host);
    int64_t room = INT64_MAX;
    int64_t allowed = PASSES_AT_ONCE;
    FlowJobRows jobs = {0};

    if (limit.concurrency > 0 && !flow_store_count_passed(host, scratch, gate, &room, error))
        return false;
    if (limit.concurrency > 0)
        room = limit.concurrency - room;
    if (room <= 0)
        return true;
    next_at = flow_max(next_at, limit.interval > CATCH_UP ? now : now - CATCH_UP);
    if (limit.interval > 0)
        allowed = next_at > now ? 0 : flow_min(allowed, (now - next_at) / limit.interval + 1);
    if (allowed > 0 &&
        !flow_store_pass_gate(host, scratch, gate, flow_min(allowed, room), &jobs, error))
        return false;
    for (size_t i = 0; i < jobs.count; i++)
        if (!flow_job_announce(host, &jobs.items[i], error))
            return false;
    next_at += (int64_t)jobs.count * limit.interval;
    if (jobs.count == 0 && allowed > 0)
        next_at = now + LOCK_RETRY_INTERVAL;
    else if (limit.interval > 0 && jobs.count > 0 &&
             !flow_store_set_gate(host, gate, next_at, error))
        return false;
    return (int64_t)jobs.count == room ||
           flow_gate_nudge(host, gate, flow_max(next_at, now), error);
}

static bool look_at(FlowHost *host, FlowArena *scratch, const char *gate, FlowError *error)
{
    FlowTime now = host->now(host);
    FlowLimit limit = {0};
    const char *first;
    FlowTime next_at;
    bool is_locked;

    if (!host->try_gate(host, gate, &is_locked, error))
        return false;
    if (!is_locked)
        return flow_gate_nudge(host, gate, now + LOCK_RETRY_INTERVAL, error);
    if (!flow_store_get_gate(host, scratch, gate, &next_at, error) ||
        !flow_store_first_at_gate(host, scratch, gate, &first, error))
        return false;
    if (first != NULL)
        return read_limit(first, &limit, error) &&
               let_pass(host, scratch, gate, limit, next_at, error);

    /* A gate has a row only to remember its rate. */
    if (next_at > now)
        return flow_gate_nudge(host, gate, next_at, error);
    return next_at == 0 || flow_store_remove_gate(host, gate, error);
}

bool flow_gates_follow_nudges(FlowHost *host, FlowTime *from, FlowError *error)
{
    FlowValue *gates = flow_object_new();
    FlowArena scratch = {0};
    bool ok = flow_store_take_nudges(host, &scratch, *from, host->now(host), FLOW_MAX_LOCKED_GATES,
                                     gates, error);

    FLOW_FOREACH_MEMBER (gate, gates)
        ok = ok && look_at(host, &scratch, gate.key, error);
    ok = ok && flow_store_next_nudge(host, &scratch, *from, from, error);
    flow_arena_free(&scratch);
    flow_value_release(gates);
    return ok;
}
