/*
 * The guard, which makes a function's writes atomic.
 *
 * A function that writes tables is not atomic by itself, and under a writing statement SQLite
 * refuses savepoints. But a statement that may write many rows and may abort has a journal of its
 * own, which also covers what its functions write. So the work is done inside
 *
 *     INSERT INTO flowengine_guard SELECT 1 WHERE flowengine_body(?1) IS NULL
 *
 * which never inserts. It takes the write lock first, commits once or undoes everything, and nests.
 *
 * The guard is a virtual table, and so is told when a commit has become visible; the commit hook
 * has one slot, and that is the application's.
 *
 * A second virtual table, the sentinel, is disconnected early in sqlite3_close(), in time to
 * finalize the statements that would make that fail. The guard is not, as its statements hold on to
 * it.
 */
#include "sqlite/connection.h"
#include "sqlite/worker.h"

#define GUARD_SQL "INSERT INTO main.flowengine_guard SELECT 1 WHERE flowengine_body(?1) IS NULL"
#define POINTER_TYPE "flowengine work"

typedef struct GuardTable
{
    sqlite3_vtab base;
    Connection *connection;
} GuardTable;

typedef struct Work
{
    Body body;
    void *context;
    FlowError *error;
    bool failed;
} Work;

static int connect_table(sqlite3 *db, void *connection, int count, const char *const *arguments,
                         sqlite3_vtab **result, char **message)
{
    int code = sqlite3_declare_vtab(db, "CREATE TABLE guard (never)");
    GuardTable *table = code == SQLITE_OK ? sqlite3_malloc(sizeof(GuardTable)) : NULL;

    if (table == NULL)
        return code == SQLITE_OK ? SQLITE_NOMEM : code;
    *table = (GuardTable){.connection = connection};
    *result = &table->base;
    return SQLITE_OK;
}

static int disconnect_guard(sqlite3_vtab *table)
{
    sqlite3_free(table);
    return SQLITE_OK;
}

static int disconnect_sentinel(sqlite3_vtab *table)
{
    Connection *connection = ((GuardTable *)table)->connection;

    connection->is_watching = false;
    lite_finalize_all(connection);
    sqlite3_free(table);
    return SQLITE_OK;
}

static int refuse_scan(sqlite3_vtab *table, sqlite3_index_info *plan)
{
    return SQLITE_CONSTRAINT;
}

static int refuse_write(sqlite3_vtab *table, int count, sqlite3_value **values, sqlite3_int64 *id)
{
    return SQLITE_READONLY;
}

static int begin(sqlite3_vtab *table)
{
    return SQLITE_OK;
}

static int commit(sqlite3_vtab *table)
{
    lite_announce_commit(((GuardTable *)table)->connection);
    return SQLITE_OK;
}

static const sqlite3_module guard_module = {
    .xConnect = connect_table,
    .xDisconnect = disconnect_guard,
    .xBestIndex = refuse_scan,
    .xUpdate = refuse_write,
    .xBegin = begin,
    .xCommit = commit,
};

static const sqlite3_module sentinel_module = {
    .xConnect = connect_table,
    .xDisconnect = disconnect_sentinel,
    .xBestIndex = refuse_scan,
    .xUpdate = refuse_write,
};

static void run_body(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    Work *work = sqlite3_value_pointer(arguments[0], POINTER_TYPE);

    if (work == NULL)
        sqlite3_result_error(context, "flowengine_body() is private", -1);
    else if (lite_protect(sqlite3_user_data(context), work->body, work->context, work->error))
        sqlite3_result_int(context, 1);
    else
    {
        work->failed = true;
        sqlite3_result_error(context, work->error->message, -1);
    }
}

int lite_install_guard(Connection *connection)
{
    int code = sqlite3_create_module_v2(connection->db, "flowengine_guard", &guard_module,
                                        connection, lite_free_connection);

    if (code == SQLITE_OK)
        code = sqlite3_create_module(connection->db, "flowengine_sentinel", &sentinel_module,
                                     connection);
    if (code == SQLITE_OK)
        code = sqlite3_create_function(connection->db, "flowengine_body", 1,
                                       SQLITE_UTF8 | SQLITE_DIRECTONLY, connection, run_body, NULL,
                                       NULL);
    return code;
}

bool lite_watch_for_close(Connection *connection, FlowError *error)
{
    sqlite3_stmt *statement = NULL;
    int code = SQLITE_OK;

    if (!connection->is_watching)
        code = sqlite3_prepare_v2(connection->db, "INSERT INTO main.flowengine_sentinel VALUES (1)",
                                  -1, &statement, NULL);
    sqlite3_finalize(statement);
    connection->is_watching = code == SQLITE_OK;
    return code == SQLITE_OK || lite_fault(connection, code, error);
}

bool lite_atomically(Connection *connection, Body body, void *context, FlowError *error)
{
    Work work = {body, context, error, false};
    Prepared *guard;
    int code = SQLITE_OK;

    if (connection->guard_depth == MAX_GUARD_DEPTH)
        return flow_fail(error, FLOW_ERROR_LIMIT_EXCEEDED, "calls are nested too deep");
    guard = &connection->guards[connection->guard_depth];
    if (guard->statement == NULL &&
        (code = lite_prepare(connection, guard, GUARD_SQL, NULL)) != SQLITE_OK)
        return lite_fault(connection, code, error);

    sqlite3_bind_pointer(guard->statement, 1, &work, POINTER_TYPE, NULL);
    connection->guard_depth++;
    do
        code = sqlite3_step(guard->statement);
    while (code == SQLITE_ROW); /* under PRAGMA count_changes */
    connection->guard_depth--;
    if (code != SQLITE_DONE && !work.failed)
        lite_fault(connection, code, error);
    sqlite3_reset(guard->statement);
    return code == SQLITE_DONE;
}
