/*
 * The worker thread. It belongs to the connection that started it, and ends when that closes.
 */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sqlite/worker.h"

#define DEFAULT_BUSY_TIMEOUT_MS 5000
#define LOCK_TRIES 100

typedef struct WorkerThread
{
    pthread_t id;
    pid_t process; /* the thread does not survive a fork */
    Connection *connection;
    Shift shift;
    atomic_bool has_ended;
    FlowError error; /* why, if it ended by itself */
} WorkerThread;

/* SQLite's own handler backs off to 100 ms, and would seldom find a gap between busy writers. */
static int wait_for_lock(void *unused, int tries)
{
    return tries < LOCK_TRIES && usleep(500) == 0;
}

static bool work(void *context, FlowError *error)
{
    WorkerThread *thread = context;

    return lite_work_shift(thread->connection, &thread->shift, error);
}

static void *run_thread(void *context)
{
    WorkerThread *thread = context;

    if (!lite_protect(thread->connection, work, thread, &thread->error))
        sqlite3_log(SQLITE_WARNING, "flowengine worker ended: %s", thread->error.message);
    thread->has_ended = true;
    return NULL;
}

/* Users' SQL must obey the same rules on the worker as in the application. */
static void copy_rules(sqlite3 *from, sqlite3 *to)
{
    static const int rules[] = {SQLITE_DBCONFIG_ENABLE_FKEY, SQLITE_DBCONFIG_ENABLE_TRIGGER,
                                SQLITE_DBCONFIG_TRUSTED_SCHEMA, SQLITE_DBCONFIG_DEFENSIVE};

    for (size_t i = 0; i < FLOW_LENGTH_OF(rules); i++)
    {
        int value;

        if (sqlite3_db_config(from, rules[i], -1, &value) == SQLITE_OK)
            sqlite3_db_config(to, rules[i], value, NULL);
    }
}

static Connection *open_twin(const Connection *owner, FlowError *error)
{
    Connection *twin = NULL;
    sqlite3_vfs *vfs = NULL;
    sqlite3 *db;

    sqlite3_file_control(owner->db, "main", SQLITE_FCNTL_VFS_POINTER, &vfs);
    if (sqlite3_open_v2(lite_file_name(owner), &db,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_FULLMUTEX | SQLITE_OPEN_PRIVATECACHE,
                        vfs != NULL ? vfs->zName : NULL) != SQLITE_OK)
        flow_error_set(error, FLOW_ERROR_WRONG_STATE, "%s", sqlite3_errmsg(db));
    else
    {
        copy_rules(owner->db, db);
        sqlite3_busy_timeout(db, DEFAULT_BUSY_TIMEOUT_MS);
        twin = lite_attach(db, error);
        sqlite3_busy_handler(db, wait_for_lock, NULL);
    }
    if (twin == NULL)
        sqlite3_close(db);
    return twin;
}

/* With another writer about, a connection that does not wait for locks would fail at random. */
static bool wait_for_locks(Connection *connection, FlowError *error)
{
    static const FlowStatement timeout = {"SELECT * FROM pragma_busy_timeout"};
    int64_t milliseconds;

    if (!lite_run(connection, &timeout, &milliseconds, error))
        return false;
    if (milliseconds == 0)
        sqlite3_busy_timeout(connection->db, DEFAULT_BUSY_TIMEOUT_MS);
    return true;
}

static bool check_can_start(const Connection *connection, FlowError *error)
{
    if (sqlite3_db_readonly(connection->db, "main"))
        return flow_fail(error, FLOW_ERROR_WRONG_STATE, "the database is read-only");
    if (lite_file_name(connection) != NULL && sqlite3_threadsafe())
        return true;
    flow_error_set(error, FLOW_ERROR_WRONG_STATE,
                   "a worker thread needs a database in a file, and a SQLite built for threads");
    return flow_hint(error, "Call flow_work() instead.");
}

/* The application's signals are not for this thread. Returns once it has had a turn. */
static bool launch(WorkerThread *thread, FlowError *error)
{
    sigset_t all;
    sigset_t before;
    int code;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    code = pthread_create(&thread->id, NULL, run_thread, thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (code != 0)
        return flow_fail(error, FLOW_ERROR_WRONG_STATE, "%s", strerror(code));
    for (int waited = 0; waited < 1000 && !thread->shift.has_started && !thread->has_ended;
         waited++)
        sqlite3_sleep(1);
    if (!thread->has_ended)
        return true;
    pthread_join(thread->id, NULL);
    *error = thread->error;
    return false;
}

static bool is_running(const WorkerThread *thread)
{
    return thread != NULL && thread->process == getpid() && !thread->has_ended;
}

bool lite_worker_start(FlowCall *call, FlowError *error)
{
    Connection *connection = (Connection *)call->host;
    WorkerThread *thread;

    call->result = flow_bool_new(!is_running(connection->thread));
    if (is_running(connection->thread))
        return true;
    lite_stop_thread(connection);
    if (!check_can_start(connection, error) || !wait_for_locks(connection, error))
        return false;
    thread = flow_alloc(sizeof(WorkerThread));
    thread->process = getpid();
    thread->shift.horizon = FLOW_NEVER;
    thread->connection = open_twin(connection, error);
    if (thread->connection != NULL && launch(thread, error))
    {
        connection->thread = thread;
        return true;
    }
    if (thread->connection != NULL)
        sqlite3_close(thread->connection->db);
    free(thread);
    return flow_context(error, "cannot start the worker");
}

/* Waits a moment before each interrupt, which ends slow SQL but could also hit an orderly end. */
static void join(WorkerThread *thread)
{
    thread->shift.must_stop = true;
    lite_wake_workers();
    for (int waited = 1; !thread->has_ended; waited++)
    {
        sqlite3_sleep(1);
        if (waited % 200 == 0)
            sqlite3_interrupt(thread->connection->db);
    }
    pthread_join(thread->id, NULL);
    sqlite3_close(thread->connection->db);
}

bool lite_stop_thread(Connection *connection)
{
    WorkerThread *thread = connection->thread;
    bool was_running = is_running(thread);

    if (thread != NULL && thread->process == getpid())
        join(thread);
    free(thread);
    connection->thread = NULL;
    return was_running;
}

bool lite_worker_stop(FlowCall *call, FlowError *error)
{
    call->result = flow_bool_new(lite_stop_thread((Connection *)call->host));
    return true;
}
