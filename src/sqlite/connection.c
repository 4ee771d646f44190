/*
 * Loading the extension into a connection, and the host's small services.
 */
#include "sqlite/connection.h"

#include <setjmp.h>
#include <stdlib.h>

#include "base/text.h"
#include "sqlite/worker.h"

SQLITE_EXTENSION_INIT1

/* For RETURNING, and for the operator -> in the views. */
#define OLDEST_SQLITE 3038000

static _Thread_local jmp_buf *innermost_escape;

bool lite_code_is_transient(int code)
{
    switch (code & 0xff)
    {
        case SQLITE_BUSY:
        case SQLITE_INTERRUPT:
        case SQLITE_NOMEM:
        case SQLITE_FULL:
        case SQLITE_IOERR:
            return true;
        default:
            return false;
    }
}

bool lite_fault(Connection *connection, int code, FlowError *error)
{
    connection->fault_code = code;
    flow_error_set(error, lite_code_is_transient(code) ? FLOW_FAULT_TRANSIENT : FLOW_FAULT_DATABASE,
                   "%s", sqlite3_errmsg(connection->db));
    if ((code & 0xff) == SQLITE_BUSY)
        flow_error_set_hint(error, "Set a busy timeout, use WAL mode, and begin transactions that "
                                   "will write with BEGIN IMMEDIATE.");
    return false;
}

int lite_prepare(Connection *connection, Prepared *prepared, const char *sql, const char **tail)
{
    int code = sqlite3_prepare_v3(connection->db, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                  &prepared->statement, tail);

    if (prepared->statement != NULL)
        LIST_INSERT_HEAD(&connection->prepared, prepared, link);
    return code;
}

void lite_finalize(Prepared *prepared)
{
    sqlite3_stmt *statement = prepared->statement;

    if (statement == NULL)
        return;
    LIST_REMOVE(prepared, link);
    prepared->statement = NULL;
    sqlite3_finalize(statement);
}

void lite_finalize_all(Connection *connection)
{
    while (!LIST_EMPTY(&connection->prepared))
        lite_finalize(LIST_FIRST(&connection->prepared));
}

/* Under PRAGMA count_changes, a write without RETURNING gives a row that it did not ask for. */
bool lite_returns_rows(sqlite3_stmt *statement)
{
    static const char *const counts[] = {"rows inserted", "rows updated", "rows deleted", NULL};
    int width = sqlite3_column_count(statement);

    if (width != 1 || sqlite3_stmt_readonly(statement))
        return width > 0;
    return flow_text_index(counts, flow_allocated((void *)sqlite3_column_name(statement, 0))) < 0;
}

static void escape(void)
{
    longjmp(*innermost_escape, 1);
}

/*
 * Every way in from SQLite passes here, so the jump crosses only our own frames. What they had
 * allocated is lost, which is better than ending the application.
 */
bool lite_protect(Connection *connection, Body body, void *context, FlowError *error)
{
    FlowOutOfMemoryHandler outer_handler = flow_on_out_of_memory(escape);
    FlowRun *outer_run = connection->engine.innermost;
    jmp_buf *outer_escape = innermost_escape;
    volatile bool ok = false;
    jmp_buf here;

    innermost_escape = &here;
    if (setjmp(here) == 0)
        ok = body(context, error);
    else
    {
        connection->engine.innermost = outer_run;
        connection->fault_code = SQLITE_NOMEM;
        flow_error_set(error, FLOW_FAULT_TRANSIENT, "out of memory");
    }
    innermost_escape = outer_escape;
    flow_on_out_of_memory(outer_handler);
    return ok;
}

static FlowTime now(FlowHost *host)
{
    return flow_clock_now();
}

/* Before 3.41 only running a statement tells whether sqlite3_interrupt() has been called. */
static bool check_interrupts(FlowHost *host, FlowError *error)
{
    static const FlowStatement nothing = {"SELECT 1 WHERE 0"};

    return lite_run((Connection *)host, &nothing, NULL, error);
}

static void wake(FlowHost *host, FlowWakeup wakeup)
{
    flow_wakeups_add(&((Connection *)host)->wakeups, wakeup);
}

/* Outside workers poll. */
static bool announce_tasks(FlowHost *host, const char *queue, FlowError *error)
{
    return true;
}

/* A writer holds everything, and sees all that has been committed. */
static bool hold_flow(FlowHost *host, const char *name, bool exclusive, FlowError *error)
{
    /* Rows are about to be removed. */
    return !exclusive || lite_store_keep_last_id((Connection *)host, error);
}

static bool try_gate(FlowHost *host, const char *gate, bool *is_locked, FlowError *error)
{
    return *is_locked = true;
}

static bool has_fixed_snapshot(FlowHost *host)
{
    return false;
}

/* PRAGMA synchronous cannot change within a transaction; a worker sets it beforehand. */
static void require_durable_commit(FlowHost *host)
{
}

static FlowRole caller(FlowHost *host)
{
    return 0;
}

static bool search_path(FlowHost *host, FlowArena *arena, const char **path, FlowError *error)
{
    *path = "";
    return true;
}

/* Whoever can write the file can do everything. */
static bool check_acts_as(FlowHost *host, FlowRole role, FlowRole owner, FlowError *error)
{
    return true;
}

static bool check_right(FlowHost *host, FlowRight right, FlowError *error)
{
    return true;
}

static bool check_can_await(FlowHost *host, int64_t instance_id, FlowError *error)
{
    return lite_check_no_transaction((Connection *)host, error);
}

static bool sleep_for(FlowHost *host, FlowDuration duration, FlowError *error)
{
    sqlite3_sleep((int)((duration + FLOW_MILLISECOND - 1) / FLOW_MILLISECOND));
    return check_interrupts(host, error);
}

static const FlowHost host_services = {
    .execute = lite_store_execute,
    .next_id = lite_store_next_id,
    .run_sql = lite_run_sql,
    .forget_sql = lite_forget_sql,
    .now = now,
    .check_interrupts = check_interrupts,
    .wake = wake,
    .announce_tasks = announce_tasks,
    .hold_flow = hold_flow,
    .try_gate = try_gate,
    .has_fixed_snapshot = has_fixed_snapshot,
    .require_durable_commit = require_durable_commit,
    .caller = caller,
    .search_path = search_path,
    .check_acts_as = check_acts_as,
    .check_right = check_right,
    .check_can_await = check_can_await,
    .sleep = sleep_for,
    .describe_workers = lite_describe_workers,
};

void lite_free_connection(void *object)
{
    Connection *connection = object;

    lite_stop_thread(connection);
    flow_engine_free(&connection->engine);
    lite_finalize_all(connection);
    lite_store_free(connection);
    lite_free_settings(connection);
    free(connection);
}

static bool install_schema(void *connection, FlowError *error)
{
    return lite_install_schema(connection, error);
}

/*
 * A later load calls this, as the first one's tables may have met a lock or been rolled back. It is
 * a SQL function because that load has no other way to the connection.
 */
static void reload(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    Connection *connection = sqlite3_user_data(context);
    FlowError error;

    if (!lite_protect(connection, install_schema, connection, &error))
        sqlite3_result_error(context, error.message, -1);
}

static bool install(void *context, FlowError *error)
{
    Connection *connection = context;
    int code = lite_install_guard(connection);

    if (code == SQLITE_OK)
        code = lite_install_functions(connection);
    if (code == SQLITE_OK)
        code = sqlite3_create_function(connection->db, "flowengine_reload", 0,
                                       SQLITE_UTF8 | SQLITE_DIRECTONLY, connection, reload, NULL,
                                       NULL);
    return (code == SQLITE_OK || lite_fault(connection, code, error)) &&
           lite_install_schema(connection, error);
}

Connection *lite_attach(sqlite3 *db, FlowError *error)
{
    Connection *connection = calloc(1, sizeof(Connection));

    if (connection == NULL)
    {
        flow_error_set(error, FLOW_FAULT_TRANSIENT, "out of memory");
        return NULL;
    }
    connection->host = host_services;
    connection->host.settings = &connection->settings;
    connection->engine = flow_engine_new(&connection->host);
    connection->db = db;
    LIST_INIT(&connection->prepared);
    return lite_protect(connection, install, connection, error) ? connection : NULL;
}

static bool load(sqlite3 *db, FlowError *error)
{
    sqlite3_stmt *again;
    bool ok;

    if (sqlite3_prepare_v2(db, "SELECT flowengine_reload()", -1, &again, NULL) != SQLITE_OK)
        return lite_attach(db, error) != NULL;
    ok = sqlite3_step(again) == SQLITE_ROW ||
         flow_fail(error, FLOW_FAULT_DATABASE, "%s", sqlite3_errmsg(db));
    sqlite3_finalize(again);
    return ok;
}

int sqlite3_flowengine_init(sqlite3 *db, char **message, const sqlite3_api_routines *api);

int sqlite3_flowengine_init(sqlite3 *db, char **message, const sqlite3_api_routines *api)
{
    FlowError error;

    SQLITE_EXTENSION_INIT2(api)
    if (sqlite3_libversion_number() < OLDEST_SQLITE)
        flow_error_set(&error, FLOW_FAULT_DATABASE, "it needs SQLite 3.38 or later, and this is %s",
                       sqlite3_libversion());
    else if (load(db, &error))
        return SQLITE_OK;
    *message = sqlite3_mprintf("flowengine: %s", error.message);
    return SQLITE_ERROR;
}
