/*
 * Waking this process's workers.
 */
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "sqlite/worker.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, Doorbell) doorbells = LIST_HEAD_INITIALIZER(doorbells);

bool lite_open_doorbell(Doorbell *doorbell, FlowError *error)
{
    doorbell->descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (doorbell->descriptor < 0)
        return flow_fail(error, FLOW_ERROR_WRONG_STATE, "cannot start a worker: %s",
                         strerror(errno));
    pthread_mutex_lock(&mutex);
    LIST_INSERT_HEAD(&doorbells, doorbell, link);
    pthread_mutex_unlock(&mutex);
    return true;
}

void lite_close_doorbell(Doorbell *doorbell)
{
    pthread_mutex_lock(&mutex);
    LIST_REMOVE(doorbell, link);
    pthread_mutex_unlock(&mutex);
    close(doorbell->descriptor);
}

void lite_wake_workers(void)
{
    pthread_mutex_lock(&mutex);
    for (Doorbell *each = LIST_FIRST(&doorbells); each != NULL; each = LIST_NEXT(each, link))
        eventfd_write(each->descriptor, 1);
    pthread_mutex_unlock(&mutex);
}

void lite_announce_commit(Connection *connection)
{
    if (connection->is_working ||
        (connection->wakeups.lanes == 0 && !connection->wakeups.overflowed))
        return;
    connection->wakeups = (FlowWakeups){0};
    lite_wake_workers();
}
