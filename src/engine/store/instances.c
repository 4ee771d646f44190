/*
 * The rows of instances: their own, their keys, their history, parts and letters.
 */
#include "engine/store/sql.h"

#define PEEKED_COLUMNS "it.id, it.definition_id, it.hash, it.owner, it.status, it.salt, it.root_id"
#define ALL_COLUMNS                                                                                \
    PEEKED_COLUMNS                                                                                 \
    ", it.parent_id, it.key, it.input, it.vars, it.error, it.state, it.started_at, "               \
    "it.finished_at, it.priority, it.visits, it.parts, it.open_jobs, "                             \
    "it.output IS NOT NULL, it.has_letters"
#define FROM_INSTANCE " FROM @instances AS it WHERE it.id = $1"

static void read_instance(const FlowRows *rows, FlowInstanceRow *row)
{
    const FlowDatum *cell = rows->cells;

    *row = (FlowInstanceRow){0};
    if (rows->count == 0)
        return;
    row->id = next_int(&cell);
    row->definition.id = next_int(&cell);
    row->definition.hash = next_text(&cell);
    row->definition.owner = next_int(&cell);
    row->status = next_status(&cell);
    row->salt = next_text(&cell);
    row->root_id = next_int(&cell);
    if (cell == rows->cells + rows->width)
        return;
    row->parent_id = next_int(&cell);
    row->key = next_text(&cell);
    row->input = next_text(&cell);
    row->vars = next_text(&cell);
    row->error = next_text(&cell);
    row->state = next_text(&cell);
    row->started_at = next_time(&cell);
    row->finished_at = next_time(&cell);
    row->priority = next_int(&cell);
    row->visits = next_int(&cell);
    row->parts = next_int(&cell);
    row->open_jobs = next_int(&cell);
    row->has_output = next_int(&cell) != 0;
    row->has_letters = next_int(&cell) != 0;
}

bool flow_store_lock_instance(FlowHost *host, FlowArena *arena, int64_t id, int64_t root_id,
                              bool wait, FlowInstanceRow *row, FlowError *error)
{
#define UNDER_ROOT "SELECT " ALL_COLUMNS FROM_INSTANCE " AND coalesce(it.root_id, 0) = $2"
    static const FlowStatement lock = {UNDER_ROOT " {lock}"};
    static const FlowStatement try_lock = {UNDER_ROOT " {skip}"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, wait ? &lock : &try_lock, &rows, error, int_datum(id), int_datum(root_id)))
        return false;
    read_instance(&rows, row);
    return true;
}

static bool select_instance(FlowHost *host, const FlowStatement *select, FlowArena *arena,
                            int64_t id, FlowInstanceRow *row, FlowError *error)
{
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, select, &rows, error, int_datum(id)))
        return false;
    read_instance(&rows, row);
    return true;
}

bool flow_store_read_instance(FlowHost *host, FlowArena *arena, int64_t id, FlowInstanceRow *row,
                              FlowError *error)
{
    static const FlowStatement read = {"SELECT " ALL_COLUMNS FROM_INSTANCE};

    return select_instance(host, &read, arena, id, row, error);
}

bool flow_store_peek_instance(FlowHost *host, FlowArena *arena, int64_t id, FlowInstanceRow *row,
                              FlowError *error)
{
    static const FlowStatement peek = {"SELECT " PEEKED_COLUMNS FROM_INSTANCE};

    return select_instance(host, &peek, arena, id, row, error);
}

bool flow_store_get_outcome(FlowHost *host, FlowArena *arena, int64_t id, const char **output,
                            const char **failure, FlowError *error)
{
    static const FlowStatement get = {"SELECT output, error FROM @instances WHERE id = $1"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &get, &rows, error, int_datum(id)))
        return false;
    *output = rows.count > 0 ? rows.cells[0].text : NULL;
    *failure = rows.count > 0 ? rows.cells[1].text : NULL;
    return true;
}

/* $1 to $12 in both of the statements below. */
#define CHANGING_DATUMS(row)                                                                       \
    int_datum((row)->id), status_datum((row)->status), text_datum((row)->salt),                    \
        text_datum((row)->vars), text_datum((row)->output), text_datum((row)->error),              \
        time_datum((row)->finished_at), int_datum((row)->visits), int_datum((row)->parts),         \
        int_datum((row)->open_jobs), int_datum((row)->has_letters), text_datum((row)->state)

bool flow_store_add_instance(FlowHost *host, const FlowInstanceRow *row, FlowError *error)
{
    static const FlowStatement add = {
        "INSERT INTO @instances (id, status, salt, vars, output, error, finished_at, visits, "
        "parts, open_jobs, has_letters, state, definition_id, key, input, started_at, priority, "
        "parent_id, root_id, steps, hash, owner) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, "
        "$11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22)"};

    return EXECUTE(host, &add, NO_ROWS, error, CHANGING_DATUMS(row), int_datum(row->definition.id),
                   text_datum(row->key), text_datum(row->input), time_datum(row->started_at),
                   int_datum(row->priority), id_datum(row->parent_id), id_datum(row->root_id),
                   text_datum(row->steps), text_datum(row->definition.hash),
                   int_datum(row->definition.owner));
}

bool flow_store_update_instance(FlowHost *host, const FlowInstanceRow *row, FlowError *error)
{
    static const FlowStatement update = {
        "UPDATE @instances SET status = $2, salt = $3, vars = coalesce($4, vars), "
        "output = coalesce($5, output), error = $6, finished_at = $7, visits = $8, parts = $9, "
        "open_jobs = $10, has_letters = $11, state = $12 WHERE id = $1"};

    return EXECUTE(host, &update, NO_ROWS, error, CHANGING_DATUMS(row));
}

bool flow_store_take_key(FlowHost *host, const char *flow, const char *key, int64_t id, bool *taken,
                         FlowError *error)
{
    static const FlowStatement take = {
        "INSERT INTO @keys (flow, key, instance_id) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING"};
    FlowRows rows = {0};

    if (!EXECUTE(host, &take, &rows, error, text_datum(flow), text_datum(key), int_datum(id)))
        return false;
    *taken = rows.count > 0;
    return true;
}

bool flow_store_find_key(FlowHost *host, FlowArena *arena, const char *flow, const char *key,
                         int64_t *id, FlowError *error)
{
    static const FlowStatement find = {
        "SELECT instance_id FROM @keys WHERE flow = $1 AND key = $2"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &find, &rows, error, text_datum(flow), text_datum(key)))
        return false;
    *id = rows.count > 0 ? rows.cells[0].integer : 0;
    return true;
}

bool flow_store_add_history(FlowHost *host, int64_t instance_id, int64_t part, const char *steps,
                            FlowError *error)
{
    static const FlowStatement add = {
        "INSERT INTO @history (instance_id, part, steps) VALUES ($1, $2, $3)"};

    return EXECUTE(host, &add, NO_ROWS, error, int_datum(instance_id), int_datum(part),
                   text_datum(steps));
}

bool flow_store_add_part(FlowHost *host, int64_t instance_id, int64_t number, const char *data,
                         FlowError *error)
{
    static const FlowStatement add = {
        "INSERT INTO @parts (instance_id, number, data) VALUES ($1, $2, $3)"};

    return EXECUTE(host, &add, NO_ROWS, error, int_datum(instance_id), int_datum(number),
                   text_datum(data));
}

bool flow_store_get_part(FlowHost *host, FlowArena *arena, int64_t instance_id, int64_t number,
                         const char **data, FlowError *error)
{
    static const FlowStatement get = {
        "SELECT data FROM @parts WHERE instance_id = $1 AND number = $2"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &get, &rows, error, int_datum(instance_id), int_datum(number)))
        return false;
    *data = rows.count > 0 ? rows.cells[0].text : NULL;
    return true;
}

bool flow_store_remove_parts(FlowHost *host, int64_t instance_id, FlowError *error)
{
    static const FlowStatement remove = {
        "DELETE FROM @parts WHERE instance_id = $1 AND number > 0"};

    return EXECUTE(host, &remove, NO_ROWS, error, int_datum(instance_id));
}

bool flow_store_add_letter(FlowHost *host, const FlowLetterRow *row, FlowError *error)
{
    static const FlowStatement add = {
        "INSERT INTO @letters (instance_id, topic, id, payload) VALUES ($1, $2, $3, $4)"};

    return EXECUTE(host, &add, NO_ROWS, error, int_datum(row->instance_id), text_datum(row->topic),
                   int_datum(row->id), text_datum(row->payload));
}

bool flow_store_next_letter(FlowHost *host, FlowArena *arena, int64_t instance_id,
                            const char *topic, int64_t after, FlowLetterRow *row, FlowError *error)
{
    static const FlowStatement next = {
        "SELECT id, payload FROM @letters WHERE instance_id = $1 AND topic = $2 AND id > $3 "
        "ORDER BY id LIMIT 1"};
    FlowRows rows = {.arena = arena};

    *row = (FlowLetterRow){.instance_id = instance_id, .topic = topic};
    if (!EXECUTE(host, &next, &rows, error, int_datum(instance_id), text_datum(topic),
                 int_datum(after)))
        return false;
    if (rows.count > 0)
    {
        row->id = rows.cells[0].integer;
        row->payload = rows.cells[1].text;
    }
    return true;
}

bool flow_store_count_letters(FlowHost *host, FlowArena *arena, int64_t instance_id,
                              const char *topic, int64_t *count, FlowError *error)
{
    static const FlowStatement count_all = {
        "SELECT count(*) FROM @letters WHERE instance_id = $1 AND topic = $2"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &count_all, &rows, error, int_datum(instance_id), text_datum(topic)))
        return false;
    *count = rows.cells[0].integer;
    return true;
}

bool flow_store_remove_letter(FlowHost *host, const FlowLetterRow *row, FlowError *error)
{
    static const FlowStatement remove = {
        "DELETE FROM @letters WHERE instance_id = $1 AND topic = $2 AND id = $3"};

    return EXECUTE(host, &remove, NO_ROWS, error, int_datum(row->instance_id),
                   text_datum(row->topic), int_datum(row->id));
}
