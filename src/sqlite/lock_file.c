/*
 * The lock that makes one worker the file's own, and what flow_health() learns from it.
 * The lock is on a file apart, since closing any descriptor of the database drops SQLite's locks.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "sqlite/worker.h"
#include "value/number.h"

/* The file holds one of these, and then the address or the problem. */
#define LISTENING '+'
#define NOT_LISTENING '-'

const char *lite_file_name(const Connection *connection)
{
    const char *name = sqlite3_db_filename(connection->db, "main");

    return name != NULL && *name != '\0' ? name : NULL;
}

/* Whoever may write the database may work on it. */
static int open_beside(const char *database, int flags)
{
    char *path = flow_allocated(sqlite3_mprintf("%s-flowengine", database));
    struct stat status = {.st_mode = 0600};
    int descriptor;

    (void)stat(database, &status);
    descriptor = open(path, flags | O_CLOEXEC | O_NOFOLLOW, status.st_mode & 0666);
    sqlite3_free(path);
    return descriptor;
}

bool lite_open_lock_file(Connection *connection, LockFile *lock, FlowError *error)
{
    const char *database = lite_file_name(connection);

    *lock = (LockFile){.descriptor = database ? open_beside(database, O_RDWR | O_CREAT) : -1};
    return database == NULL || lock->descriptor >= 0 ||
           flow_fail(error, FLOW_ERROR_WRONG_STATE, "cannot open \"%s-flowengine\": %s", database,
                     strerror(errno));
}

static bool set_lock(const LockFile *lock, short type)
{
    return lock->descriptor < 0 ||
           fcntl(lock->descriptor, F_OFD_SETLK, &(struct flock){.l_type = type}) == 0;
}

bool lite_try_lock(LockFile *lock)
{
    return lock->is_held = lock->is_held || set_lock(lock, F_WRLCK);
}

void lite_unlock(LockFile *lock)
{
    set_lock(lock, F_UNLCK);
    lock->is_held = false;
    lock->report[0] = '\0';
}

void lite_report_listener(LockFile *lock, bool is_listening, const char *address_or_problem)
{
    char report[sizeof(lock->report)] = {0};

    (void)snprintf(report, sizeof(report), "%c%s", is_listening ? LISTENING : NOT_LISTENING,
                   address_or_problem);
    if (lock->descriptor >= 0 && strcmp(report, lock->report) != 0 &&
        pwrite(lock->descriptor, report, sizeof(report), 0) == sizeof(report))
        memcpy(lock->report, report, sizeof(report));
}

void lite_close_lock_file(LockFile *lock)
{
    lite_unlock(lock);
    if (lock->descriptor >= 0)
        close(lock->descriptor);
}

/* What another worker holds, as seen from outside. */
static LockFile inspect(const Connection *connection)
{
    const char *database = lite_file_name(connection);
    LockFile lock = {.descriptor = database != NULL ? open_beside(database, O_RDONLY) : -1};
    struct flock holder = {.l_type = F_RDLCK};

    if (lock.descriptor < 0)
        return lock;
    lock.is_held = fcntl(lock.descriptor, F_OFD_GETLK, &holder) == 0 && holder.l_type != F_UNLCK;
    if (lock.is_held && read(lock.descriptor, lock.report, sizeof(lock.report) - 1) > 0)
        flow_text_mend(lock.report);
    close(lock.descriptor);
    return lock;
}

bool lite_describe_workers(FlowHost *host, FlowValue *report, FlowError *error)
{
    LockFile lock = inspect((Connection *)host);
    FlowValue *notices = flow_list_new();

    if (host->settings->workers == 0)
        flow_list_add(notices, flow_string_new("The setting workers is 0, so no job is served."));
    else if (!lock.is_held)
        flow_list_add(notices, flow_string_new("No worker is running. Call flow_worker_start() or "
                                               "flow_work()."));
    if (lock.report[0] == NOT_LISTENING && lock.report[1] != '\0')
        flow_list_add(notices, flow_string_new(lock.report + 1));
    flow_object_set(report, "workers", flow_int_new(lock.is_held));
    flow_object_set(report, "listening",
                    flow_string_new(lock.report[0] == LISTENING ? lock.report + 1 : NULL));
    flow_object_set(report, "notices", notices);
    return true;
}
