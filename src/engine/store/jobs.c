/*
 * The rows of jobs, and the queues that they stand in.
 *
 * A job stands in its queue while it has a turn and no worker. Settling clears both, so the indexes
 * that workers read hold no finished work.
 */
#include "engine/store/sql.h"

#define JOB_COLUMNS                                                                                \
    "id, instance_id, definition_id, node, status, seq, attempt, started_at, lane, due_at, turn, " \
    "topic, coalesce(worker, -1), strikes"
#define SELECT_JOBS "SELECT " JOB_COLUMNS ", input, state FROM @jobs AS it "
#define IN_A_QUEUE "turn IS NOT NULL AND worker IS NULL"

static void read_job(const FlowDatum *cell, FlowJobRow *row)
{
    row->id = next_int(&cell);
    row->instance_id = next_int(&cell);
    row->definition_id = next_int(&cell);
    row->node = next_text(&cell);
    row->status = next_status(&cell);
    row->seq = next_int(&cell);
    row->attempt = next_int(&cell);
    row->started_at = next_time(&cell);
    row->lane = (FlowLane)next_int(&cell);
    row->due_at = next_time(&cell);
    row->turn = next_time(&cell);
    row->topic = next_text(&cell);
    row->worker = next_int(&cell);
    row->strikes = next_int(&cell);
    row->input = next_text(&cell);
    row->state = next_text(&cell);
}

static void read_only_job(const FlowRows *rows, FlowJobRow *row)
{
    *row = (FlowJobRow){0};
    if (rows->count > 0)
        read_job(rows->cells, row);
}

static void read_jobs(const FlowRows *rows, FlowJobRows *jobs)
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

bool flow_store_get_job(FlowHost *host, FlowArena *arena, int64_t id, FlowJobRow *row,
                        FlowError *error)
{
    static const FlowStatement get = {SELECT_JOBS "WHERE id = $1"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &get, &rows, error, int_datum(id)))
        return false;
    read_only_job(&rows, row);
    return true;
}

bool flow_store_find_job(FlowHost *host, FlowArena *arena, int64_t instance_id, const char *topic,
                         FlowJobRow *row, FlowError *error)
{
    /* "+ 0" keeps the planner from walking the primary key in search of a match. */
    static const FlowStatement find = {
        SELECT_JOBS "WHERE instance_id = $1 AND topic = $2 ORDER BY id + 0 DESC LIMIT 1"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &find, &rows, error, int_datum(instance_id), text_datum(topic)))
        return false;
    read_only_job(&rows, row);
    return true;
}

bool flow_store_get_open_jobs(FlowHost *host, FlowArena *arena, int64_t instance_id,
                              FlowJobRows *jobs, FlowError *error)
{
    static const FlowStatement get = {
        SELECT_JOBS "WHERE instance_id = $1 AND status = 'pending' ORDER BY seq {lock}"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &get, &rows, error, int_datum(instance_id)))
        return false;
    read_jobs(&rows, jobs);
    return true;
}

/* $1 to $7 in both of the statements below. */
#define WAITING_DATUMS(row)                                                                        \
    int_datum((row)->id), int_datum((row)->lane), time_datum((row)->due_at),                       \
        time_datum((row)->turn), text_datum((row)->topic), text_datum((row)->input),               \
        text_datum((row)->state)

bool flow_store_add_job(FlowHost *host, const FlowJobRow *row, FlowError *error)
{
    static const FlowStatement add = {
        "INSERT INTO @jobs (id, lane, due_at, turn, topic, input, state, instance_id, "
        "definition_id, node, type, seq, attempt, started_at, status, strikes) "
        "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, 'pending', 0)"};

    return EXECUTE(host, &add, NO_ROWS, error, WAITING_DATUMS(row), int_datum(row->instance_id),
                   int_datum(row->definition_id), text_datum(row->node), text_datum(row->type),
                   int_datum(row->seq), int_datum(row->attempt), time_datum(row->started_at));
}

bool flow_store_update_job(FlowHost *host, const FlowJobRow *row, FlowError *error)
{
    static const FlowStatement update = {
        "UPDATE @jobs SET lane = $2, due_at = $3, turn = $4, topic = $5, input = $6, state = $7, "
        "worker = NULL, strikes = 0 WHERE id = $1"};

    return EXECUTE(host, &update, NO_ROWS, error, WAITING_DATUMS(row));
}

bool flow_store_settle_job(FlowHost *host, int64_t id, FlowStatus status, const char *topic,
                           FlowError *error)
{
    static const FlowStatement settle = {
        "UPDATE @jobs SET status = $2, topic = $3, turn = NULL, worker = NULL, input = NULL, "
        "state = NULL WHERE id = $1"};

    return EXECUTE(host, &settle, NO_ROWS, error, int_datum(id), status_datum(status),
                   text_datum(topic));
}

bool flow_store_next_queue(FlowHost *host, FlowArena *arena, FlowQueueId after, FlowWakeup *head,
                           FlowError *error)
{
    static const FlowStatement next = {
        "SELECT lane, definition_id, turn FROM @jobs WHERE (lane, definition_id) > ($1, $2) "
        "AND " IN_A_QUEUE " ORDER BY lane, definition_id, turn LIMIT 1"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &next, &rows, error, int_datum(after.lane), int_datum(after.definition_id)))
        return false;
    *head = (FlowWakeup){.turn = FLOW_NEVER};
    if (rows.count > 0)
        *head = (FlowWakeup){{(int32_t)rows.cells[0].integer, (int32_t)rows.cells[1].integer},
                             rows.cells[2].integer};
    return true;
}

bool flow_store_next_turn(FlowHost *host, FlowArena *arena, FlowWakeup from, int64_t *turn,
                          FlowError *error)
{
    static const FlowStatement next = {
        "SELECT turn FROM @jobs WHERE lane = $1 AND definition_id = $2 AND turn >= $3 "
        "AND " IN_A_QUEUE " ORDER BY turn LIMIT 1"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &next, &rows, error, int_datum(from.queue.lane),
                 int_datum(from.queue.definition_id), int_datum(from.turn)))
        return false;
    *turn = rows.count > 0 ? rows.cells[0].integer : FLOW_NEVER;
    return true;
}

bool flow_store_claim_jobs(FlowHost *host, FlowArena *arena, FlowWakeup from, int64_t until,
                           int64_t limit, int worker, FlowJobRows *jobs, FlowError *error)
{
    /* Only a request needs its input and state now; the others are read with their instance. */
    static const FlowStatement claim = {
        "UPDATE @jobs SET worker = $6 WHERE id {among}(SELECT id FROM @jobs AS it WHERE lane = $1 "
        "AND definition_id = $2 AND turn >= $3 AND turn <= $4 AND " IN_A_QUEUE
        " ORDER BY turn LIMIT $5 {skip}){/among} RETURNING " JOB_COLUMNS
        ", CASE WHEN lane = $7 THEN input END, CASE WHEN lane = $7 THEN state END"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &claim, &rows, error, int_datum(from.queue.lane),
                 int_datum(from.queue.definition_id), int_datum(from.turn), int_datum(until),
                 int_datum(limit), int_datum(worker), int_datum(FLOW_LANE_REQUEST)))
        return false;
    read_jobs(&rows, jobs);
    return true;
}

bool flow_store_release_jobs(FlowHost *host, unsigned living, bool suspect, FlowError *error)
{
    static const FlowStatement release = {
        "UPDATE @jobs SET worker = NULL, strikes = CASE WHEN strikes = 0 THEN $2 ELSE strikes END "
        "WHERE worker IS NOT NULL AND ($1 >> worker) & 1 = 0"};

    return EXECUTE(host, &release, NO_ROWS, error, int_datum(living), int_datum(suspect));
}

bool flow_store_set_strikes(FlowHost *host, int64_t id, int64_t strikes, FlowError *error)
{
    static const FlowStatement set = {"UPDATE @jobs SET strikes = $2 WHERE id = $1"};

    return EXECUTE(host, &set, NO_ROWS, error, int_datum(id), int_datum(strikes));
}

bool flow_store_get_backlog(FlowHost *host, FlowArena *arena, FlowTime now, FlowBacklog *backlog,
                            FlowError *error)
{
    static const FlowStatement get = {
        "SELECT count(*), min(due_at), (SELECT count(*) FROM @jobs WHERE worker IS NOT NULL) "
        "FROM @jobs WHERE turn <= $1 AND " IN_A_QUEUE};
    FlowRows rows = {.arena = arena};
    const FlowDatum *cell;

    if (!EXECUTE(host, &get, &rows, error, time_datum(now)))
        return false;
    cell = rows.cells;
    backlog->due = next_int(&cell);
    backlog->oldest_due_at = next_time(&cell);
    backlog->running = next_int(&cell);
    return true;
}
