/*
 * The queues that workers claim jobs from.
 */
#include "engine/store/jobs.h"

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
        "UPDATE @jobs SET worker = $6, was_claimed = 1 WHERE id {among}(SELECT id FROM @jobs AS it "
        "WHERE lane = $1 "
        "AND definition_id = $2 AND turn >= $3 AND turn <= $4 AND " IN_A_QUEUE
        " ORDER BY turn LIMIT $5 {skip}){/among} RETURNING " JOB_COLUMNS
        ", CASE WHEN lane = $7 THEN input END, CASE WHEN lane = $7 THEN state END"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &claim, &rows, error, int_datum(from.queue.lane),
                 int_datum(from.queue.definition_id), int_datum(from.turn), int_datum(until),
                 int_datum(limit), int_datum(worker), int_datum(FLOW_LANE_REQUEST)))
        return false;
    flow_store_read_jobs(&rows, jobs);
    return true;
}

bool flow_store_release_jobs(FlowHost *host, int worker, FlowError *error)
{
    static const FlowStatement release = {"UPDATE @jobs SET worker = NULL WHERE worker = $1"};

    return EXECUTE(host, &release, NO_ROWS, error, int_datum(worker));
}

bool flow_store_find_claims(FlowHost *host, unsigned except, FlowRows *ids, FlowError *error)
{
    static const FlowStatement find = {
        "SELECT id FROM @jobs WHERE worker IS NOT NULL AND ($1 >> worker) & 1 = 0"};

    return EXECUTE(host, &find, ids, error, int_datum(except));
}

bool flow_store_recover_job(FlowHost *host, int64_t id, unsigned except, bool *is_done,
                            FlowError *error)
{
    static const FlowStatement recover = {
        "UPDATE @jobs SET worker = NULL, strikes = CASE WHEN strikes = 0 THEN 1 ELSE strikes END "
        "WHERE id {among}(SELECT id FROM @jobs AS it WHERE id = $1 AND ($2 >> worker) & 1 = 0 "
        "{skip}){/among}"};
    FlowRows rows = {0};
    bool ok = EXECUTE(host, &recover, &rows, error, int_datum(id), int_datum(except));

    *is_done = rows.count > 0;
    return ok;
}

bool flow_store_release_job(FlowHost *host, int64_t id, FlowError *error)
{
    static const FlowStatement release = {"UPDATE @jobs SET worker = NULL WHERE id = $1"};

    return EXECUTE(host, &release, NO_ROWS, error, int_datum(id));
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
