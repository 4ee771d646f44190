/*
 * The rows of flows: their versions, and their owners' config and secrets.
 */
#include "engine/store/sql.h"

bool flow_store_lock_flow(FlowHost *host, const char *name, FlowError *error)
{
    /* A real update, so that a rival with an older snapshot is told so. */
    static const FlowStatement lock = {"INSERT INTO @flows (name) VALUES ($1) "
                                       "ON CONFLICT (name) DO UPDATE SET name = excluded.name"};

    return EXECUTE(host, &lock, NO_ROWS, error, text_datum(name));
}

static void read_definition(const FlowRows *rows, FlowDefinitionRow *row)
{
    const FlowDatum *cell = rows->cells;

    *row = (FlowDefinitionRow){0};
    if (rows->count == 0)
        return;
    row->id = next_int(&cell);
    row->hash = next_text(&cell);
    row->owner = next_int(&cell);
    row->version = next_int(&cell);
    row->is_disabled = next_int(&cell) != 0;
    if (cell == rows->cells + rows->width)
        return;
    row->name = next_text(&cell);
    row->search_path = next_text(&cell);
    row->document = next_text(&cell);
}

bool flow_store_find_definition(FlowHost *host, FlowArena *arena, const char *name, int64_t version,
                                FlowDefinitionRow *row, FlowError *error)
{
    static const FlowStatement find = {"SELECT id, hash, owner, version, disabled FROM "
                                       "@definitions WHERE name = $1 AND version <= $2 "
                                       "ORDER BY version DESC LIMIT 1"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &find, &rows, error, text_datum(name),
                 int_datum(version != 0 ? version : INT64_MAX)))
        return false;
    read_definition(&rows, row);
    if (version != 0 && row->version != version)
        row->id = 0;
    return true;
}

bool flow_store_get_definition(FlowHost *host, FlowArena *arena, int64_t id, bool whole,
                               FlowDefinitionRow *row, FlowError *error)
{
    static const FlowStatement get = {
        "SELECT id, hash, owner, version, disabled FROM @definitions WHERE id = $1"};
    static const FlowStatement get_whole = {
        "SELECT id, hash, owner, version, disabled, name, search_path, document FROM @definitions "
        "WHERE id = $1"};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, whole ? &get_whole : &get, &rows, error, int_datum(id)))
        return false;
    read_definition(&rows, row);
    return true;
}

bool flow_store_add_definition(FlowHost *host, const FlowDefinitionRow *row, FlowError *error)
{
    static const FlowStatement add = {"INSERT INTO @definitions (name, version, hash, owner, "
                                      "search_path, document, defined_at, disabled) "
                                      "VALUES ($1, $2, $3, $4, $5, $6, $7, $8)"};

    return EXECUTE(host, &add, NO_ROWS, error, text_datum(row->name), int_datum(row->version),
                   text_datum(row->hash), int_datum(row->owner), text_datum(row->search_path),
                   text_datum(row->document), time_datum(host->now(host)),
                   int_datum(row->is_disabled));
}

bool flow_store_keep_definition(FlowHost *host, FlowArena *arena, int64_t id, FlowError *error)
{
    static const FlowStatement keep = {"SELECT id FROM @definitions AS it WHERE id = $1 {keep}"};

    return EXECUTE(host, &keep, &(FlowRows){.arena = arena}, error, int_datum(id));
}

bool flow_store_set_disabled(FlowHost *host, const char *name, bool disabled, FlowError *error)
{
    static const FlowStatement set = {"UPDATE @definitions SET disabled = $2 WHERE name = $1"};

    return EXECUTE(host, &set, NO_ROWS, error, text_datum(name), int_datum(disabled));
}

/* No index finds a flow's instances: it would cost every start, to serve only these. */
#define OF_FLOW "definition_id {among}(SELECT id FROM @definitions WHERE name = $1){/among}"
#define OF_ITS_INSTANCES "instance_id IN (SELECT id FROM @instances WHERE " OF_FLOW ")"

bool flow_store_count_unfinished(FlowHost *host, FlowArena *arena, const char *name, int64_t *count,
                                 FlowError *error)
{
    static const FlowStatement count_all = {
        "SELECT count(*) FROM @instances WHERE finished_at IS NULL AND " OF_FLOW};
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &count_all, &rows, error, text_datum(name)))
        return false;
    *count = rows.cells[0].integer;
    return true;
}

bool flow_store_remove_flow(FlowHost *host, const char *name, FlowError *error)
{
    static const FlowStatement removals[] = {
        {"DELETE FROM @history WHERE " OF_ITS_INSTANCES},
        {"DELETE FROM @parts WHERE " OF_ITS_INSTANCES},
        {"DELETE FROM @letters WHERE " OF_ITS_INSTANCES},
        {"DELETE FROM @assignments WHERE " OF_ITS_INSTANCES},
        {"DELETE FROM @jobs WHERE " OF_ITS_INSTANCES},
        {"DELETE FROM @instances WHERE " OF_FLOW},
        {"DELETE FROM @keys WHERE flow = $1"},
        {"DELETE FROM @definitions WHERE name = $1"},
        {"DELETE FROM @flows WHERE name = $1"},
    };

    for (size_t i = 0; i < FLOW_LENGTH_OF(removals); i++)
        if (!EXECUTE(host, &removals[i], NO_ROWS, error, text_datum(name)))
            return false;
    return true;
}

#define SHELF_STATEMENTS(table)                                                                    \
    {                                                                                              \
        .get = {"SELECT value FROM " table " WHERE owner = $1 AND name = $2"},                     \
        .remove = {"DELETE FROM " table " WHERE owner = $1 AND name = $2"},                        \
        .set = {"INSERT INTO " table " (owner, name, value) VALUES ($1, $2, $3) "                  \
                "ON CONFLICT (owner, name) DO UPDATE SET value = excluded.value"},                 \
    }

static const struct
{
    FlowStatement get;
    FlowStatement remove;
    FlowStatement set;
} shelves[] = {
    [FLOW_SHELF_CONFIG] = SHELF_STATEMENTS("@config"),
    [FLOW_SHELF_SECRETS] = SHELF_STATEMENTS("@secrets"),
};

bool flow_store_get_value(FlowHost *host, FlowArena *arena, FlowShelf shelf, FlowRole owner,
                          const char *name, const char **value, FlowError *error)
{
    FlowRows rows = {.arena = arena};

    if (!EXECUTE(host, &shelves[shelf].get, &rows, error, int_datum(owner), text_datum(name)))
        return false;
    *value = rows.count > 0 ? rows.cells[0].text : NULL;
    return true;
}

bool flow_store_set_value(FlowHost *host, FlowShelf shelf, FlowRole owner, const char *name,
                          const char *value, FlowError *error)
{
    if (value == NULL)
        return EXECUTE(host, &shelves[shelf].remove, NO_ROWS, error, int_datum(owner),
                       text_datum(name));
    return EXECUTE(host, &shelves[shelf].set, NO_ROWS, error, int_datum(owner), text_datum(name),
                   text_datum(value));
}
