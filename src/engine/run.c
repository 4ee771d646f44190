/*
 * Opening and closing runs.
 */
#include "engine/run.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "engine/history.h"
#include "engine/path.h"

#define MAX_NESTING 16

FlowPace flow_pace_inline(const FlowHost *host)
{
    FlowPace pace = FLOW_PACE_UNBOUNDED;

    pace.steps = host->settings->inline_steps;
    return pace;
}

bool flow_parse_record(const char *text, FlowValue **value, FlowError *error)
{
    *value = NULL;
    return text == NULL || flow_json_parse(text, strlen(text), FLOW_RECORD_LIMITS, value, error);
}

bool flow_write_record(FlowArena *arena, const FlowValue *value, const char **text,
                       FlowError *error)
{
    FlowBuffer buffer = {0};
    bool ok = flow_json_write(&buffer, value, FLOW_RECORD_LIMITS, error);

    flow_arena_defer(arena, free, buffer.data);
    *text = buffer.data;
    return ok;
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
        flow_path_free(TAILQ_FIRST(&run->paths));
    flow_value_release(run->input);
    flow_value_release(run->vars);
    flow_value_release(run->config);
    flow_value_release(run->output);
    flow_value_release(run->error);
    flow_value_release(run->lent);
    flow_buffer_free(&run->history.steps);
    flow_arena_free(&run->arena);
    run->engine->innermost = run->outer;
    free(run);
}

static bool check_nesting(const FlowRun *run, FlowError *error)
{
    int depth = 0;

    for (; run != NULL; run = run->outer)
        depth++;
    if (depth <= MAX_NESTING)
        return true;
    flow_error_set(error, FLOW_ERROR_LIMIT_EXCEEDED, "flows call flows more than %d deep",
                   MAX_NESTING);
    return flow_hint(error, "Start the inner flow with the option \"background\".");
}

/* What every run needs, once it knows its instance. */
static bool prepare(FlowRun *run, FlowError *error)
{
    if (!check_nesting(run, error) ||
        !flow_cache_get(run->engine, &run->instance.definition, &run->arena, &run->version, error))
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

static void begin_main_line(FlowRun *run, const FlowStart *start)
{
    FlowPath *path = flow_path_new(run);

    flow_path_arrive(path, run->graph->start);
    if (start->at != 0)
        flow_path_hand_over(path, start->at);
    else
        flow_path_make_ready(path);
}

bool flow_run_create(FlowEngine *engine, const FlowStart *start, FlowPace pace, int64_t *id,
                     FlowRun **result, FlowError *error)
{
    FlowRun *run = new_run(engine, pace);
    FlowInstanceRow *instance = &run->instance;
    bool is_first = false;
    bool ok;

    *result = NULL;
    instance->definition = start->definition;
    ok = prepare(run, error) && take_id(run, start, id, &is_first, error) &&
         (!is_first || flow_write_record(&run->arena, start->input, &instance->input, error));
    if (!ok || !is_first)
    {
        free_run(run);
        return ok;
    }
    instance->id = *id;
    instance->status = FLOW_QUEUED;
    instance->key = start->key;
    instance->started_at = run->now;
    instance->finished_at = FLOW_NEVER;
    instance->priority = start->priority;
    run->input = flow_value_retain(start->input);
    run->is_new = run->is_changed = true;
    begin_main_line(run, start);
    *result = run;
    return true;
}

FlowRun *flow_run_find_open(const FlowEngine *engine, int64_t id)
{
    FlowRun *run = engine->innermost;

    while (run != NULL && run->instance.id != id)
        run = run->outer;
    return run;
}

static bool check_found(const FlowInstanceRow *row, int64_t id, FlowError *error)
{
    if (row->id != 0)
        return true;
    flow_error_set(error, FLOW_ERROR_UNKNOWN_INSTANCE, "there is no instance %" PRId64, id);
    return flow_hint(error, "Use an id from flow_start() or from the view flow_instances.");
}

bool flow_instance_peek(FlowEngine *engine, FlowArena *arena, int64_t id, FlowInstanceRow *row,
                        FlowError *error)
{
    const FlowRun *run = flow_run_find_open(engine, id);

    if (run == NULL)
        return flow_store_peek_instance(engine->host, arena, id, row, error) &&
               check_found(row, id, error);
    *row = run->instance;
    return true;
}

bool flow_run_open(FlowEngine *engine, int64_t id, bool wait, FlowPace pace, FlowRun **result,
                   FlowError *error)
{
    FlowRun *run = new_run(engine, pace);
    FlowInstanceRow peeked;
    bool ok = flow_store_lock_instance(run->host, &run->arena, id, wait, &run->instance, error);

    *result = NULL;
    if (ok && run->instance.id == 0)
        ok = flow_store_peek_instance(run->host, &run->arena, id, &peeked, error) &&
             check_found(wait ? &run->instance : &peeked, id, error);
    else if (ok && (ok = prepare(run, error)))
        *result = run;
    if (*result == NULL)
        free_run(run);
    return ok;
}

void flow_run_set_output(FlowRun *run, const FlowValue *output)
{
    flow_value_replace(&run->output, flow_value_retain(output));
    run->output_changed = run->instance.has_output = true;
}

FlowDigest flow_run_sign(FlowRun *run, const char *text)
{
    FlowDigest salt;

    if (run->instance.salt == NULL)
    {
        salt = flow_digest_random();
        run->instance.salt = flow_arena_strdup(&run->arena, salt.text);
    }
    return flow_digest_sign(run->instance.salt, text);
}

static bool save_instance(FlowRun *run, FlowError *error)
{
    FlowInstanceRow *row = &run->instance;

    row->vars = NULL;
    if ((run->vars_changed && !flow_write_record(&run->arena, run->vars, &row->vars, error)) ||
        (run->output_changed &&
         !flow_write_record(&run->arena, run->output, &row->output, error)) ||
        (run->error != NULL && !flow_write_record(&run->arena, run->error, &row->error, error)))
        return false;
    return run->is_new ? flow_store_add_instance(run->host, row, error)
                       : flow_store_update_instance(run->host, row, error);
}

/*
 * The instance's row is written whenever anything about it is, even if no column changes: a
 * transaction with an older snapshot then fails to lock it, instead of missing what happened.
 */
static bool save(FlowRun *run, FlowError *error)
{
    FlowPath *path;

    TAILQ_FOREACH (path, &run->paths, among_all)
        if (path->is_unsaved && !flow_path_save(path, error))
            return false;
    return !run->is_changed || (flow_history_flush(run, error) && save_instance(run, error));
}

bool flow_run_close(FlowRun *run, bool ok, FlowError *error)
{
    ok = ok && flow_run_advance(run, error) && save(run, error);
    free_run(run);
    return ok;
}
