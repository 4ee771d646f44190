/*
 * What the engine asks of the database that it lives in.
 *
 * No database error jumps through the core: a host catches it and returns a fault. The core then
 * makes no further call that touches the database, and the host raises the error, or rolls back,
 * once the core has returned to it.
 */
#ifndef FLOW_ENGINE_HOST_H
#define FLOW_ENGINE_HOST_H

#include "base/buffer.h"
#include "engine/settings.h"
#include "engine/wakeups.h"
#include "expr/template.h"

/* A parameter, a column or an argument, on its way between a database and the core. */
typedef struct FlowDatum
{
    enum
    {
        FLOW_DATUM_INT,
        FLOW_DATUM_TEXT,
        FLOW_DATUM_REAL, /* only as an argument of a public function */
    } type;
    bool is_null;
    int64_t integer;
    double real;
    const char *text; /* in a row, a NUL follows it */
    size_t length;
} FlowDatum;

/*
 * One of the store's statements, in the SQL that both databases share. A host expands
 *   @name    to its private table of that name,
 *   {lock}   to a clause that locks the selected rows of the table called "it",
 *   {keep}   to one that only keeps them from being deleted,
 *   {skip}   to one that also passes over the rows that others have locked, and
 *   {among}(subquery){/among}   to an IN whose subquery runs first and once, whatever the
 * statistics. A statement is static, and each of its parameters ($1, $2, ...) always has the same
 * type.
 */
typedef struct FlowStatement
{
    const char *sql;
} FlowStatement;

typedef struct FlowRows
{
    FlowArena *arena; /* set by the caller, if the statement returns rows; owns them */
    int64_t count;    /* of the rows returned or else changed */
    int width;
    FlowDatum *cells; /* row after row */
} FlowRows;

/* A role in PostgreSQL. SQLite has only one, 0. */
typedef int64_t FlowRole;

typedef enum FlowRight
{
    FLOW_RIGHT_AUTHOR,
    FLOW_RIGHT_NETWORK,
} FlowRight;

/* A host may refuse a transaction the locks on more gates than this. */
#define FLOW_MAX_LOCKED_GATES 64

/* A statement that a user wrote. */
typedef struct FlowUserSql
{
    FlowPieces pieces;
    void *prepared; /* the host's, until forget_sql() */
} FlowUserSql;

typedef struct FlowSqlCall FlowSqlCall;
struct FlowSqlCall
{
    FlowUserSql *sql;
    const FlowValue *parameters; /* a list, with one for each expression among the pieces */
    FlowRole owner;
    const char *search_path;
    FlowDuration timeout; /* passing it is FLOW_ERROR_TIMEOUT */
    size_t max_bytes;     /* of `rows`; passing it is FLOW_ERROR_LIMIT_EXCEEDED */

    int64_t count;   /* out: rows changed, or else returned */
    FlowBuffer rows; /* out: JSON objects, with commas between them */

    /* Has the last word while the writes can still be undone. It does not touch the database. */
    bool (*accept)(FlowSqlCall *call, FlowError *error);
};

typedef struct FlowHost FlowHost;
struct FlowHost
{
    const FlowSettings *settings;

    /* Storage. Ids are unique among instances, jobs and letters, and grow. */
    bool (*execute)(FlowHost *host, const FlowStatement *statement, const FlowDatum *parameters,
                    int count, FlowRows *rows, FlowError *error);
    bool (*next_id)(FlowHost *host, int64_t *id, FlowError *error);

    /* Run users' SQL as its owner, all or nothing. It may call the engine again. */
    bool (*run_sql)(FlowHost *host, FlowSqlCall *call, FlowError *error);
    void (*forget_sql)(FlowHost *host, FlowUserSql *sql);

    FlowTime (*now)(FlowHost *host);
    bool (*check_interrupts)(FlowHost *host, FlowError *error);

    /* Tell the workers once this transaction has committed. */
    void (*wake)(FlowHost *host, FlowWakeup wakeup);

    /* Likewise, tell outside workers that a queue has new tasks. */
    bool (*announce_tasks)(FlowHost *host, const char *queue, FlowError *error);

    /* Until this transaction ends, keep a flow from being dropped; or, `exclusive`, from starts. */
    bool (*hold_flow)(FlowHost *host, const char *name, bool exclusive, FlowError *error);

    /* Lock a gate until this transaction ends, if that can be done at once. */
    bool (*try_gate)(FlowHost *host, const char *gate, bool *is_locked, FlowError *error);

    /* Might this transaction miss what others commit while it runs? */
    bool (*has_fixed_snapshot)(FlowHost *host);

    /* Make this transaction's commit reach the disk before it returns. */
    void (*require_durable_commit)(FlowHost *host);

    /* Who is calling, with the search path of this moment (in `arena`). */
    FlowRole (*caller)(FlowHost *host);
    bool (*search_path)(FlowHost *host, FlowArena *arena, const char **path, FlowError *error);

    /* Both fail with FLOW_ERROR_PERMISSION_DENIED. */
    bool (*check_acts_as)(FlowHost *host, FlowRole role, FlowRole owner, FlowError *error);
    bool (*check_right)(FlowHost *host, FlowRight right, FlowError *error);

    /* Fails if the caller's own transaction would keep it from seeing the instance end. */
    bool (*check_can_await)(FlowHost *host, int64_t instance_id, FlowError *error);
    bool (*sleep)(FlowHost *host, FlowDuration duration, FlowError *error);

    /* Add "workers", "listening" and "notices" to a report on health. */
    bool (*describe_workers)(FlowHost *host, FlowValue *report, FlowError *error);
};

/* Write a statement in a host's dialect. */
typedef struct FlowDialect
{
    const char *table_prefix;
    const char *lock;
    const char *keep;
    const char *skip;
    const char *among;
    const char *among_end;
} FlowDialect;

void flow_statement_expand(const FlowStatement *statement, const FlowDialect *dialect,
                           FlowBuffer *out);

/* Write users' SQL with `marker` and a number in the place of each expression. */
void flow_user_sql_expand(const FlowUserSql *sql, char marker, FlowBuffer *out);

/* The refusals of users' SQL that both hosts make. They return false. */
bool flow_user_sql_refuse_parameters(FlowError *error);
bool flow_user_sql_refuse_statements(FlowError *error);
bool flow_user_sql_refuse_transaction(FlowError *error);
bool flow_user_sql_refuse_time(FlowError *error);
bool flow_user_sql_refuse_size(const FlowSqlCall *call, FlowError *error);

#endif
