/*
 * The rows of jobs.
 */
#include "engine/store/jobs.h"

#define SELECT_JOBS "SELECT " JOB_COLUMNS ", input, state FROM @jobs AS it "

static void read_job(const FlowDatum *cell, FlowJobRow *row)
{
    row->id = next_int(&cell);
    row->instance_id = next_int(&cell);
    row->definition_id = next_int(&cell);
    row->parent_id = next_int(&cell);
    row->node = next_text(&cell);
    row->status = next_status(&cell);
    row->seq = next_int(&cell);
    row->attempt = next_int(&cell);
    row->started_at = next_time(&cell);
    row->topic = next_text(&cell);
    row->lane = (FlowLane)next_int(&cell);
    row->due_at = next_time(&cell);
    row->deadline = next_time(&cell);
    row->turn = next_time(&cell);
    row->worker = next_int(&cell);
    row->was_claimed = next_int(&cell) != 0;
    row->strikes = next_int(&cell);
    row->gate = next_text(&cell);
    row->gate_turn = next_time(&cell);
    row->queue = next_text(&cell);
    row->lease = next_int(&cell);
    row->is_held = next_int(&cell) != 0;
    row->input = next_text(&cell);
    row->state = next_text(&cell);
}

void flow_store_read_only_job(const FlowRows *rows, FlowJobRow *row)
{
    *row = (FlowJobRow){0};
    if (rows->count > 0)
        read_job(rows->cells, row);
}

void flow_store_read_jobs(const FlowRows *rows, FlowJobRows *jobs)
{
    jobs->count = (size_t)rows->count;
    jobs->items = flow_arena_alloc(rows->arena, jobs->count * sizeof(FlowJobRow));
    for (size_t i = 0; i < jobs->count; i++)
        read_job(rows->cells + i * (size_t)rows->width, &jobs->items[i]);
}

bool flow_store_find_job_instance(FlowHost *host, FlowArena *arena, int64_t id,
                                  int64_t *instance_id, FlowError *error)
{
    static const FlowStatement find = {"SELECT instance_id FROM @jobs WHERE id = $1"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &find, &rows, error, int_datum(id)))
        return false;
    *instance_id = rows.count > 0 ? rows.cells[0].integer : 0;
    return true;
}

static bool select_job(FlowHost *host, const FlowStatement *select, FlowArena *arena, int64_t id,
                       FlowJobRow *row, FlowError *error)
{
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, select, &rows, error, int_datum(id)))
        return false;
    flow_store_read_only_job(&rows, row);
    return true;
}

bool flow_store_read_job(FlowHost *host, FlowArena *arena, int64_t id, FlowJobRow *row,
                         FlowError *error)
{
    static const FlowStatement read = {SELECT_JOBS "WHERE id = $1"};

    return select_job(host, &read, arena, id, row, error);
}

bool flow_store_get_job(FlowHost *host, FlowArena *arena, int64_t id, FlowJobRow *row,
                        FlowError *error)
{
    static const FlowStatement get = {SELECT_JOBS "WHERE id = $1 {lock}"};

    return select_job(host, &get, arena, id, row, error);
}

static bool get_jobs(FlowHost *host, const FlowStatement *get, FlowArena *arena, int64_t id,
                     FlowJobRows *jobs, FlowError *error)
{
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, get, &rows, error, int_datum(id)))
        return false;
    flow_store_read_jobs(&rows, jobs);
    return true;
}

bool flow_store_get_open_jobs(FlowHost *host, FlowArena *arena, int64_t instance_id,
                              FlowJobRows *jobs, FlowError *error)
{
    static const FlowStatement get = {
        SELECT_JOBS "WHERE instance_id = $1 AND status = 'pending' ORDER BY seq {lock}"};

    return get_jobs(host, &get, arena, instance_id, jobs, error);
}

bool flow_store_get_branch_jobs(FlowHost *host, FlowArena *arena, int64_t parent_id,
                                FlowJobRows *jobs, FlowError *error)
{
    static const FlowStatement get = {SELECT_JOBS "WHERE parent_id = $1 ORDER BY seq {lock}"};

    return get_jobs(host, &get, arena, parent_id, jobs, error);
}

/* In both, "+ 0" keeps the planner from walking the primary key in search of a match. */
bool flow_store_get_jobs_on(FlowHost *host, FlowArena *arena, int64_t instance_id,
                            const char *topic, FlowJobRows *jobs, FlowError *error)
{
    static const FlowStatement get = {SELECT_JOBS
                                      "WHERE instance_id = $1 AND topic = $2 ORDER BY id + 0"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &get, &rows, error, int_datum(instance_id), text_datum(topic)))
        return false;
    flow_store_read_jobs(&rows, jobs);
    return true;
}

bool flow_store_last_job(FlowHost *host, FlowArena *arena, int64_t instance_id, const char *topic,
                         FlowJobRow *row, FlowError *error)
{
    static const FlowStatement last = {
        SELECT_JOBS "WHERE instance_id = $1 AND topic = $2 ORDER BY id + 0 DESC LIMIT 1 {lock}"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &last, &rows, error, int_datum(instance_id), text_datum(topic)))
        return false;
    flow_store_read_only_job(&rows, row);
    return true;
}

/* $1 to $14 in both of the statements below. */
#define WAITING_DATUMS(row)                                                                        \
    int_datum((row)->id), text_datum((row)->topic), text_datum((row)->input),                      \
        text_datum((row)->state), int_datum((row)->lane), time_datum((row)->due_at),               \
        time_datum((row)->deadline), time_datum((row)->turn), int_datum((row)->is_held),           \
        text_datum((row)->gate), time_datum((row)->gate_turn), text_datum((row)->queue),           \
        int_datum((row)->owner), time_datum((row)->queue_turn)

bool flow_store_add_job(FlowHost *host, const FlowJobRow *row, FlowError *error)
{
    static const FlowStatement add = {
        "INSERT INTO @jobs (id, topic, input, state, lane, due_at, deadline, turn, held, gate, "
        "gate_turn, queue, owner, queue_turn, instance_id, definition_id, parent_id, node, type, "
        "seq, attempt, started_at, status, strikes, was_claimed) VALUES ($1, $2, $3, $4, $5, $6, "
        "$7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, 'pending', "
        "0, 0)"};

    return EXECUTE(host, &add, NO_ROWS, error, WAITING_DATUMS(row), int_datum(row->instance_id),
                   int_datum(row->definition_id), id_datum(row->parent_id), text_datum(row->node),
                   text_datum(row->type), int_datum(row->seq), int_datum(row->attempt),
                   time_datum(row->started_at));
}

bool flow_store_update_job(FlowHost *host, const FlowJobRow *row, FlowError *error)
{
    static const FlowStatement update = {
        "UPDATE @jobs SET topic = $2, input = $3, state = $4, lane = $5, due_at = $6, "
        "deadline = $7, turn = $8, held = $9, gate = $10, gate_turn = $11, queue = $12, "
        "owner = $13, queue_turn = $14, worker = NULL, strikes = 0, was_claimed = 0 WHERE id = $1"};

    return EXECUTE(host, &update, NO_ROWS, error, WAITING_DATUMS(row));
}

bool flow_store_detach_job(FlowHost *host, int64_t id, const char *state, FlowError *error)
{
    static const FlowStatement detach = {
        "UPDATE @jobs SET parent_id = NULL, state = $2, held = 0 WHERE id = $1"};

    return EXECUTE(host, &detach, NO_ROWS, error, int_datum(id), text_datum(state));
}

bool flow_store_settle_job(FlowHost *host, int64_t id, FlowStatus status, const char *topic,
                           const char *failure, FlowError *error)
{
    static const FlowStatement settle = {
        "UPDATE @jobs SET status = $2, topic = $3, error = $4, parent_id = NULL, turn = NULL, "
        "worker = NULL, gate = NULL, queue = NULL, lease = NULL, input = NULL, state = NULL "
        "WHERE id = $1"};

    return EXECUTE(host, &settle, NO_ROWS, error, int_datum(id), status_datum(status),
                   text_datum(topic), text_datum(failure));
}

bool flow_store_hold_jobs(FlowHost *host, FlowArena *arena, int64_t instance_id, bool held,
                          FlowJobRows *jobs, FlowError *error)
{
    static const FlowStatement hold = {
        "UPDATE @jobs SET held = $2 WHERE instance_id = $1 AND status = 'pending' "
        "RETURNING " JOB_COLUMNS ", NULL, NULL"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &hold, &rows, error, int_datum(instance_id), int_datum(held)))
        return false;
    flow_store_read_jobs(&rows, jobs);
    return true;
}
