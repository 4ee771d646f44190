/*
 * The launcher: one process for the cluster, which starts each database's leader when its work is
 * due. It knows nothing at its start, and so has a leader look into every database once.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/hsearch.h"
#include "utils/snapmgr.h"

#include "postgres/registry.h"

/* A leader is started this long before its first job is due. */
#define HEAD_START FLOW_SECOND

/* If a leader has not joined after this long, another is started. */
#define START_TIME (2 * FLOW_SECOND)
#define SLOT_RETRY_INTERVAL (100 * FLOW_MILLISECOND)
#define LONGEST_SLEEP (3600 * FLOW_SECOND)

/* pg_database.datconnlimit of a database whose DROP was interrupted. */
#define INVALID_DATABASE (-2)

typedef struct Appointment
{
    Oid database;
    FlowTime due;
    FlowTime not_before;
    uint64 seen_in_turn; /* when its database was last found open to connections */
} Appointment;

static HTAB *appointments;
static uint64 turn;

static void heed(Summons summons)
{
    bool found;
    Appointment *appointment = hash_search(appointments, &summons.database, HASH_ENTER, &found);

    if (!found)
        *appointment = (Appointment){.database = summons.database, .due = FLOW_NEVER};
    appointment->due = summons.replaces ? summons.due : Min(appointment->due, summons.due);
    if (summons.replaces)
        appointment->not_before = flow_clock_now() + SLOT_RETRY_INTERVAL;
}

/* Note which appointments' databases can be connected to; with `summon_all`, make one for each. */
static void read_databases(bool summon_all)
{
    Relation relation;
    TableScanDesc scan;
    HeapTuple tuple;

    StartTransactionCommand();
    (void)GetTransactionSnapshot();
    relation = table_open(DatabaseRelationId, AccessShareLock);
    scan = table_beginscan_catalog(relation, 0, NULL);
    while ((tuple = heap_getnext(scan, ForwardScanDirection)) != NULL)
    {
        Form_pg_database database = (Form_pg_database)GETSTRUCT(tuple);
        Appointment *appointment;

        if (!database->datallowconn || database->datconnlimit == INVALID_DATABASE)
            continue;
        if (summon_all && !database->datistemplate)
            heed((Summons){.database = database->oid});
        if ((appointment = hash_search(appointments, &database->oid, HASH_FIND, NULL)) != NULL)
            appointment->seen_in_turn = turn;
    }
    table_endscan(scan);
    table_close(relation, AccessShareLock);
    CommitTransactionCommand();
}

static FlowTime start_time(const Appointment *appointment)
{
    return Max(appointment->due - HEAD_START, appointment->not_before);
}

/* False if the appointment is done with. A leader that runs makes the next one when it leaves. */
static bool keep(Appointment *appointment, FlowTime now)
{
    if (appointment->due == FLOW_NEVER)
        return false;
    if (start_time(appointment) > now)
        return true;
    if (appointment->seen_in_turn != turn || registry_has_leader(appointment->database))
        return false;
    appointment->not_before =
        now +
        (registry_start_worker(appointment->database, LEADER) ? START_TIME : SLOT_RETRY_INTERVAL);
    return true;
}

/* Returns when it next has something to do. */
static FlowTime take_turn(bool summon_all)
{
    Mail mail = registry_take_mail();
    FlowTime now = flow_clock_now();
    FlowTime next_turn = now + LONGEST_SLEEP;
    Appointment *appointment;
    HASH_SEQ_STATUS scan;

    turn++;
    for (int i = 0; i < mail.count; i++)
        heed(mail.summonses[i]);
    read_databases(summon_all || mail.overflowed);
    hash_seq_init(&scan, appointments);
    while ((appointment = hash_seq_search(&scan)) != NULL)
    {
        if (keep(appointment, now))
            next_turn = Min(next_turn, start_time(appointment));
        else
            hash_search(appointments, &appointment->database, HASH_REMOVE, NULL);
    }
    return next_turn;
}

static void leave(int code, Datum unused)
{
    registry_leave_as_launcher();
}

PGDLLEXPORT void flowengine_launcher_main(Datum unused);

/* The postmaster restarts it after any exit but the one with code 0. */
void flowengine_launcher_main(Datum unused)
{
    HASHCTL layout = {.keysize = sizeof(Oid), .entrysize = sizeof(Appointment)};
    bool summon_all = true;

    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
    BackgroundWorkerUnblockSignals();
    registry_attach();
    if (!registry_join_as_launcher())
        proc_exit(0);
    before_shmem_exit(leave, 0);
    BackgroundWorkerInitializeConnection(NULL, NULL, 0);
    appointments = hash_create("flowengine appointments", 16, &layout, HASH_ELEM | HASH_BLOBS);

    while (!ShutdownRequestPending)
    {
        FlowDuration pause = take_turn(summon_all) - flow_clock_now();

        (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                        Max(pause, 0) / FLOW_MILLISECOND + 1, PG_WAIT_EXTENSION);
        ResetLatch(MyLatch);
        CHECK_FOR_INTERRUPTS();

        /* New settings may turn on workers, or a listener, where none runs. */
        summon_all = ConfigReloadPending;
        ConfigReloadPending = false;
        if (summon_all)
            ProcessConfigFile(PGC_SIGHUP);
    }
    proc_exit(1);
}
