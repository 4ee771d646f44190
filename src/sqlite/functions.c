/*
 * Binding the public functions, and those that only SQLite has.
 */
#include <stdlib.h>

#include "sqlite/connection.h"
#include "sqlite/worker.h"

/* From 3.45 on, a function that sets a subtype has to say so. */
#ifndef SQLITE_RESULT_SUBTYPE
#define SQLITE_RESULT_SUBTYPE 0x001000000
#endif

/* clang-format off */
static const FlowFunction own_functions[] = {
    {"flow_configure",    lite_configure,    FLOW_TYPE_VOID,    true,
     {{"name", FLOW_TYPE_TEXT, false, NULL}, {"value", FLOW_TYPE_TEXT, true, NULL}}},
    {"flow_work",         lite_work,         FLOW_TYPE_INTEGER, false,
     {{"seconds", FLOW_TYPE_NUMBER, false, "0"}}},
    {"flow_worker_start", lite_worker_start, FLOW_TYPE_BOOLEAN, false, {{0}}},
    {"flow_worker_stop",  lite_worker_stop,  FLOW_TYPE_BOOLEAN, false, {{0}}},
    {0},
};
/* clang-format on */

typedef struct Binding
{
    Connection *connection;
    const FlowFunction *function;
} Binding;

typedef struct Invocation
{
    const Binding *binding;
    int count;
    sqlite3_value **values;
    FlowArena arena;
    FlowDatum result;
} Invocation;

/* A blob is taken as its bytes, which is what readfile() gives. */
static FlowDatum read_argument(FlowType wanted, sqlite3_value *value)
{
    int type = sqlite3_value_type(value);
    const char *text;

    if (type == SQLITE_NULL)
        return (FlowDatum){.is_null = true};
    if (type == SQLITE_INTEGER && wanted != FLOW_TYPE_TEXT)
        return (FlowDatum){.type = FLOW_DATUM_INT, .integer = sqlite3_value_int64(value)};
    if (type == SQLITE_FLOAT && wanted != FLOW_TYPE_TEXT)
        return (FlowDatum){.type = FLOW_DATUM_REAL, .real = sqlite3_value_double(value)};
    text =
        type == SQLITE_BLOB ? sqlite3_value_blob(value) : (const char *)sqlite3_value_text(value);
    return (FlowDatum){.type = FLOW_DATUM_TEXT,
                       .text = text != NULL ? text : "",
                       .length = (size_t)sqlite3_value_bytes(value)};
}

static bool invoke(void *context, FlowError *error)
{
    Invocation *invocation = context;
    Connection *connection = invocation->binding->connection;
    const FlowFunction *function = invocation->binding->function;
    FlowDatum arguments[FLOW_MAX_ARGUMENTS];

    for (int i = 0; i < invocation->count; i++)
        arguments[i] = read_argument(function->parameters[i].type, invocation->values[i]);
    return (connection->engine.innermost != NULL || lite_load_settings(connection, error)) &&
           flow_function_call(function, &connection->engine, &invocation->arena, arguments,
                              invocation->count, &invocation->result, error);
}

static void give_result(sqlite3_context *context, FlowType type, const FlowDatum *result)
{
    if (result->is_null)
        sqlite3_result_null(context);
    else if (result->type == FLOW_DATUM_INT)
        sqlite3_result_int64(context, result->integer);
    else
        sqlite3_result_text64(context, result->text, result->length, SQLITE_TRANSIENT, SQLITE_UTF8);
    if (!result->is_null && type == FLOW_TYPE_JSON)
        sqlite3_result_subtype(context, JSON_SUBTYPE);
}

static void give_error(sqlite3_context *context, const Connection *connection,
                       const FlowError *error)
{
    char *text = sqlite3_mprintf("%s: %s%s%s", flow_error_name(error->code), error->message,
                                 error->hint[0] != '\0' ? "\nHINT: " : "", error->hint);

    sqlite3_result_error(context, text != NULL ? text : error->message, -1);
    sqlite3_free(text);
    if (flow_error_is_fault(error) && connection->fault_code != SQLITE_OK)
        sqlite3_result_error_code(context, connection->fault_code);
}

static void call(sqlite3_context *context, int count, sqlite3_value **values)
{
    Invocation invocation = {sqlite3_user_data(context), count, values, {0}, {0}};
    Connection *connection = invocation.binding->connection;
    const FlowFunction *function = invocation.binding->function;
    sqlite3_int64 callers_rowid = sqlite3_last_insert_rowid(connection->db);
    FlowError error;

    connection->fault_code = SQLITE_OK;
    if ((function->writes ? lite_atomically : lite_protect)(connection, invoke, &invocation,
                                                            &error))
        give_result(context, function->result, &invocation.result);
    else
        give_error(context, connection, &error);
    flow_arena_free(&invocation.arena);
    sqlite3_set_last_insert_rowid(connection->db, callers_rowid);
}

/* Once for each number of arguments that it takes. */
static int bind_function(Connection *connection, const FlowFunction *function, int flags)
{
    int code = SQLITE_OK;

    if (function->result == FLOW_TYPE_JSON && sqlite3_libversion_number() >= 3045000)
        flags |= SQLITE_RESULT_SUBTYPE;
    for (int count = 0; code == SQLITE_OK; count++)
    {
        const FlowParameter *next = &function->parameters[count];

        if (next->name == NULL || next->initial != NULL)
        {
            Binding *binding = flow_alloc(sizeof(Binding));

            *binding = (Binding){connection, function};
            code = sqlite3_create_function_v2(connection->db, function->name, count,
                                              SQLITE_UTF8 | flags, binding, call, NULL, NULL, free);
        }
        if (next->name == NULL)
            break;
    }
    return code;
}

/* A trigger may start a flow, but it may not change the settings or run a worker. */
int lite_install_functions(Connection *connection)
{
    int code = SQLITE_OK;

    for (const FlowFunction *each = flow_functions; each->name != NULL && code == SQLITE_OK; each++)
        code = bind_function(connection, each, 0);
    for (const FlowFunction *each = own_functions; each->name != NULL && code == SQLITE_OK; each++)
        code = bind_function(connection, each, SQLITE_DIRECTONLY);
    return code;
}
