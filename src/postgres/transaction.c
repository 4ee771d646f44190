/*
 * A worker's transactions, and the isolation of the instances that share one.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "commands/prepare.h"
#include "commands/sequence.h"
#include "commands/trigger.h"
#include "executor/spi.h"
#include "libpq/be-fsstubs.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/interrupt.h"
#include "replication/syncrep.h"
#include "storage/ipc.h"
#include "storage/lock.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/portal.h"
#include "utils/snapmgr.h"

#include "postgres/host.h"
#include "postgres/registry.h"
#include "postgres/worker.h"

/* After this a helper sees to other jobs, and queues for the lock again later. */
#define LONG_LOCK_TIMEOUT "5s"

volatile sig_atomic_t pg_in_transaction;
bool pg_is_putting_back;

/* What users' SQL can leave in a session, and no rollback takes away. */
static void discard_session_state(void)
{
    DropAllPreparedStatements();
    LockReleaseSession(USER_LOCKMETHOD);
    ResetSequenceCaches();
}

/*
 * A worker that is to leave starts nothing more, even in the same turn: a shutdown that comes
 * between two transactions finds nothing to cancel, and the next one might run for hours.
 */
static bool may_go_on(void)
{
    if (pg_is_putting_back)
        return pg_farewell == FAREWELL_NONE || pg_farewell == FAREWELL_FOR_NOW;
    return pg_farewell == FAREWELL_NONE && !ShutdownRequestPending && pg_settings.workers > 0;
}

static void run_transaction(FlowTransactionBody body, void *context, FlowError *error)
{
    SetCurrentStatementStartTimestamp();
    StartTransactionCommand();
    PushActiveSnapshot(GetTransactionSnapshot());
    SPI_connect();
    pg_check_surroundings();
    if (!may_go_on())
        ereport(ERROR, errcode(ERRCODE_ADMIN_SHUTDOWN), errmsg("the worker is leaving"));
    if (!body(context, error))
        pg_raise(error);
    SPI_finish();
    PopActiveSnapshot();
    CommitTransactionCommand();

    /* A shutdown cuts short the wait for a standby, and then nothing may follow from the commit. */
    if (ShutdownRequestPending && SyncRepStandbyNames != NULL && *SyncRepStandbyNames != '\0')
        proc_exit(1);
}

static bool transact(FlowWorkerHost *host, bool writes, FlowTransactionBody body, void *context,
                     FlowError *error)
{
    MemoryContext memory = CurrentMemoryContext;
    ErrorData *volatile caught = NULL;

    /* A cancel that came while we were idle was not meant for this. */
    QueryCancelPending = false;
    pg_in_transaction = true;
    pg_caller = InvalidOid;
    PG_TRY();
    {
        run_transaction(body, context, error);
    }
    PG_CATCH();
    {
        HOLD_INTERRUPTS();
        caught = pg_take_error(memory);
        AbortOutOfAnyTransaction();
        discard_session_state();
        RESUME_INTERRUPTS();
    }
    PG_END_TRY();
    pg_in_transaction = false;
    QueryCancelPending = false;
    MemoryContextSwitchTo(memory);
    if (caught == NULL)
        return true;
    pg_translate_error(
        caught, pg_error_is_transient(caught) ? FLOW_FAULT_TRANSIENT : FLOW_FAULT_DATABASE, error);
    FreeErrorData(caught);
    return false;
}

/*
 * Do now, as the owner, all that the commit would do for this instance's SQL, and then discard what
 * a session would keep. So nothing of a user's runs at the commit itself, which is the superuser's.
 */
static void end_instance(void *patience)
{
    Identity identity = pg_become(pg_caller, 0, pg_batch_search_path);

    pg_run_within(*(FlowDuration *)patience, AfterTriggerFireDeferred);
    PortalHashTableDeleteAll();
    AtEOXact_LargeObject(true);
    if ((MyXactFlags & XACT_FLAGS_ACCESSEDTEMPNAMESPACE) != 0)
        ResetTempTableNamespace();
    pg_return_to(identity);

    /* This forgets SET CONSTRAINTS. */
    AfterTriggerEndXact(true);
    AfterTriggerBeginXact();
    discard_session_state();
}

static bool isolate(FlowWorkerHost *host, FlowDuration patience, FlowError *error)
{
    bool ok = !OidIsValid(pg_caller) || pg_guard(end_instance, &patience, error);

    pg_caller = InvalidOid;
    return ok;
}

static void report_job(FlowWorkerHost *host, int64_t job_id)
{
    registry_report_job(job_id);
}

static void set_lock_timeout(void *is_long)
{
    set_config_option("lock_timeout", *(bool *)is_long ? LONG_LOCK_TIMEOUT : NULL, PGC_SUSET,
                      PGC_S_SESSION, GUC_ACTION_LOCAL, true, 0, false);
}

static bool allow_lock_waits(FlowWorkerHost *host, bool allow, FlowError *error)
{
    return pg_guard(set_lock_timeout, &allow, error);
}

static void log_failure(FlowWorkerHost *host, const char *doing, const FlowError *error)
{
    ereport(LOG, errmsg("flowengine worker failed in %s: %s", doing, error->message),
            error->hint[0] != '\0' ? errhint("%s", error->hint) : 0);
}

FlowWorkerHost pg_worker_host = {
    .transact = transact,
    .isolate = isolate,
    .report_job = report_job,
    .allow_lock_waits = allow_lock_waits,
    .log = log_failure,
};
