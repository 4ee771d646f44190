/*
 * Errors, on their way between PostgreSQL and the core.
 */
#include "postgres.h"

#include "postgres/host.h"

static ErrorData *held_error;

ErrorData *pg_take_error(MemoryContext context)
{
    ErrorData *caught;

    MemoryContextSwitchTo(context);
    caught = CopyErrorData();
    FlushErrorState();
    return caught;
}

bool pg_error_is_transient(const ErrorData *caught)
{
    switch (caught->sqlerrcode)
    {
        case ERRCODE_T_R_DEADLOCK_DETECTED:
        case ERRCODE_T_R_SERIALIZATION_FAILURE:
        case ERRCODE_QUERY_CANCELED:
        case ERRCODE_ADMIN_SHUTDOWN:
        case ERRCODE_DISK_FULL:
        case ERRCODE_IO_ERROR:
            return true;
        case ERRCODE_LOCK_NOT_AVAILABLE:
            /* lock_timeout is the session's affair, while NOWAIT is the statement's own. */
            return caught->funcname != NULL && strcmp(caught->funcname, "ProcessInterrupts") == 0;
        default:
            return false;
    }
}

void pg_translate_error(const ErrorData *caught, FlowErrorCode code, FlowError *error)
{
    const char *detail = caught->detail != NULL ? caught->detail : "";
    const char *hint = caught->hint != NULL ? caught->hint : "";

    flow_error_set(error, code, "%s", caught->message != NULL ? caught->message : "unknown error");
    flow_error_set_hint(error, "%s%s%s", detail, *detail && *hint ? " " : "", hint);
    strlcpy(error->sqlstate, unpack_sql_state(caught->sqlerrcode), sizeof(error->sqlstate));
}

bool pg_hold_error(ErrorData *caught, FlowError *error)
{
    held_error = caught;
    pg_translate_error(
        caught, pg_error_is_transient(caught) ? FLOW_FAULT_TRANSIENT : FLOW_FAULT_DATABASE, error);
    return false;
}

bool pg_guard(void (*body)(void *), void *argument, FlowError *error)
{
    MemoryContext context = CurrentMemoryContext;

    if (held_error != NULL)
        return pg_hold_error(held_error, error);
    PG_TRY();
    {
        body(argument);
    }
    PG_CATCH();
    {
        pg_hold_error(pg_take_error(context), error);
    }
    PG_END_TRY();
    MemoryContextSwitchTo(context);
    return held_error == NULL;
}

void pg_raise(const FlowError *error)
{
    ErrorData *caught = held_error;
    const char *state = error->sqlstate;

    held_error = NULL;
    if (caught != NULL)
        ReThrowError(caught);
    ereport(ERROR, errcode(MAKE_SQLSTATE(state[0], state[1], state[2], state[3], state[4])),
            errmsg_internal("%s", error->message),
            errdetail_internal("Error code: %s.", flow_error_name(error->code)),
            error->hint[0] != '\0' ? errhint("%s", error->hint) : 0);
    pg_unreachable();
}
