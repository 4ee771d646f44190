/*
 * The SQLite host. Each connection that loads the extension has an engine of its own.
 */
#ifndef FLOW_SQLITE_CONNECTION_H
#define FLOW_SQLITE_CONNECTION_H

#include <sqlite3ext.h>
#include <sys/queue.h>

#include "api/api.h"

SQLITE_EXTENSION_INIT3

/* A prepared statement that the connection finalizes in time for sqlite3_close(). */
typedef struct Prepared
{
    sqlite3_stmt *statement; /* NULL until it is prepared, and after it is finalized */
    LIST_ENTRY(Prepared) link;
} Prepared;

/* The subtype by which SQLite's JSON functions know their own text. */
#define JSON_SUBTYPE 'J'

/* Two levels for each of the engine's: a public function, and the user's SQL within it. */
#define MAX_GUARD_DEPTH 40

typedef struct Connection
{
    FlowHost host; /* first, so that a host is its connection */
    FlowEngine engine;
    FlowSettings settings;
    sqlite3 *db;

    LIST_HEAD(, Prepared) prepared;
    struct StoredStatement *stored;
    Prepared guards[MAX_GUARD_DEPTH];
    int guard_depth;
    bool is_watching; /* see lite_watch_for_close() */

    int fault_code;  /* SQLite's, behind the latest fault */
    int64_t last_id; /* that it handed out */
    FlowWakeups wakeups;
    bool is_working; /* a worker runs on this connection, and takes the wake-ups itself */
    struct WorkerThread *thread;
} Connection;

typedef bool (*Body)(void *context, FlowError *error);

/* connection.c. The connection is SQLite's from then on, and is freed when `db` is closed. */
Connection *lite_attach(sqlite3 *db, FlowError *error);
void lite_free_connection(void *object);

/* Make the latest error on the connection, whose code is `code`, into a fault. Returns false. */
bool lite_fault(Connection *connection, int code, FlowError *error);
bool lite_code_is_transient(int code);

/* Returns SQLite's code. `tail` may be NULL. */
int lite_prepare(Connection *connection, Prepared *prepared, const char *sql, const char **tail);
void lite_finalize(Prepared *prepared);
void lite_finalize_all(Connection *connection);

/* Whether a statement that has been stepped has result columns of its own. */
bool lite_returns_rows(sqlite3_stmt *statement);

/* Run `body`; if memory runs out within it, that becomes a fault. */
bool lite_protect(Connection *connection, Body body, void *context, FlowError *error);

/* guard.c */
int lite_install_guard(Connection *connection);

/* Have sqlite3_close() tell us in time to finalize our statements. */
bool lite_watch_for_close(Connection *connection, FlowError *error);

/* Run `body` so that all its writes are undone if it fails. */
bool lite_atomically(Connection *connection, Body body, void *context, FlowError *error);

/* schema.c */
bool lite_install_schema(Connection *connection, FlowError *error);

/* store.c */
bool lite_store_execute(FlowHost *host, const FlowStatement *statement, const FlowDatum *parameters,
                        int count, FlowRows *rows, FlowError *error);
bool lite_store_next_id(FlowHost *host, int64_t *id, FlowError *error);

/* Ids follow the highest that is stored. Call this before removing rows, or theirs would come
 * again. */
bool lite_store_keep_last_id(Connection *connection, FlowError *error);
void lite_store_free(Connection *connection);

/* Run a statement that has no parameters. `first`, unless NULL, gets its first integer. */
bool lite_run(Connection *connection, const FlowStatement *statement, int64_t *first,
              FlowError *error);

/* user_sql.c */
bool lite_run_sql(FlowHost *host, FlowSqlCall *call, FlowError *error);
void lite_forget_sql(FlowHost *host, FlowUserSql *sql);

/* functions.c */
int lite_install_functions(Connection *connection);

/* settings.c */
bool lite_load_settings(Connection *connection, FlowError *error);
void lite_free_settings(Connection *connection);
bool lite_configure(FlowCall *call, FlowError *error);

/* thread.c */
bool lite_worker_start(FlowCall *call, FlowError *error);
bool lite_worker_stop(FlowCall *call, FlowError *error);

/* False if the connection had no thread. */
bool lite_stop_thread(Connection *connection);

#endif
