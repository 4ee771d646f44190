/*
 * The store's statements. Each is prepared once in a connection.
 */
#include "base/hash.h"
#include "sqlite/connection.h"

/* There is one writer at a time, and it has locked everything. */
static const FlowDialect dialect = {
    .table_prefix = "main.flowengine_",
    .lock = "",
    .keep = "",
    .skip = "",
    .among = "IN ",
    .among_end = "",
};

typedef struct StoredStatement
{
    const FlowStatement *statement;
    Prepared prepared;
    UT_hash_handle hh;
} StoredStatement;

static bool prepare(Connection *connection, StoredStatement *stored, FlowError *error)
{
    FlowBuffer sql = {0};
    int code;

    if (!lite_watch_for_close(connection, error))
        return false;
    flow_statement_expand(stored->statement, &dialect, &sql);
    for (char *dollar = strchr(sql.data, '$'); dollar != NULL; dollar = strchr(dollar, '$'))
        *dollar = '?';
    code = lite_prepare(connection, &stored->prepared, sql.data, NULL);
    flow_buffer_free(&sql);
    return code == SQLITE_OK || lite_fault(connection, code, error);
}

static sqlite3_stmt *find_statement(Connection *connection, const FlowStatement *statement,
                                    FlowError *error)
{
    StoredStatement *stored;

    HASH_FIND_PTR(connection->stored, &statement, stored);
    if (stored == NULL)
    {
        stored = flow_alloc(sizeof(StoredStatement));
        stored->statement = statement;
        HASH_ADD_PTR(connection->stored, statement, stored);
    }
    if (stored->prepared.statement == NULL && !prepare(connection, stored, error))
        return NULL;
    return stored->prepared.statement;
}

static int bind(sqlite3_stmt *statement, int position, const FlowDatum *datum)
{
    if (datum->is_null)
        return sqlite3_bind_null(statement, position);
    if (datum->type == FLOW_DATUM_INT)
        return sqlite3_bind_int64(statement, position, datum->integer);
    return sqlite3_bind_text64(statement, position, datum->text, datum->length, SQLITE_STATIC,
                               SQLITE_UTF8);
}

static FlowDatum read_cell(sqlite3_stmt *statement, int column, FlowArena *arena)
{
    int type = sqlite3_column_type(statement, column);
    FlowDatum cell = {.is_null = type == SQLITE_NULL};

    if (type == SQLITE_TEXT)
    {
        const char *text = flow_allocated((void *)sqlite3_column_text(statement, column));

        cell.type = FLOW_DATUM_TEXT;
        cell.length = (size_t)sqlite3_column_bytes(statement, column);
        cell.text = flow_arena_strndup(arena, text, cell.length);
    }
    else
        cell.integer = sqlite3_column_int64(statement, column);
    return cell;
}

static void read_row(sqlite3_stmt *statement, FlowRows *rows)
{
    size_t width = (size_t)rows->width;
    size_t row = (size_t)rows->count++;

    rows->cells = flow_arena_grow(rows->arena, rows->cells, row, width * sizeof(FlowDatum));
    for (size_t column = 0; column < width; column++)
        rows->cells[row * width + column] = read_cell(statement, (int)column, rows->arena);
}

static int read_rows(sqlite3_stmt *statement, FlowRows *rows)
{
    int code = sqlite3_step(statement);

    rows->width = lite_returns_rows(statement) ? sqlite3_column_count(statement) : 0;
    rows->count = 0;
    for (; code == SQLITE_ROW; code = sqlite3_step(statement))
        if (rows->width > 0)
            read_row(statement, rows);
    if (rows->width == 0)
        rows->count = sqlite3_changes(sqlite3_db_handle(statement));
    return code;
}

bool lite_store_execute(FlowHost *host, const FlowStatement *statement, const FlowDatum *parameters,
                        int count, FlowRows *rows, FlowError *error)
{
    Connection *connection = (Connection *)host;
    sqlite3_stmt *prepared = find_statement(connection, statement, error);
    sqlite3_int64 users_rowid = sqlite3_last_insert_rowid(connection->db);
    int code = SQLITE_OK;

    if (prepared == NULL)
        return false;
    for (int i = 0; i < count && code == SQLITE_OK; i++)
        code = bind(prepared, i + 1, &parameters[i]);
    if (code == SQLITE_OK)
        code = read_rows(prepared, rows);
    if (code != SQLITE_DONE)
        lite_fault(connection, code, error);
    sqlite3_reset(prepared);
    sqlite3_set_last_insert_rowid(connection->db, users_rowid);
    return code == SQLITE_DONE;
}

bool lite_run(Connection *connection, const FlowStatement *statement, int64_t *first,
              FlowError *error)
{
    FlowArena scratch = {0};
    FlowRows rows = {.arena = &scratch};
    bool ok = lite_store_execute(&connection->host, statement, NULL, 0, &rows, error);

    if (first != NULL)
        *first = ok && rows.cells != NULL ? rows.cells[0].integer : 0;
    flow_arena_free(&scratch);
    return ok;
}

/*
 * No counter is stored, as that would be one more page in every commit. The write lock keeps other
 * connections out, and `last_id` covers our own rows that are not written yet.
 */
bool lite_store_next_id(FlowHost *host, int64_t *id, FlowError *error)
{
    static const FlowStatement highest = {
        "SELECT max(coalesce((SELECT max(id) FROM @instances), 0), "
        "coalesce((SELECT max(id) FROM @jobs), 0), coalesce((SELECT max(id) FROM @letters), 0), "
        "coalesce((SELECT value FROM @settings WHERE name = 'last_id'), 0))"};
    Connection *connection = (Connection *)host;

    if (!lite_run(connection, &highest, id, error))
        return false;
    *id = connection->last_id = flow_max(*id, connection->last_id) + 1;
    return true;
}

bool lite_store_keep_last_id(Connection *connection, FlowError *error)
{
    static const FlowStatement keep = {
        "REPLACE INTO @settings (name, value) VALUES ('last_id', $1)"};
    FlowDatum id = {.type = FLOW_DATUM_INT};

    return lite_store_next_id(&connection->host, &id.integer, error) &&
           lite_store_execute(&connection->host, &keep, &id, 1, &(FlowRows){0}, error);
}

void lite_store_free(Connection *connection)
{
    StoredStatement *stored = connection->stored;

    HASH_CLEAR(hh, connection->stored);
    while (stored != NULL)
    {
        StoredStatement *next = stored->hh.next;

        free(stored);
        stored = next;
    }
}
