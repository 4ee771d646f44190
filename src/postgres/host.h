/*
 * The PostgreSQL host. A process has one engine, and one host.
 */
#ifndef FLOW_POSTGRES_HOST_H
#define FLOW_POSTGRES_HOST_H

#include "nodes/pg_list.h"

#include "api/api.h"

#define EXTENSION_NAME "flowengine"
#define PRIVATE_SCHEMA "_flowengine"

extern FlowSettings pg_settings;
extern FlowHost pg_host;
extern FlowEngine pg_engine;

/*
 * The role that called the innermost public function. In a worker it is invalid until an instance
 * runs SQL, and then that instance's owner.
 */
extern Oid pg_caller;

/* The schemas on that caller's search path. Only flow_define() is given them. */
extern List *pg_caller_path;

/* In a worker, the search path of the flow that made `pg_caller` valid. */
extern char *pg_batch_search_path;

/* Whom the process was acting as, to go back to. An abort goes back by itself. */
typedef struct Identity
{
    Oid role;
    int security_context;
    int guc_level;
} Identity;

/* Act as `role` on `search_path`; any setting that is changed meanwhile is undone on return. */
Identity pg_become(Oid role, int security_flags, const char *search_path);
void pg_return_to(Identity before);

/* For the engine's own SQL, in which nothing of a user's may be found by name. */
#define SAFE_SEARCH_PATH "pg_catalog, pg_temp"

/*
 * Run `body` for the core, which no error may jump through. An error becomes a fault, and is held
 * for pg_raise(): the transaction is beyond use, and until then every guarded call fails.
 */
bool pg_guard(void (*body)(void *), void *argument, FlowError *error);

/* Make an error that was caught into a fault, and hold it. Returns false. */
bool pg_hold_error(ErrorData *caught, FlowError *error);

/* Raise the error that is held or, if there is none, `error`. */
void pg_raise(const FlowError *error) __attribute__((noreturn));

/* In a PG_CATCH block: take the error, as a copy in `context`, which becomes the current one. */
ErrorData *pg_take_error(MemoryContext context);

/* Would the same work succeed if it were tried again? */
bool pg_error_is_transient(const ErrorData *caught);

/* Fill in `error` from PostgreSQL's. */
void pg_translate_error(const ErrorData *caught, FlowErrorCode code, FlowError *error);

/* Run `body`, outside any sql node, and cancel it once `limit` has passed. Raises. */
void pg_run_within(FlowDuration limit, void (*body)(void));

/* The parts of the host that have files of their own. */
bool pg_store_execute(FlowHost *host, const FlowStatement *statement, const FlowDatum *parameters,
                      int count, FlowRows *rows, FlowError *error);
bool pg_store_next_id(FlowHost *host, int64_t *id, FlowError *error);
bool pg_run_sql(FlowHost *host, FlowSqlCall *call, FlowError *error);
void pg_forget_sql(FlowHost *host, FlowUserSql *sql);

#endif
