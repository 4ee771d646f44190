/*
 * A background worker's transactions.
 */
#ifndef FLOW_POSTGRES_WORKER_H
#define FLOW_POSTGRES_WORKER_H

#include <signal.h>

#include "worker/worker.h"

/* What a transaction found, at its start, that ends the worker. */
typedef enum Farewell
{
    FAREWELL_NONE,
    FAREWELL_FOR_NOW,       /* a successor is to come at once */
    FAREWELL_NEW_EXTENSION, /* likewise, and our jobs are gone */
    FAREWELL_NO_EXTENSION,  /* there is nothing to come back to */
} Farewell;

extern FlowWorkerHost pg_worker_host;
extern Farewell pg_farewell;

/* While this is set, a cancel has something to cancel. */
extern volatile sig_atomic_t pg_in_transaction;

/* Set for a worker's last transaction, in which it puts back its jobs. */
extern bool pg_is_putting_back;

/* Look at the database from inside a transaction, follow its settings, and set `pg_farewell`. */
void pg_check_surroundings(void);

#endif
