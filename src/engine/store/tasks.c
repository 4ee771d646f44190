/*
 * The rows of work that is done outside: tasks for programs, and assignments for people.
 */
#include "engine/store/jobs.h"

#define ON_OFFER "queue = $1 AND held = 0"

/* A lease ends at `end`, or at the node's deadline if that comes first. */
#define LEASE_UNTIL(end)                                                                           \
    "due_at = CASE WHEN deadline < " end " THEN deadline ELSE " end " END, "                       \
    "turn = CASE WHEN deadline < " end " THEN deadline ELSE " end " END, worker = NULL"

bool flow_store_next_offer(FlowHost *host, FlowArena *arena, const char *queue, FlowRole from,
                           FlowOffer *offer, FlowError *error)
{
    static const FlowStatement next = {"SELECT owner, queue_turn FROM @jobs WHERE " ON_OFFER
                                       " AND owner >= $2 ORDER BY owner, queue_turn LIMIT 1"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &next, &rows, error, text_datum(queue), int_datum(from)))
        return false;
    *offer = rows.count > 0 ? (FlowOffer){rows.cells[0].integer, rows.cells[1].integer}
                            : (FlowOffer){.owner = -1};
    return true;
}

bool flow_store_claim_tasks(FlowHost *host, FlowArena *arena, const char *queue, FlowRole owner,
                            int64_t limit, FlowDuration lease, FlowJobRows *jobs, FlowError *error)
{
    static const FlowStatement claim = {"UPDATE @jobs SET queue = NULL, lease = $4, " LEASE_UNTIL(
        "$5") " WHERE id {among}("
              "SELECT id FROM @jobs AS it WHERE " ON_OFFER
              " AND owner = $2 ORDER BY queue_turn LIMIT $3 "
              "{skip}){/among} RETURNING " JOB_COLUMNS ", input, NULL, queue_turn"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &claim, &rows, error, text_datum(queue), int_datum(owner), int_datum(limit),
                 int_datum(lease), time_datum(host->now(host) + lease)))
        return false;
    flow_store_read_jobs(&rows, jobs);
    for (size_t i = 0; i < jobs->count; i++)
        jobs->items[i].queue_turn = rows.cells[(i + 1) * (size_t)rows.width - 1].integer;
    return true;
}

bool flow_store_renew_lease(FlowHost *host, FlowArena *arena, int64_t id, FlowJobRow *row,
                            FlowError *error)
{
    static const FlowStatement renew = {
        "UPDATE @jobs SET " LEASE_UNTIL("$2 + lease") " WHERE id = $1 AND lease IS NOT NULL "
                                                      "RETURNING " JOB_COLUMNS ", NULL, NULL"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &renew, &rows, error, int_datum(id), time_datum(host->now(host))))
        return false;
    flow_store_read_only_job(&rows, row);
    return true;
}

bool flow_store_add_assignment(FlowHost *host, int64_t instance_id, int64_t job_id,
                               const char *assignee, const char *title, const char *details,
                               FlowError *error)
{
    static const FlowStatement add = {
        "INSERT INTO @assignments (instance_id, job_id, assignee, title, details, status) "
        "VALUES ($1, $2, $3, $4, $5, 'pending')"};

    return EXECUTE(host, &add, NO_ROWS, error, int_datum(instance_id), int_datum(job_id),
                   text_datum(assignee), text_datum(title), text_datum(details));
}

bool flow_store_answer_assignment(FlowHost *host, int64_t instance_id, int64_t job_id,
                                  const char *assignee, FlowStatus status, const char *values,
                                  FlowError *error)
{
    static const FlowStatement answer = {
        "UPDATE @assignments SET status = $4, answer = $5, answered_at = $6 "
        "WHERE instance_id = $1 AND job_id = $2 AND assignee = $3"};

    return EXECUTE(host, &answer, NO_ROWS, error, int_datum(instance_id), int_datum(job_id),
                   text_datum(assignee), status_datum(status), text_datum(values),
                   time_datum(host->now(host)));
}

bool flow_store_close_assignments(FlowHost *host, int64_t instance_id, int64_t job_id,
                                  FlowStatus status, FlowError *error)
{
    static const FlowStatement close_all = {
        "UPDATE @assignments SET status = $3 "
        "WHERE instance_id = $1 AND job_id = $2 AND answered_at IS NULL"};

    return EXECUTE(host, &close_all, NO_ROWS, error, int_datum(instance_id), int_datum(job_id),
                   status_datum(status));
}
