/*
 * Opening and closing runs.
 */
#include "engine/run.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "engine/history.h"
#include "engine/keeper.h"
#include "engine/orders.h"

/* Each level of priority counts as having waited this long. */
#define PRIORITY_HEAD_START FLOW_DAY

FlowPace flow_pace_inline(const FlowHost *host)
{
    FlowPace pace = FLOW_PACE_UNBOUNDED;

    pace.steps = host->settings->inline_steps;
    pace.must_finish = false;
    return pace;
}

static FlowRun *new_run(FlowEngine *engine, FlowPace pace)
{
    FlowRun *run = flow_alloc(sizeof(FlowRun));

    run->engine = engine;
    run->host = engine->host;
    run->outer = engine->innermost;
    run->pace = pace;
    TAILQ_INIT(&run->paths);
    TAILQ_INIT(&run->ready);
    engine->innermost = run;
    return run;
}

static void free_run(FlowRun *run)
{
    while (!TAILQ_EMPTY(&run->paths))
        flow_path_free(TAILQ_LAST(&run->paths, FlowPathList));
    flow_stack_free(&run->ledger.undos);
    flow_stack_free(&run->ledger.reruns);
    flow_value_release(run->ledger.undone_deeds);
    flow_value_release(run->errands);
    flow_value_release(run->input);
    flow_value_release(run->vars);
    flow_value_release(run->config);
    flow_value_release(run->output);
    flow_value_release(run->error);
    flow_value_release(run->lent);
    flow_buffer_free(&run->history);
    flow_arena_free(&run->arena);
    run->engine->innermost = run->outer;
    free(run);
}

int flow_run_nesting(const FlowRun *run)
{
    int depth = 0;

    for (; run != NULL; run = run->outer)
        depth++;
    return depth;
}

/* What every run needs, once it knows its instance. */
static bool prepare(FlowRun *run, FlowError *error)
{
    if (flow_run_nesting(run) > FLOW_MAX_NESTING)
    {
        flow_error_set(error, FLOW_ERROR_LIMIT_EXCEEDED, "flows call flows more than %d deep",
                       FLOW_MAX_NESTING);
        return flow_hint(error, "Start the inner flow with the option \"background\".");
    }
    if (!flow_cache_get(run->engine, &run->instance.definition, &run->arena, &run->version, error))
        return false;
    run->graph = run->version->graph;
    run->now = run->host->now(run->host);
    return true;
}

/* The key is taken before any node runs, so that of two racing starts only one has any effect. */
static bool take_id(FlowRun *run, const FlowStart *start, int64_t *id, bool *is_first,
                    FlowError *error)
{
    FlowHost *host = run->host;

    *is_first = true;
    if (!host->next_id(host, id, error))
        return false;
    return start->key == NULL ||
           (flow_store_take_key(host, start->flow, start->key, *id, is_first, error) &&
            (*is_first ||
             flow_store_find_key(host, &run->arena, start->flow, start->key, id, error)));
}

static void describe_instance(FlowRun *run, const FlowStart *start, int64_t id)
{
    FlowInstanceRow *instance = &run->instance;
    const FlowInstanceRow *parent = start->parent != NULL ? &start->parent->instance : NULL;

    instance->id = id;
    instance->status = FLOW_QUEUED;
    instance->key = start->key;
    instance->started_at = run->now;
    instance->finished_at = FLOW_NEVER;
    instance->priority = start->priority;
    if (parent == NULL)
        return;
    instance->parent_id = parent->id;
    if (!start->is_awaited)
        return;
    instance->root_id = parent->root_id != 0 ? parent->root_id : parent->id;
    run->ledger.depth = start->parent->ledger.depth + 1;
}

bool flow_run_create(FlowEngine *engine, const FlowStart *start, FlowPace pace, int64_t *id,
                     FlowRun **result, FlowError *error)
{
    FlowRun *run = new_run(engine, pace);
    bool is_first = false;
    bool ok;

    *result = NULL;
    run->instance.definition = start->definition;
    ok = prepare(run, error) && take_id(run, start, id, &is_first, error);
    if (ok && is_first)
    {
        describe_instance(run, start, *id);
        run->input = flow_value_retain(start->input);
        run->is_new = run->is_changed = true;
        ok = flow_run_launch(run, start->at, error);
    }
    if (ok && is_first)
        *result = run;
    else
        free_run(run);
    return ok;
}

FlowRun *flow_run_find_open(const FlowEngine *engine, int64_t id)
{
    FlowRun *run = engine->innermost;

    while (run != NULL && run->instance.id != id)
        run = run->outer;
    return run;
}

static bool refuse_id(int64_t id, FlowError *error)
{
    flow_error_set(error, FLOW_ERROR_UNKNOWN_INSTANCE, "there is no instance %" PRId64, id);
    return flow_hint(error, "Use an id from flow_start() or from the view flow_instances.");
}

bool flow_instance_peek(FlowEngine *engine, FlowArena *arena, int64_t id, FlowInstanceRow *row,
                        FlowError *error)
{
    const FlowRun *run = flow_run_find_open(engine, id);

    if (run == NULL)
        return flow_store_peek_instance(engine->host, arena, id, row, error) &&
               (row->id != 0 || refuse_id(id, error));
    *row = run->instance;
    return true;
}

/* A root that is gone, or is ours and not yet written, keeps nobody out. */
static bool lock_root(FlowRun *run, int64_t root_id, bool wait, bool *is_free, FlowError *error)
{
    FlowInstanceRow root;

    *is_free = true;
    if (flow_run_find_open(run->engine, root_id) != NULL)
        return true;
    if (!flow_store_lock_instance(run->host, &run->arena, root_id, 0, wait, &root, error))
        return false;
    if (root.id != 0 || wait)
        return true;
    if (!flow_store_peek_instance(run->host, &run->arena, root_id, &root, error))
        return false;
    *is_free = root.id == 0;
    return true;
}

/* Most instances are their own roots, and take one statement. The row's id stays 0 if it is held.
 */
static bool lock(FlowRun *run, int64_t id, bool wait, FlowError *error)
{
    FlowInstanceRow *row = &run->instance;
    FlowInstanceRow peeked;
    bool is_free = false;

    if (!flow_store_lock_instance(run->host, &run->arena, id, 0, wait, row, error))
        return false;
    if (row->id != 0)
        return true;
    if (!flow_instance_peek(run->engine, &run->arena, id, &peeked, error) ||
        (peeked.root_id != 0 && !lock_root(run, peeked.root_id, wait, &is_free, error)) ||
        (is_free &&
         !flow_store_lock_instance(run->host, &run->arena, id, peeked.root_id, wait, row, error)))
        return false;
    return row->id != 0 || !wait || refuse_id(id, error);
}

static bool load_ledger(FlowRun *run, FlowError *error)
{
    FlowValue *record;

    if (!flow_parse_record(run->instance.state, &record, error))
        return false;
    run->ledger = (FlowLedger){
        .undos = flow_stack_load(record, "undos"),
        .reruns = flow_stack_load(record, "reruns"),
        .wreck = flow_member_int(record, "wreck", 0),
        .depth = flow_member_int(record, "depth", 0),
        .undone_deeds = flow_value_retain(flow_object_get(record, "undone_deeds")),
        .has_undone = flow_member_int(record, "has_undone", 0) != 0,
        .has_completed = flow_member_int(record, "has_completed", 0) != 0,
        .is_rerunning = flow_member_int(record, "is_rerunning", 0) != 0,
        .was_queued = flow_member_int(record, "was_queued", 0) != 0,
        .has_parts = flow_member_int(record, "has_parts", 0) != 0,
    };
    flow_value_release(record);
    return flow_parse_record(run->instance.error, &run->error, error);
}

static bool save_ledger(FlowRun *run, FlowError *error)
{
    FlowValue *record = flow_value_keep(&run->arena, flow_object_new());
    FlowLedger *ledger = &run->ledger;

    if (!flow_stack_save(run, &ledger->undos, record, "undos", error) ||
        !flow_stack_save(run, &ledger->reruns, record, "reruns", error))
        return false;
    flow_member_keep_int(record, "wreck", ledger->wreck);
    flow_member_keep_int(record, "depth", ledger->depth);
    flow_member_keep(record, "undone_deeds", ledger->undone_deeds);
    flow_member_keep_int(record, "has_undone", ledger->has_undone);
    flow_member_keep_int(record, "has_completed", ledger->has_completed);
    flow_member_keep_int(record, "is_rerunning", ledger->is_rerunning);
    flow_member_keep_int(record, "was_queued", ledger->was_queued);
    flow_member_keep_int(record, "has_parts", ledger->has_parts);
    run->instance.state = NULL;
    return flow_object_size(record) == 0 ||
           flow_write_record(&run->arena, record, &run->instance.state, error);
}

bool flow_run_open(FlowEngine *engine, int64_t id, bool wait, FlowPace pace, FlowRun **result,
                   FlowError *error)
{
    FlowRun *run = new_run(engine, pace);
    bool ok = lock(run, id, wait, error) &&
              (run->instance.id == 0 || (prepare(run, error) && load_ledger(run, error)));

    *result = ok && run->instance.id != 0 ? run : NULL;
    if (*result == NULL)
        free_run(run);
    return ok;
}

bool flow_run_open_unlocked(FlowEngine *engine, int64_t id, FlowPace pace, FlowRun **result,
                            FlowError *error)
{
    FlowRun *run = *result = new_run(engine, pace);

    run->is_busy = true;
    return (flow_store_read_instance(run->host, &run->arena, id, &run->instance, error) &&
            (run->instance.id != 0 || refuse_id(id, error)) && prepare(run, error)) ||
           flow_run_close(run, false, error);
}

void flow_run_set_output(FlowRun *run, const FlowValue *output)
{
    flow_value_replace(&run->output, flow_value_retain(output));
    run->output_changed = run->instance.has_output = true;
}

FlowValue *flow_run_lend(FlowRun *run, FlowValue *value)
{
    if (run->lent == NULL)
        run->lent = flow_list_new();
    flow_list_add(run->lent, value);
    return value;
}

static const char *need_salt(FlowRun *run)
{
    FlowDigest salt;

    if (run->instance.salt != NULL)
        return run->instance.salt;
    salt = flow_digest_random();
    return run->instance.salt = flow_arena_strdup(&run->arena, salt.text);
}

FlowDigest flow_run_sign(FlowRun *run, const char *text)
{
    return flow_digest_sign(need_salt(run), text);
}

int64_t flow_run_turn(const FlowRun *run, FlowTime came_at)
{
    return came_at - (run->instance.priority + FLOW_MAX_PRIORITY) * PRIORITY_HEAD_START;
}

static bool save_input(FlowRun *run, FlowError *error)
{
    const char *text;

    if (!flow_write_record(&run->arena, run->input, &text, error))
        return false;
    if (flow_status_is_final(run->instance.status) || strlen(text) < FLOW_LARGE_BYTES)
    {
        run->instance.input = text;
        return true;
    }
    need_salt(run);
    return flow_store_add_part(run->host, run->instance.id, 0, text, error);
}

static bool save_instance(FlowRun *run, FlowError *error)
{
    FlowInstanceRow *row = &run->instance;

    row->vars = row->error = NULL;
    if (!save_ledger(run, error) ||
        (run->vars_changed && !flow_write_record(&run->arena, run->vars, &row->vars, error)) ||
        (run->output_changed &&
         !flow_write_record(&run->arena, run->output, &row->output, error)) ||
        (run->error != NULL && !flow_write_record(&run->arena, run->error, &row->error, error)))
        return false;
    return run->is_new ? save_input(run, error) && flow_store_add_instance(run->host, row, error)
                       : flow_store_update_instance(run->host, row, error);
}

bool flow_run_save_paths(FlowRun *run, FlowError *error)
{
    FlowPath *path;

    TAILQ_FOREACH (path, &run->paths, among_all)
        if (path->is_unsaved && !flow_path_save(path, error))
            return false;
    return true;
}

/*
 * The instance's row is written whenever anything about it is, even if no column changes: a
 * transaction with an older snapshot then fails to lock it, instead of missing what happened.
 */
bool flow_run_close_into(FlowRun *run, bool ok, FlowValue **errands, FlowError *error)
{
    ok = ok && flow_run_advance(run, error) && flow_run_save_paths(run, error) &&
         (!run->is_changed || (flow_history_close(run, error) && save_instance(run, error)));
    for (size_t i = 0; i < flow_list_length(run->errands); i++)
    {
        if (*errands == NULL)
            *errands = flow_list_new();
        flow_list_add(*errands, flow_value_retain(flow_list_get(run->errands, i)));
    }
    free_run(run);
    return ok;
}

bool flow_run_close(FlowRun *run, bool ok, FlowError *error)
{
    FlowEngine *engine = run->engine;
    FlowValue *errands = NULL;
    FlowPace pace;

    ok = ok && flow_run_advance(run, error);
    pace = run->pace;
    ok = flow_run_close_into(run, ok, &errands, error) &&
         flow_orders_run_errands(engine, pace, errands, error);
    flow_value_release(errands);
    return ok;
}
