/*
 * A background worker's process: its start, its loop around the core's turns, and its end.
 */
#include "postgres.h"

#include <sys/resource.h>

#include "access/xact.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/pmsignal.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "postgres/host.h"
#include "postgres/registry.h"
#include "postgres/worker.h"

/* A worker leaves, and frees its slot, once it has been idle this long and nothing is near. */
#define IDLE_TIME (10 * FLOW_SECOND)
#define HELPER_START_INTERVAL FLOW_SECOND
#define HELPER_WATCH_INTERVAL (200 * FLOW_MILLISECOND)

#define SLOW_LANE FLOW_LANE_BIT(FLOW_LANE_SLOW)

typedef struct Process
{
    int number;
    FlowWorker *worker;
    FlowDuty duty;
    int64_t served;
    FlowTime busy_at;
    FlowTime helpers_started_at;
    bool lacks_helpers;
    FlowTime next_watch;
    int64_t helpers_jobs[FLOW_MAX_WORKERS]; /* at the latest watch */

    /* For the registry, once it leaves. */
    bool is_orderly;
    FlowTime next_job;
} Process;

static Process process = {.next_job = FLOW_NEVER};

/*
 * The server's shutdown is no job's fault, so the worker cancels its work and puts its jobs back.
 * From anyone else the signal may be a job's own doing, and counts as a death.
 */
static void handle_termination(int signal, siginfo_t *info, void *unused)
{
    int saved_errno = errno;

    if (info->si_pid != PostmasterPid)
        die(signal);
    else
    {
        ShutdownRequestPending = true;
        if (pg_in_transaction)
            QueryCancelPending = InterruptPending = true;
        SetLatch(MyLatch);
    }
    errno = saved_errno;
}

static void handle_signals(void)
{
    struct sigaction action = {.sa_sigaction = handle_termination,
                               .sa_flags = SA_SIGINFO | SA_RESTART};

    sigaction(SIGTERM, &action, NULL);
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    BackgroundWorkerUnblockSignals();
}

static void override_setting(const char *name, const char *value)
{
    SetConfigOption(name, value, PGC_SUSET, PGC_S_OVERRIDE);
}

static void override_settings(void)
{
    override_setting("role", "none");
    override_setting("search_path", SAFE_SEARCH_PATH);
    override_setting("default_transaction_isolation", "read committed");
    override_setting("default_transaction_read_only", "off");

    /* Well before deadlock_timeout, so that it is never a caller who loses a deadlock. */
    override_setting("lock_timeout", "100ms");
    if (synchronous_commit == SYNCHRONOUS_COMMIT_OFF)
        override_setting("synchronous_commit", "on");
}

/* PostgreSQL counts on nearly all of the soft limit for its own files, and sockets come on top. */
static void raise_file_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    (void)setrlimit(RLIMIT_NOFILE, &limit);
}

/* This may run in the middle of a turn, so it only stops the thread that could outlive us. */
static void stop_network(int code, Datum unused)
{
    if (process.worker != NULL)
        flow_worker_abandon(process.worker);
}

/* Runs after the transaction's locks are gone, so that a successor finds our jobs free. */
static void leave_registry(int code, Datum unused)
{
    registry_leave(process.is_orderly, process.next_job);
}

static bool has_helpers(void)
{
    return (process.duty.living & ~(1U << LEADER)) != 0;
}

static void choose_lanes(void)
{
    bool is_alone = pg_settings.workers == 1 || (process.lacks_helpers && !has_helpers());

    process.duty.listens = process.number == LEADER && pg_settings.workers > 0;
    if (process.number != LEADER)
        process.duty.lanes = SLOW_LANE;
    else
        process.duty.lanes = is_alone ? FLOW_ALL_LANES : FLOW_ALL_LANES & ~SLOW_LANE;
}

static void start_helpers(FlowTime now)
{
    bool has_started = false;

    if (now - process.helpers_started_at < HELPER_START_INTERVAL)
        return;
    process.lacks_helpers = false;
    if (!flow_worker_needs_help(process.worker))
        return;
    process.busy_at = now;
    for (int number = LEADER + 1; number < pg_settings.workers; number++)
        if ((process.duty.living & (1U << number)) == 0)
        {
            has_started |= registry_start_worker(MyDatabaseId, number);
            process.lacks_helpers = !has_started;
            process.helpers_started_at = now;
        }

    /* Then the slow jobs may be the leader's own, from the next turn on. */
    if (process.lacks_helpers)
        SetLatch(MyLatch);
}

static bool cancel_if_settled(void *helper, FlowError *error)
{
    static const FlowStatement claimed = {"SELECT true FROM @jobs WHERE id = $1 AND worker = $2"};
    int number = *(int *)helper;
    FlowDatum claim[] = {{.integer = process.helpers_jobs[number]}, {.integer = number}};
    FlowArena scratch = {0};
    FlowRows rows = {.arena = &scratch};
    bool ok = pg_host.execute(&pg_host, &claimed, claim, lengthof(claim), &rows, error);

    if (ok && rows.count == 0)
        registry_cancel_job(number, process.helpers_jobs[number]);
    flow_arena_free(&scratch);
    return ok;
}

/* A helper is busy if it is on the same job as at the last watch. It cannot see that job end. */
static void watch_helpers(FlowTime now)
{
    FlowError ignored;

    if (now < process.next_watch)
        return;
    process.next_watch = now + HELPER_WATCH_INTERVAL;
    process.duty.helpers_are_busy = true;
    for (int number = LEADER + 1; number < FLOW_MAX_WORKERS; number++)
    {
        bool is_alive = (process.duty.living & (1U << number)) != 0;
        int64_t job_id = is_alive ? registry_get_job(number) : 0;

        if (job_id != 0 && job_id == process.helpers_jobs[number])
            pg_worker_host.transact(&pg_worker_host, false, cancel_if_settled, &number, &ignored);
        else if (is_alive || (number < pg_settings.workers && !process.lacks_helpers))
            process.duty.helpers_are_busy = false;
        process.helpers_jobs[number] = job_id;
    }
}

static bool find_prepared(void *found, FlowError *error)
{
    static const FlowStatement any = {
        "SELECT true FROM pg_prepared_xacts WHERE database = current_database()"};
    FlowArena scratch = {0};
    FlowRows rows = {.arena = &scratch};
    bool ok = pg_host.execute(&pg_host, &any, NULL, 0, &rows, error);

    *(bool *)found = rows.count > 0;
    flow_arena_free(&scratch);
    return ok;
}

static bool is_idle(FlowTime now)
{
    if (flow_worker_served(process.worker) != process.served ||
        (process.number == LEADER && flow_worker_saw_due_job(process.worker)) ||
        flow_worker_next_job(process.worker) < now + IDLE_TIME)
        process.busy_at = now;
    process.served = flow_worker_served(process.worker);
    return now - process.busy_at >= IDLE_TIME;
}

/*
 * COMMIT PREPARED wakes nobody, so the leader stays, and sweeps, while one may come. One that has
 * just come is in no list any more, so a last sweep follows the look at the prepared transactions.
 */
static bool may_retire(FlowTime now)
{
    bool is_prepared = true;
    FlowError error;

    if (!is_idle(now))
        return false;
    if (process.number != LEADER)
        return true;
    if (pg_settings.listen[0] != '\0' || has_helpers())
        return false;
    if (!pg_worker_host.transact(&pg_worker_host, false, find_prepared, &is_prepared, &error) ||
        is_prepared)
    {
        process.busy_at = now;
        return false;
    }
    flow_worker_turn(process.worker, process.duty, &(FlowWakeups){.overflowed = true});
    start_helpers(now);
    SetLatch(MyLatch); /* if it stays, its next turn is due sooner than it thought */
    return is_idle(now);
}

static void report_listener(void)
{
    const char *problem;

    if (flow_worker_is_listening(process.worker, &problem))
        registry_report_listener(true, pg_settings.listen);
    else
        registry_report_listener(false, problem != NULL ? problem : "");
}

static void wait_until(FlowTime time)
{
    FlowDuration pause = time - flow_clock_now();
    int descriptor = flow_worker_descriptor(process.worker);
    int events = WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH;
    long milliseconds = (pause + FLOW_MILLISECOND - 1) / FLOW_MILLISECOND;

    /* Statistics, and with them autovacuum, learn of a worker's writes only through this. */
    pgstat_report_stat(false);
    if (pause <= 0 && !PostmasterIsAlive())
        proc_exit(1);
    if (pause <= 0)
        return;
    pgstat_report_activity(STATE_IDLE, NULL);
    (void)WaitLatchOrSocket(MyLatch, descriptor >= 0 ? events | WL_SOCKET_READABLE : events,
                            descriptor, milliseconds, PG_WAIT_EXTENSION);
    pgstat_report_activity(STATE_RUNNING, "flowengine: serving jobs");
}

static bool must_leave(void)
{
    return ShutdownRequestPending || pg_farewell != FAREWELL_NONE ||
           process.number >= pg_settings.workers;
}

static void serve(void)
{
    process.busy_at = flow_clock_now();
    while (!must_leave())
    {
        FlowWakeups wakeups;
        FlowTime next_turn;

        /* Reset before looking: a commit that lands during the turn must wake us again. */
        ResetLatch(MyLatch);
        QueryCancelPending = false;
        CHECK_FOR_INTERRUPTS();
        if (ConfigReloadPending)
        {
            ConfigReloadPending = false;
            ProcessConfigFile(PGC_SIGHUP);
            override_settings();
        }
        registry_take_news(&wakeups, &process.duty);
        choose_lanes();
        if (process.number == LEADER)
            watch_helpers(flow_clock_now());
        next_turn = flow_worker_turn(process.worker, process.duty, &wakeups);
        if (process.number == LEADER)
        {
            report_listener();
            start_helpers(flow_clock_now());
            if (has_helpers() ||
                flow_clock_now() - process.helpers_started_at < HELPER_START_INTERVAL)
                next_turn = Min(next_turn, process.next_watch);
        }
        else
            registry_report_job(0);
        if (must_leave() || may_retire(flow_clock_now()))
            return;
        wait_until(next_turn);
        MemoryContextReset(CurrentMemoryContext);
    }
}

/* When a successor should come. */
static FlowTime plan_return(void)
{
    if (pg_farewell == FAREWELL_FOR_NOW || pg_farewell == FAREWELL_NEW_EXTENSION)
        return 0;
    return must_leave() ? FLOW_NEVER : flow_worker_next_job(process.worker);
}

static bool do_nothing(void *unused, FlowError *error)
{
    return true;
}

PGDLLEXPORT void flowengine_worker_main(Datum database);

void flowengine_worker_main(Datum database)
{
    FlowWorker *worker;
    FlowError error;

    process.number = (unsigned char)MyBgworkerEntry->bgw_extra[0];
    handle_signals();
    raise_file_limit();
    registry_attach();
    if (!registry_join(DatumGetObjectId(database), process.number))
        proc_exit(0);
    on_shmem_exit(leave_registry, 0);
    BackgroundWorkerInitializeConnectionByOid(DatumGetObjectId(database), InvalidOid, 0);
    before_shmem_exit(stop_network, 0);
    override_settings();
    MemoryContextSwitchTo(
        AllocSetContextCreate(TopMemoryContext, "flowengine turn", ALLOCSET_DEFAULT_SIZES));

    /* Most databases that the launcher has us look into have no extension: open no port for them.
     */
    pg_worker_host.transact(&pg_worker_host, false, do_nothing, NULL, &error);
    worker = process.worker = flow_worker_new(&pg_engine, &pg_worker_host, process.number);
    serve();

    process.next_job = plan_return();
    process.worker = NULL;
    pg_is_putting_back = true;
    flow_worker_free(worker, pg_farewell == FAREWELL_NONE || pg_farewell == FAREWELL_FOR_NOW);
    process.is_orderly = true;
    proc_exit(0);
}
