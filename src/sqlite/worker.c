/*
 * A worker's transactions, and its loop around the core's turns.
 */
#include "sqlite/worker.h"

#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>

#include "engine/convert.h"
#include "engine/store/store.h"
#include "value/number.h"
#include "worker/worker.h"

/* How soon it sees what another process has committed. */
#define POLL_INTERVAL (25 * FLOW_MILLISECOND)

/* SQLite's lock has no queue: a writer that never pauses keeps the application out for good. */
#define WRITING_TIME (40 * FLOW_MILLISECOND)
#define PAUSE (10 * FLOW_MILLISECOND)

typedef struct Worker
{
    FlowWorkerHost host; /* first, so that a host is its worker */
    Connection *connection;
    Shift *shift;
    LockFile lock;
    Doorbell doorbell;
    FlowWorker *core; /* NULL while it stands by */

    int64_t data_version;
    FlowTime wrote_until;
    FlowDuration written_for; /* since the last pause */
    FlowTime busy_at;
} Worker;

bool lite_check_no_transaction(Connection *connection, FlowError *error)
{
    if (sqlite3_get_autocommit(connection->db) &&
        sqlite3_txn_state(connection->db, "main") == SQLITE_TXN_NONE)
        return true;
    flow_error_set(error, FLOW_ERROR_WRONG_STATE, "this connection is inside a transaction");
    return flow_hint(error, "Commit first, and make the call in a statement that reads no table.");
}

static void let_others_write(Worker *worker)
{
    FlowDuration rested = flow_clock_now() - worker->wrote_until;

    if (rested < PAUSE && worker->written_for < WRITING_TIME)
        return;
    if (rested < PAUSE)
        sqlite3_sleep((int)((PAUSE - rested) / FLOW_MILLISECOND) + 1);
    worker->written_for = 0;
}

static bool transact(FlowWorkerHost *host, bool writes, FlowTransactionBody body, void *context,
                     FlowError *error)
{
    static const FlowStatement begin_reading = {"BEGIN"};
    static const FlowStatement begin_writing = {"BEGIN IMMEDIATE"};
    static const FlowStatement commit = {"COMMIT"};
    Worker *worker = (Worker *)host;
    Connection *connection = worker->connection;
    FlowTime began;
    bool ok;

    if (writes)
        let_others_write(worker);
    if (!lite_run(connection, writes ? &begin_writing : &begin_reading, NULL, error))
        return false;
    began = flow_clock_now();
    ok = lite_load_settings(connection, error) && lite_protect(connection, body, context, error) &&
         lite_run(connection, &commit, NULL, error);
    if (!sqlite3_get_autocommit(connection->db))
        sqlite3_exec(connection->db, "ROLLBACK", NULL, NULL, NULL);
    if (writes)
    {
        worker->wrote_until = flow_clock_now();
        worker->written_for += worker->wrote_until - began;
    }
    return ok;
}

/* A deferred violation is found now, so that the instance to blame is known. */
static bool isolate(FlowWorkerHost *host, FlowDuration patience, FlowError *error)
{
    Connection *connection = ((Worker *)host)->connection;
    int violations = 0;
    int unused;

    sqlite3_db_status(connection->db, SQLITE_DBSTATUS_DEFERRED_FKS, &violations, &unused, false);
    if (violations == 0)
        return true;
    flow_error_set(error, FLOW_FAULT_DATABASE, "FOREIGN KEY constraint failed");
    memcpy(error->sqlstate, "23503", sizeof(error->sqlstate));
    return false;
}

static void log_failure(FlowWorkerHost *host, const char *doing, const FlowError *error)
{
    sqlite3_log(SQLITE_WARNING, "flowengine worker failed in %s: %s", doing, error->message);
}

/* Another connection's commit does not say what it added, so it calls for a sweep. */
static void take_news(Worker *worker, FlowWakeups *wakeups)
{
    static const FlowStatement version = {"PRAGMA main.data_version"};
    Connection *connection = worker->connection;
    int64_t data_version;
    FlowError ignored;

    *wakeups = connection->wakeups;
    connection->wakeups = (FlowWakeups){0};
    if (lite_run(connection, &version, &data_version, &ignored) &&
        data_version != worker->data_version && lite_load_settings(connection, &ignored))
    {
        worker->data_version = data_version;
        wakeups->overflowed = true;
    }
}

static void stand_down(Worker *worker)
{
    if (worker->core == NULL)
        return;
    worker->shift->served += flow_worker_served(worker->core);
    flow_worker_free(worker->core, true);
    worker->core = NULL;
    lite_unlock(&worker->lock);
}

/* Returns when the next turn is due. */
static FlowTime take_turn(Worker *worker)
{
    FlowDuty duty = {.lanes = FLOW_ALL_LANES, .living = 1, .listens = true};
    Connection *connection = worker->connection;
    const char *problem;
    FlowWakeups wakeups;
    FlowTime next_turn;
    int64_t served;

    take_news(worker, &wakeups);
    if (connection->settings.workers == 0 || !lite_try_lock(&worker->lock))
    {
        stand_down(worker);
        return FLOW_NEVER;
    }
    if (worker->core == NULL)
        worker->core = flow_worker_new(&connection->engine, &worker->host, 0);
    served = flow_worker_served(worker->core);
    next_turn = flow_worker_turn(worker->core, duty, &wakeups);
    if (flow_worker_served(worker->core) != served)
        worker->busy_at = flow_clock_now();
    if (flow_worker_is_listening(worker->core, &problem))
        lite_report_listener(&worker->lock, true, connection->settings.listen);
    else
        lite_report_listener(&worker->lock, false, problem != NULL ? problem : "");
    return connection->wakeups.lanes != 0 ? 0 : next_turn;
}

static bool others_have_work(Worker *worker, FlowTime horizon)
{
    FlowArena scratch = {0};
    FlowBacklog backlog;
    FlowError ignored;
    bool ok =
        flow_store_get_backlog(&worker->connection->host, &scratch, horizon, &backlog, &ignored);

    flow_arena_free(&scratch);
    return !ok || backlog.due + backlog.running > 0;
}

/* A call is never due, so one that listens stays until it has been idle for as long. */
static bool shift_is_over(Worker *worker)
{
    FlowDuration horizon = worker->shift->horizon;
    FlowTime now = flow_clock_now();
    const char *problem;

    if (horizon == FLOW_NEVER)
        return worker->shift->must_stop;
    if (worker->connection->settings.workers == 0)
        return true;
    if (worker->core == NULL)
        return !others_have_work(worker, now + horizon);
    if (flow_worker_is_listening(worker->core, &problem) && now - worker->busy_at < horizon)
        return false;
    return worker->connection->wakeups.lanes == 0 &&
           flow_worker_next_job(worker->core) > now + horizon;
}

static void wait_until(Worker *worker, FlowTime time)
{
    FlowDuration pause = flow_min(time - flow_clock_now(), POLL_INTERVAL);
    struct pollfd sources[] = {
        {.fd = worker->doorbell.descriptor, .events = POLLIN},
        {.fd = worker->core != NULL ? flow_worker_descriptor(worker->core) : -1, .events = POLLIN},
    };
    eventfd_t rings;

    if (pause > 0 &&
        poll(sources, 2, (int)((pause + FLOW_MILLISECOND - 1) / FLOW_MILLISECOND)) > 0 &&
        sources[0].revents != 0)
        eventfd_read(worker->doorbell.descriptor, &rings);
}

/* A thread outlasts any trouble, while the caller of flow_work() is told of it. */
static bool may_go_on(Worker *worker, FlowError *error)
{
    FlowHost *host = &worker->connection->host;

    return worker->shift->horizon == FLOW_NEVER ||
           ((worker->core == NULL || flow_worker_check(worker->core, error)) &&
            host->check_interrupts(host, error));
}

static bool serve(void *context, FlowError *error)
{
    Worker *worker = context;

    for (;;)
    {
        FlowTime next_turn = take_turn(worker);

        worker->shift->has_started = true;
        if (shift_is_over(worker))
            return true;
        if (!may_go_on(worker, error))
            return false;
        wait_until(worker, next_turn);
    }
}

static void set_synchronous(Connection *connection, int64_t level)
{
    char sql[48];

    sqlite3_snprintf(sizeof(sql), sql, "PRAGMA main.synchronous = %d", (int)level);
    sqlite3_exec(connection->db, sql, NULL, NULL, NULL);
}

/* Requests and acknowledgements follow a worker's commits, so those must reach the disk. */
static bool serve_durably(Worker *worker, FlowError *error)
{
    static const FlowStatement synchronous = {"SELECT * FROM pragma_synchronous"};
    const int64_t full = 2;
    Connection *connection = worker->connection;
    int64_t level;
    bool ok;

    if (!lite_run(connection, &synchronous, &level, error))
        return false;
    set_synchronous(connection, flow_max(level, full));
    connection->is_working = true;
    ok = lite_protect(connection, serve, worker, error);
    stand_down(worker);
    connection->is_working = false;
    set_synchronous(connection, level);
    return ok;
}

bool lite_work_shift(Connection *connection, Shift *shift, FlowError *error)
{
    Worker worker = {
        .host = {.transact = transact, .isolate = isolate, .log = log_failure},
        .connection = connection,
        .shift = shift,
        .busy_at = flow_clock_now(),
    };
    bool ok;

    if (!lite_load_settings(connection, error) ||
        !lite_open_lock_file(connection, &worker.lock, error))
        return false;
    ok = lite_open_doorbell(&worker.doorbell, error);
    if (ok)
    {
        ok = serve_durably(&worker, error);
        lite_close_doorbell(&worker.doorbell);
    }
    lite_close_lock_file(&worker.lock);
    return ok;
}

bool lite_work(FlowCall *call, FlowError *error)
{
    Connection *connection = (Connection *)call->host;
    Shift shift = {0};

    if (!flow_to_duration(call->arguments[0], &shift.horizon, error))
        return flow_fail(error, FLOW_ERROR_INVALID_ARGUMENT,
                         "flow_work(): seconds: must be from zero to 100 years");
    if (sqlite3_db_readonly(connection->db, "main"))
        return flow_fail(error, FLOW_ERROR_WRONG_STATE, "the database is read-only");
    if (!lite_check_no_transaction(connection, error) ||
        !lite_work_shift(connection, &shift, error))
        return false;
    call->result = flow_int_new(shift.served);
    return true;
}
