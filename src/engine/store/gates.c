/*
 * The rows of gates and nudges. engine/gate.h tells what they are for.
 */
#include "engine/store/jobs.h"

#define AT_GATE "gate = $1 AND gate_turn IS NOT NULL AND held = 0"

bool flow_store_get_gate(FlowHost *host, FlowArena *arena, const char *gate, FlowTime *next_at,
                         FlowError *error)
{
    static const FlowStatement get = {"SELECT next_at FROM @gates WHERE name = $1"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &get, &rows, error, text_datum(gate)))
        return false;
    *next_at = rows.count > 0 ? rows.cells[0].integer : 0;
    return true;
}

bool flow_store_set_gate(FlowHost *host, const char *gate, FlowTime next_at, FlowError *error)
{
    static const FlowStatement set = {
        "INSERT INTO @gates (name, next_at) VALUES ($1, $2) "
        "ON CONFLICT (name) DO UPDATE SET next_at = excluded.next_at"};

    return EXECUTE(host, &set, NO_ROWS, error, text_datum(gate), time_datum(next_at));
}

bool flow_store_remove_gate(FlowHost *host, const char *gate, FlowError *error)
{
    static const FlowStatement remove = {"DELETE FROM @gates WHERE name = $1"};

    return EXECUTE(host, &remove, NO_ROWS, error, text_datum(gate));
}

bool flow_store_count_passed(FlowHost *host, FlowArena *arena, const char *gate, int64_t *count,
                             FlowError *error)
{
    static const FlowStatement count_all = {
        "SELECT count(*) FROM @jobs WHERE gate = $1 AND gate_turn IS NULL"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &count_all, &rows, error, text_datum(gate)))
        return false;
    *count = rows.cells[0].integer;
    return true;
}

bool flow_store_first_at_gate(FlowHost *host, FlowArena *arena, const char *gate,
                              const char **state, FlowError *error)
{
    static const FlowStatement first = {"SELECT state FROM @jobs WHERE " AT_GATE
                                        " ORDER BY gate_turn LIMIT 1"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &first, &rows, error, text_datum(gate)))
        return false;
    *state = rows.count > 0 ? rows.cells[0].text : NULL;
    return true;
}

bool flow_store_pass_gate(FlowHost *host, FlowArena *arena, const char *gate, int64_t limit,
                          FlowJobRows *jobs, FlowError *error)
{
    static const FlowStatement pass = {
        "UPDATE @jobs SET lane = $3, due_at = $4, turn = gate_turn, gate_turn = NULL "
        "WHERE id {among}(SELECT id FROM @jobs AS it WHERE " AT_GATE " ORDER BY gate_turn LIMIT $2 "
        "{skip}){/among} RETURNING " JOB_COLUMNS ", NULL, NULL"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &pass, &rows, error, text_datum(gate), int_datum(limit),
                 int_datum(FLOW_LANE_RUN), time_datum(host->now(host))))
        return false;
    flow_store_read_jobs(&rows, jobs);
    return true;
}

bool flow_store_add_nudge(FlowHost *host, const char *gate, FlowTime due_at, FlowError *error)
{
    static const FlowStatement add = {"INSERT INTO @nudges (gate, due_at) VALUES ($1, $2)"};

    return EXECUTE(host, &add, NO_ROWS, error, text_datum(gate), time_datum(due_at));
}

bool flow_store_next_nudge(FlowHost *host, FlowArena *arena, FlowTime from, FlowTime *due_at,
                           FlowError *error)
{
    static const FlowStatement next = {
        "SELECT due_at FROM @nudges WHERE due_at >= $1 ORDER BY due_at LIMIT 1"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &next, &rows, error, time_datum(from)))
        return false;
    *due_at = rows.count > 0 ? rows.cells[0].integer : FLOW_NEVER;
    return true;
}

bool flow_store_take_nudges(FlowHost *host, FlowArena *arena, FlowTime from, FlowTime until,
                            int64_t limit, FlowValue *gates, FlowError *error)
{
    static const FlowStatement take = {
        "DELETE FROM @nudges WHERE due_at >= $1 AND due_at <= (SELECT max(due_at) FROM ("
        "SELECT due_at FROM @nudges WHERE due_at >= $1 AND due_at <= $2 ORDER BY due_at LIMIT $3"
        ") AS first) RETURNING gate"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &take, &rows, error, time_datum(from), time_datum(until), int_datum(limit)))
        return false;
    for (int64_t i = 0; i < rows.count; i++)
        flow_object_set(gates, rows.cells[i].text, NULL);
    return true;
}
