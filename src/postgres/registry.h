/*
 * The registry: the little shared memory through which backends, workers and the launcher meet.
 *
 * Each database that has work has a leader, worker 0, which the launcher starts. The leader serves
 * timers, requests and the listener, and starts helpers for slow SQL. A commit that makes jobs
 * leaves its wake-ups in the workers' slots or, if there is no leader, a summons for the launcher.
 * A leader that leaves summons its own successor, for when the next job is due.
 */
#ifndef FLOW_POSTGRES_REGISTRY_H
#define FLOW_POSTGRES_REGISTRY_H

#include "worker/worker.h"

#define LEADER 0
#define MAX_SUMMONSES 32

typedef struct Summons
{
    Oid database;
    bool replaces; /* all that came before, as it is from a leader who knew them */
    FlowTime due;
} Summons;

typedef struct Mail
{
    Summons summonses[MAX_SUMMONSES];
    int count;
    bool overflowed;
} Mail;

/* From _PG_init(). */
void registry_init(void);

/* Before anything below. The first call in a backend also summons a leader, at its commit. */
void registry_attach(void);

/* For backends. These never raise. */
void registry_wake_at_commit(FlowWakeup wakeup);
void registry_summon_now(void);
void registry_describe(FlowValue *report);

/* For the launcher and for leaders. False if PostgreSQL has no free slot, which is logged. */
bool registry_start_worker(Oid database, int number);

/* For the launcher. Joining fails if there is another. */
bool registry_join_as_launcher(void);
void registry_leave_as_launcher(void);
Mail registry_take_mail(void);
bool registry_has_leader(Oid database);

/* For workers. Joining fails if the database already has that worker. */
bool registry_join(Oid database, int number);
void registry_leave(bool was_orderly, FlowTime next_job);

/* Take the worker's wake-ups, and fill in who lives and whether anyone was lost. */
void registry_take_news(FlowWakeups *wakeups, FlowDuty *duty);
void registry_report_listener(bool is_listening, const char *address_or_problem);

/* The job that a helper is on, or 0. Canceling does nothing if it has moved on. */
void registry_report_job(int64_t job_id);
int64_t registry_get_job(int number);
void registry_cancel_job(int number, int64_t job_id);

#endif
