/*
 * Running a user's statement, under a guard of its own.
 */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "sqlite/connection.h"
#include "value/number.h"

#define INSTRUCTIONS_BETWEEN_CLOCK_READS 1000
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

typedef struct Attempt
{
    Connection *connection;
    FlowSqlCall *call;
    Prepared *prepared;
    FlowTime deadline;
    bool timed_out;
} Attempt;

/* PostgreSQL's codes for the violations, so that one `error` edge serves on both. */
static const char *find_sqlstate(int extended_code)
{
    switch (extended_code)
    {
        case SQLITE_CONSTRAINT_NOTNULL:
            return "23502";
        case SQLITE_CONSTRAINT_FOREIGNKEY:
            return "23503";
        case SQLITE_CONSTRAINT_PRIMARYKEY:
        case SQLITE_CONSTRAINT_UNIQUE:
        case SQLITE_CONSTRAINT_ROWID:
            return "23505";
        case SQLITE_CONSTRAINT_CHECK:
            return "23514";
        case SQLITE_CONSTRAINT_TRIGGER:
            return "P0001";
        default:
            return "42000";
    }
}

static bool fail_with_code(const Attempt *attempt, int code, FlowError *error)
{
    if (attempt->timed_out)
        return flow_user_sql_refuse_time(error);
    if (lite_code_is_transient(code))
        return lite_fault(attempt->connection, code, error);
    flow_error_set(error, FLOW_ERROR_SQL, "%s", sqlite3_errmsg(attempt->connection->db));
    memcpy(error->sqlstate, find_sqlstate(sqlite3_extended_errcode(attempt->connection->db)),
           sizeof(error->sqlstate));
    return false;
}

/* A comment that is not closed goes to the end. */
static const char *skip_past(const char *sql, const char *closer)
{
    const char *found = strstr(sql, closer);

    return found != NULL ? found + strlen(closer) : sql + strlen(sql);
}

/* Pass over all that SQLite ignores before a statement. */
static const char *skip_blanks(const char *sql)
{
    for (;;)
    {
        sql += strspn(sql, "; \t\n\v\f\r");
        if (strncmp(sql, "--", 2) == 0)
            sql = skip_past(sql + 2, "\n");
        else if (strncmp(sql, "/*", 2) == 0)
            sql = skip_past(sql + 2, "*/");
        else if (strncmp(sql, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
            sql += strlen(BYTE_ORDER_MARK);
        else
            return sql;
    }
}

static bool controls_transaction(const char *sql)
{
    static const char *const keywords[] = {"BEGIN",    "COMMIT",    "END",
                                           "ROLLBACK", "SAVEPOINT", "RELEASE"};

    sql = skip_blanks(sql);
    for (size_t i = 0; i < FLOW_LENGTH_OF(keywords); i++)
        if (sqlite3_strnicmp(sql, keywords[i], (int)strlen(keywords[i])) == 0)
            return true;
    return false;
}

static bool has_our_parameters(sqlite3_stmt *statement, size_t count)
{
    if ((size_t)sqlite3_bind_parameter_count(statement) != count)
        return false;
    for (int i = 1; i <= (int)count; i++)
    {
        const char *name = sqlite3_bind_parameter_name(statement, i);

        if (name == NULL || name[0] != '?')
            return false;
    }
    return true;
}

static bool check_and_prepare(Attempt *attempt, const char *sql, FlowError *error)
{
    const char *tail;
    int code;

    if (controls_transaction(sql))
        return flow_user_sql_refuse_transaction(error);
    if ((code = lite_prepare(attempt->connection, attempt->prepared, sql, &tail)) != SQLITE_OK)
        return fail_with_code(attempt, code, error);
    if (attempt->prepared->statement == NULL || *skip_blanks(tail) != '\0')
        return flow_user_sql_refuse_statements(error);
    return has_our_parameters(attempt->prepared->statement, attempt->call->sql->pieces.count) ||
           flow_user_sql_refuse_parameters(error);
}

static bool prepare(Attempt *attempt, FlowError *error)
{
    FlowBuffer sql = {0};
    bool ok;

    flow_user_sql_expand(attempt->call->sql, '?', &sql);
    ok = check_and_prepare(attempt, sql.data, error);
    flow_buffer_free(&sql);
    if (!ok)
        lite_finalize(attempt->prepared);
    return ok;
}

/* A fraction is a double to SQLite. An integer that is too long for it keeps its digits, as text.
 */
static int bind(sqlite3_stmt *statement, int position, const FlowValue *value)
{
    FlowKind kind = flow_value_kind(value);
    FlowBuffer text = {0};
    FlowError ignored;
    int64_t integer;

    if (kind == FLOW_NULL)
        return sqlite3_bind_null(statement, position);
    if (kind == FLOW_BOOL)
        return sqlite3_bind_int(statement, position, flow_bool_get(value));
    if (flow_int_get(value, &integer))
        return sqlite3_bind_int64(statement, position, integer);
    if (kind == FLOW_NUMBER && !flow_number_is_whole(value))
        return sqlite3_bind_double(statement, position, flow_number_to_double(value));
    flow_buffer_add(&text, "", 0);
    flow_json_write_as_text(&text, value, FLOW_RECORD_LIMITS, &ignored);
    return sqlite3_bind_text64(statement, position, text.data, text.length, free, SQLITE_UTF8);
}

static bool write_double(FlowBuffer *out, double number, FlowError *error)
{
    FlowValue *value = NULL;
    bool ok = flow_number_from_double(number, &value, error) &&
              flow_json_write(out, value, FLOW_RECORD_LIMITS, error);

    flow_value_release(value);
    return ok;
}

/* As PostgreSQL writes a bytea. */
static void write_blob(FlowBuffer *out, const unsigned char *bytes, size_t length)
{
    flow_buffer_add_text(out, "\"\\\\x");
    for (size_t i = 0; i < length; i++)
    {
        flow_buffer_add_char(out, "0123456789abcdef"[bytes[i] >> 4]);
        flow_buffer_add_char(out, "0123456789abcdef"[bytes[i] & 15]);
    }
    flow_buffer_add_char(out, '"');
}

static bool write_text(FlowBuffer *out, sqlite3_value *value, FlowError *error)
{
    const char *text = flow_allocated((void *)sqlite3_value_text(value));
    size_t length = (size_t)sqlite3_value_bytes(value);

    if (!flow_text_is_valid(text, length))
        return flow_fail(error, FLOW_ERROR_INVALID_VALUE, "is not UTF-8 text without NUL");
    if (sqlite3_value_subtype(value) == JSON_SUBTYPE)
        flow_buffer_add(out, text, length);
    else
        flow_json_write_string(out, text, length);
    return true;
}

static bool write_value(FlowBuffer *out, sqlite3_value *value, FlowError *error)
{
    const void *bytes;

    switch (sqlite3_value_type(value))
    {
        case SQLITE_INTEGER:
            flow_buffer_add_int(out, sqlite3_value_int64(value));
            return true;
        case SQLITE_FLOAT:
            return write_double(out, sqlite3_value_double(value), error);
        case SQLITE_TEXT:
            return write_text(out, value, error);
        case SQLITE_BLOB:
            bytes = sqlite3_value_blob(value);
            write_blob(out, bytes, (size_t)sqlite3_value_bytes(value));
            return true;
        default:
            flow_buffer_add_text(out, "null");
            return true;
    }
}

static bool write_row(FlowSqlCall *call, sqlite3_stmt *statement, FlowError *error)
{
    FlowBuffer *out = &call->rows;

    flow_buffer_add_text(out, call->count++ > 0 ? ",{" : "{");
    for (int column = 0; column < sqlite3_column_count(statement); column++)
    {
        const char *name = flow_allocated((void *)sqlite3_column_name(statement, column));

        if (column > 0)
            flow_buffer_add_char(out, ',');
        flow_json_write_string(out, name, strlen(name));
        flow_buffer_add_char(out, ':');
        if (!write_value(out, sqlite3_column_value(statement, column), error))
            return flow_context(error, "the column \"%s\"", name);
    }
    flow_buffer_add_char(out, '}');
    return out->length <= call->max_bytes || flow_user_sql_refuse_size(call, error);
}

static int check_deadline(void *context)
{
    Attempt *attempt = context;

    return attempt->timed_out = flow_clock_now() > attempt->deadline;
}

static bool step_all(Attempt *attempt, sqlite3_stmt *statement, FlowError *error)
{
    FlowSqlCall *call = attempt->call;
    sqlite3 *db = attempt->connection->db;
    sqlite3_int64 changes = sqlite3_total_changes64(db);
    int code = SQLITE_OK;

    for (size_t i = 0; i < call->sql->pieces.count && code == SQLITE_OK; i++)
        code = bind(statement, (int)i + 1, flow_list_get(call->parameters, i));
    while ((code == SQLITE_OK || code == SQLITE_ROW) &&
           (code = sqlite3_step(statement)) == SQLITE_ROW)
        if (lite_returns_rows(statement) && !write_row(call, statement, error))
            return false;
    if (code != SQLITE_DONE)
        return fail_with_code(attempt, code, error);
    if (!lite_returns_rows(statement) && sqlite3_total_changes64(db) != changes)
        call->count = sqlite3_changes64(db);
    return true;
}

/*
 * Interrupting a statement that writes would roll back the caller's whole transaction, so such a
 * one runs to its end, and is undone if that was too late.
 */
static bool execute(void *context, FlowError *error)
{
    Attempt *attempt = context;
    sqlite3 *db = attempt->connection->db;
    sqlite3_stmt *statement;
    bool is_watched;
    bool ok;

    if (attempt->prepared->statement == NULL && !prepare(attempt, error))
        return false;
    statement = attempt->prepared->statement;
    is_watched = attempt->deadline != FLOW_NEVER && sqlite3_stmt_readonly(statement);
    if (is_watched)
        sqlite3_progress_handler(db, INSTRUCTIONS_BETWEEN_CLOCK_READS, check_deadline, attempt);
    ok = step_all(attempt, statement, error);
    if (is_watched)
        sqlite3_progress_handler(db, 0, NULL, NULL);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    if (ok && attempt->deadline != FLOW_NEVER && check_deadline(attempt))
        return flow_user_sql_refuse_time(error);
    return ok && attempt->call->accept(attempt->call, error);
}

bool lite_run_sql(FlowHost *host, FlowSqlCall *call, FlowError *error)
{
    Attempt attempt = {
        .connection = (Connection *)host,
        .call = call,
        .deadline = flow_time_after(flow_clock_now(), call->timeout),
    };
    Prepared once = {0};
    FlowError cause;
    bool ok;

    if (call->sql->prepared == NULL)
        call->sql->prepared = flow_alloc(sizeof(Prepared));
    attempt.prepared = call->sql->prepared;

    /* The node has started its own flow again, and its statement is in use. */
    if (sqlite3_stmt_busy(attempt.prepared->statement))
        attempt.prepared = &once;
    ok = lite_atomically(attempt.connection, execute, &attempt, error);
    lite_finalize(&once);
    if (sqlite3_txn_state(attempt.connection->db, "main") == SQLITE_TXN_WRITE ||
        (!ok && flow_error_is_fault(error)))
        return ok;

    /* OR ROLLBACK, or RAISE(ROLLBACK) in a trigger: nothing more may be written. */
    cause = *error;
    attempt.connection->fault_code = SQLITE_ERROR;
    flow_error_set(error, FLOW_FAULT_DATABASE, "a sql node rolled back the whole transaction: %s",
                   ok ? "it ran ROLLBACK" : cause.message);
    return flow_hint(error, "Use ABORT, which undoes only the node's own writes.");
}

void lite_forget_sql(FlowHost *host, FlowUserSql *sql)
{
    if (sql->prepared != NULL)
        lite_finalize(sql->prepared);
    free(sql->prepared);
    sql->prepared = NULL;
}
