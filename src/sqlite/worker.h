/*
 * Workers on SQLite: flow_work() runs one on the caller's connection, and flow_worker_start() one
 * on a thread with a connection of its own.
 *
 * A file has one writer at a time, and so one worker: the one that holds the lock on the file
 * "<database>-flowengine". Others stand by, and take over when that lock is free, which the kernel
 * sees to when a process dies.
 */
#ifndef FLOW_SQLITE_WORKER_H
#define FLOW_SQLITE_WORKER_H

#include <stdatomic.h>

#include "sqlite/connection.h"

/* How long a worker goes on. */
typedef struct Shift
{
    FlowDuration horizon;    /* it ends when nothing is due this soon; FLOW_NEVER for a thread */
    atomic_bool must_stop;   /* set by another thread, which then calls lite_wake_workers() */
    atomic_bool has_started; /* it has had its first turn */
    int64_t served;
} Shift;

/* Fails if it cannot begin and, but for a thread, when it is interrupted or cannot get on. */
bool lite_work_shift(Connection *connection, Shift *shift, FlowError *error);

bool lite_work(FlowCall *call, FlowError *error);

/* Fails if the connection's own transaction would keep workers from doing, or showing, anything. */
bool lite_check_no_transaction(Connection *connection, FlowError *error);

/* doorbell.c: commits wake the workers of this process at once. Other processes' poll. */
typedef struct Doorbell
{
    int descriptor;
    LIST_ENTRY(Doorbell) link;
} Doorbell;

bool lite_open_doorbell(Doorbell *doorbell, FlowError *error);
void lite_close_doorbell(Doorbell *doorbell);
void lite_wake_workers(void);
void lite_announce_commit(Connection *connection);

/* lock_file.c. The file also holds what the worker says of its listener. */
typedef struct LockFile
{
    int descriptor; /* -1 for a database in memory, which nobody else can reach */
    bool is_held;
    char report[256];
} LockFile;

bool lite_open_lock_file(Connection *connection, LockFile *lock, FlowError *error);
bool lite_try_lock(LockFile *lock);
void lite_report_listener(LockFile *lock, bool is_listening, const char *address_or_problem);
void lite_unlock(LockFile *lock);
void lite_close_lock_file(LockFile *lock);
bool lite_describe_workers(FlowHost *host, FlowValue *report, FlowError *error);

/* The path of the database's file; NULL for one in memory. */
const char *lite_file_name(const Connection *connection);

#endif
