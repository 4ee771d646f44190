/*
 * Running a user's statement: in a subtransaction, as the flow's owner, under a time limit.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "postgres/host.h"
#include "postgres/user_plan.h"

char *pg_batch_search_path;

/* When the first of the statements under way, which may nest, must end. */
static TimestampTz first_deadline = DT_NOEND;
static volatile sig_atomic_t deadline_passed;

typedef struct RowWriter
{
    DestReceiver receiver;
    FlowSqlCall *call;
    TupleDesc columns;
    MemoryContext row_context;
    int64 count;
} RowWriter;

typedef struct Attempt
{
    FlowSqlCall *call;
    FlowError *error;
    bool is_restricted;
    TimestampTz deadline;
    UserPlan *plan;
    bool accepted;
    ErrorData *caught;
} Attempt;

static void begin_rows(DestReceiver *receiver, int operation, TupleDesc columns)
{
    ((RowWriter *)receiver)->columns = BlessTupleDesc(CreateTupleDescCopy(columns));
}

/* Rows are written as they come, so a huge result is refused before it fills memory. */
static bool write_row(TupleTableSlot *slot, DestReceiver *receiver)
{
    RowWriter *writer = (RowWriter *)receiver;
    FlowBuffer *rows = &writer->call->rows;
    MemoryContext before = MemoryContextSwitchTo(writer->row_context);
    HeapTuple tuple;
    text *json;

    slot_getallattrs(slot);
    tuple = heap_form_tuple(writer->columns, slot->tts_values, slot->tts_isnull);
    json = DatumGetTextPP(DirectFunctionCall1(row_to_json, HeapTupleGetDatum(tuple)));
    if (writer->count++ > 0)
        flow_buffer_add_char(rows, ',');
    flow_buffer_add(rows, VARDATA_ANY(json),
                    Min(VARSIZE_ANY_EXHDR(json), writer->call->max_bytes + 1));
    MemoryContextSwitchTo(before);
    MemoryContextReset(writer->row_context);
    return rows->length <= writer->call->max_bytes;
}

static void end_rows(DestReceiver *receiver)
{
}

static bool execute_plan(FlowSqlCall *call, const UserPlan *plan, FlowError *error)
{
    RowWriter writer = {
        .receiver = {write_row, begin_rows, end_rows, end_rows, DestTuplestore},
        .call = call,
        .row_context =
            AllocSetContextCreate(CurrentMemoryContext, "flowengine row", ALLOCSET_DEFAULT_SIZES),
    };
    SPIExecuteOptions options = {.params = user_plan_bind(plan, call), .dest = &writer.receiver};
    int status = SPI_execute_plan_extended(plan->plan, &options);

    if (status < 0)
        return flow_fail(error, FLOW_ERROR_SQL, "a sql node cannot run this statement (%s)",
                         SPI_result_code_string(status));
    call->count = Max((int64)SPI_processed, writer.count);
    return call->rows.length <= call->max_bytes || flow_user_sql_refuse_size(call, error);
}

static void cancel_at_deadline(void)
{
    deadline_passed = true;
    QueryCancelPending = true;
    InterruptPending = true;
    SetLatch(MyLatch);
}

static void set_first_deadline(TimestampTz deadline)
{
    static TimeoutId timer = MAX_TIMEOUTS;

    if (deadline == first_deadline)
        return;
    if (timer == MAX_TIMEOUTS)
        timer = RegisterTimeout(USER_TIMEOUT, cancel_at_deadline);
    first_deadline = deadline;
    if (deadline == DT_NOEND)
        disable_timeout(timer, false);
    else
        enable_timeout_at(timer, deadline);
}

static TimestampTz deadline_after(FlowDuration limit)
{
    return limit == FLOW_NEVER ? DT_NOEND : GetCurrentTimestamp() + limit;
}

void pg_run_within(FlowDuration limit, void (*body)(void))
{
    set_first_deadline(deadline_after(limit));
    PG_TRY();
    {
        body();
    }
    PG_FINALLY();
    {
        set_first_deadline(DT_NOEND);
        deadline_passed = false;
    }
    PG_END_TRY();
    CHECK_FOR_INTERRUPTS();
}

static bool execute(Attempt *attempt)
{
    FlowSqlCall *call = attempt->call;
    Identity identity;
    bool ok;

    if (!SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum((Oid)call->owner)))
        return flow_fail(attempt->error, FLOW_ERROR_PERMISSION_DENIED,
                         "the role that owned the flow no longer exists");
    identity =
        pg_become((Oid)call->owner, attempt->is_restricted ? SECURITY_RESTRICTED_OPERATION : 0,
                  call->search_path);
    attempt->plan = user_plan_find(call, attempt->error);
    if (attempt->plan != NULL)
        attempt->plan->users++;
    ok = attempt->plan != NULL && execute_plan(call, attempt->plan, attempt->error);
    pg_return_to(identity);
    return ok && call->accept(call, attempt->error);
}

/* Ends with the subtransaction either released or rolled back. */
static void try_statement(void *argument)
{
    Attempt *attempt = argument;
    MemoryContext context = CurrentMemoryContext;
    MemoryContext scratch =
        AllocSetContextCreate(context, "flowengine sql", ALLOCSET_DEFAULT_SIZES);
    ResourceOwner owner = CurrentResourceOwner;
    TimestampTz outer_deadline = first_deadline;

    BeginInternalSubTransaction(NULL);
    MemoryContextSwitchTo(scratch);
    PG_TRY();
    {
        bool ok;

        set_first_deadline(Min(outer_deadline, attempt->deadline));
        ok = execute(attempt);
        set_first_deadline(outer_deadline);
        CHECK_FOR_INTERRUPTS();
        attempt->accepted = ok;
    }
    PG_CATCH();
    {
        set_first_deadline(outer_deadline);
        attempt->caught = pg_take_error(context);
    }
    PG_END_TRY();
    if (attempt->plan != NULL)
        attempt->plan->users--;
    if (attempt->accepted)
        ReleaseCurrentSubTransaction();
    else
        RollbackAndReleaseCurrentSubTransaction();
    MemoryContextSwitchTo(context);
    MemoryContextDelete(scratch);
    CurrentResourceOwner = owner;
}

/* Did this statement's own deadline pass, and not that of one around it? Consumes the cancel. */
static bool take_own_timeout(const Attempt *attempt)
{
    if (!deadline_passed || attempt->deadline >= first_deadline)
        return false;
    deadline_passed = false;
    QueryCancelPending = false;

    /* The next deadline may have passed meanwhile, and then its cancel was consumed with ours. */
    if (GetCurrentTimestamp() >= first_deadline)
        cancel_at_deadline();
    return true;
}

static bool report(const Attempt *attempt, bool timed_out, FlowError *error)
{
    ErrorData *caught = attempt->caught;

    if (timed_out && caught->sqlerrcode == ERRCODE_QUERY_CANCELED)
        flow_user_sql_refuse_time(error);
    else if (pg_error_is_transient(caught))
        return pg_hold_error(caught, error);
    else
        pg_translate_error(caught, FLOW_ERROR_SQL, error);
    if (attempt->is_restricted && caught->message_id != NULL &&
        strstr(caught->message_id, "security-restricted") != NULL)
        flow_error_set_hint(error, "A role other than the flow's owner is calling. Give the node "
                                   "\"background\": true, so that a worker runs it.");
    FreeErrorData(caught);
    return false;
}

/*
 * What a statement leaves for the end of the transaction (deferred triggers, held cursors) runs as
 * the role that commits. So it is refused, as a restricted operation, unless that is the owner.
 */
bool pg_run_sql(FlowHost *host, FlowSqlCall *call, FlowError *error)
{
    Attempt attempt = {.call = call, .error = error, .deadline = deadline_after(call->timeout)};
    bool timed_out;

    if (!OidIsValid(pg_caller))
    {
        pg_caller = (Oid)call->owner;
        free(pg_batch_search_path);
        pg_batch_search_path = flow_strdup(call->search_path);
    }
    attempt.is_restricted = pg_caller != call->owner;
    if (!pg_guard(try_statement, &attempt, error))
        return false;
    timed_out = take_own_timeout(&attempt);
    return attempt.caught == NULL ? attempt.accepted : report(&attempt, timed_out, error);
}

void pg_forget_sql(FlowHost *host, FlowUserSql *sql)
{
    user_plan_free_all(sql);
}
