#include "postgres.h"

#include <signal.h>

#include "access/xact.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/lwlock.h"
#include "storage/proc.h"
#include "storage/shmem.h"
#include "storage/spin.h"

#include "base/text.h"
#include "postgres/host.h"
#include "postgres/registry.h"
#include "value/number.h"

/* Unless the library is preloaded, the registry comes out of spare space, so it stays small. */
#define MAX_SLOTS 32

#define LAUNCHER_RESTART_SECONDS 1
#define LAUNCHER_START_TIME (3 * FLOW_SECOND)
#define RESTART_DELAY (200 * FLOW_MILLISECOND)

typedef struct Slot
{
    Oid database; /* invalid in a free slot */
    int number;
    pid_t pid;
    int64_t job_id;
    Latch *latch;
    FlowWakeups wakeups;
    bool is_serving; /* and not only looking whether it is wanted */
    bool has_lost_fellow;
    bool is_listening;
    char listener[120]; /* its address, or why it is not listening */
} Slot;

typedef struct Registry
{
    slock_t lock;
    Latch *launcher; /* NULL while there is none */
    bool launcher_is_registered;
    FlowTime launcher_asked_at;
    bool lacks_slots;
    Mail mail;
    Slot slots[MAX_SLOTS];
} Registry;

static Registry *registry;
static bool is_preloaded;
static shmem_request_hook_type next_request_hook;
static Slot *my_slot;

/* What this transaction's commit is to pass on. */
static FlowWakeups pending_wakeups;
static bool pending_summons;

static BackgroundWorker describe_process(const char *function, const char *type)
{
    BackgroundWorker process = {
        .bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
        .bgw_start_time = BgWorkerStart_RecoveryFinished,
        .bgw_restart_time = BGW_NEVER_RESTART,
        .bgw_library_name = EXTENSION_NAME,
    };

    strlcpy(process.bgw_function_name, function, BGW_MAXLEN);
    strlcpy(process.bgw_type, type, BGW_MAXLEN);
    strlcpy(process.bgw_name, type, BGW_MAXLEN);
    return process;
}

static BackgroundWorker describe_launcher(void)
{
    BackgroundWorker launcher = describe_process("flowengine_launcher_main", "flowengine launcher");

    launcher.bgw_restart_time = LAUNCHER_RESTART_SECONDS;
    return launcher;
}

static bool start_process(BackgroundWorker *process)
{
    bool started = RegisterDynamicBackgroundWorker(process, NULL);

    if (!started && !registry->lacks_slots)
        ereport(LOG, errmsg("flowengine has to wait for a free background worker slot"),
                errhint("Raise max_worker_processes."));
    registry->lacks_slots = !started;
    return started;
}

bool registry_start_worker(Oid database, int number)
{
    BackgroundWorker worker = describe_process("flowengine_worker_main", "flowengine worker");

    snprintf(worker.bgw_name, BGW_MAXLEN, "flowengine worker %d for database %u", number, database);
    worker.bgw_main_arg = ObjectIdGetDatum(database);
    worker.bgw_extra[0] = (char)number;
    return start_process(&worker);
}

/* Once it has been registered, the postmaster keeps it alive. */
static void need_launcher(void)
{
    FlowTime now = flow_clock_now();
    BackgroundWorker launcher;
    bool is_first;

    SpinLockAcquire(&registry->lock);
    is_first = !is_preloaded && !registry->launcher_is_registered &&
               now - registry->launcher_asked_at > LAUNCHER_START_TIME;
    if (is_first)
        registry->launcher_asked_at = now;
    SpinLockRelease(&registry->lock);
    if (!is_first)
        return;
    launcher = describe_launcher();
    if (!start_process(&launcher))
        registry->launcher_asked_at = 0;
}

/* The caller holds the lock. */
static Slot *find_slot(Oid database, int number)
{
    for (Slot *slot = registry->slots; slot < registry->slots + MAX_SLOTS; slot++)
        if (slot->database == database && (slot->number == number || !OidIsValid(database)))
            return slot;
    return NULL;
}

/* The caller holds the lock, and afterwards sets the latch that this returns, if any. */
static Latch *post(Summons summons)
{
    Mail *mail = &registry->mail;
    int i = 0;

    while (i < mail->count && mail->summonses[i].database != summons.database)
        i++;
    if (i < mail->count && !summons.replaces)
        mail->summonses[i].due = Min(mail->summonses[i].due, summons.due);
    else if (i < MAX_SUMMONSES)
    {
        mail->summonses[i] = summons;
        mail->count = Max(mail->count, i + 1);
    }
    else
        mail->overflowed = true;
    return registry->launcher;
}

static void pass_on(const FlowWakeups *wakeups)
{
    Latch *latches[MAX_SLOTS + 1];
    bool has_leader = false;
    int count = 0;

    SpinLockAcquire(&registry->lock);
    for (Slot *slot = registry->slots; slot < registry->slots + MAX_SLOTS; slot++)
    {
        unsigned lanes = slot->number == LEADER ? FLOW_ALL_LANES : FLOW_LANE_BIT(FLOW_LANE_SLOW);

        if (slot->database != MyDatabaseId)
            continue;
        has_leader |= slot->number == LEADER;
        if (flow_wakeups_merge(&slot->wakeups, wakeups, lanes))
            latches[count++] = slot->latch;
    }
    if (!has_leader && pg_settings.workers > 0)
        latches[count++] = post((Summons){.database = MyDatabaseId});
    SpinLockRelease(&registry->lock);

    for (int i = 0; i < count; i++)
        if (latches[i] != NULL)
            SetLatch(latches[i]);
    if (!has_leader && pg_settings.workers > 0 && !RecoveryInProgress())
        need_launcher();
}

void registry_summon_now(void)
{
    pass_on(&(FlowWakeups){0});
}

void registry_wake_at_commit(FlowWakeup wakeup)
{
    flow_wakeups_add(&pending_wakeups, wakeup);
}

/* After PREPARE the jobs are not there yet, but the leader stays for as long as they may come. */
static void end_transaction(XactEvent event, void *unused)
{
    if (event != XACT_EVENT_COMMIT && event != XACT_EVENT_PREPARE && event != XACT_EVENT_ABORT)
        return;
    if (event != XACT_EVENT_ABORT && (pending_summons || pending_wakeups.lanes != 0))
    {
        pass_on(&pending_wakeups);
        pending_summons = false;
    }
    pending_wakeups = (FlowWakeups){0};
}

static void request_memory(void)
{
    if (next_request_hook != NULL)
        next_request_hook();
    RequestAddinShmemSpace(sizeof(Registry));
}

void registry_init(void)
{
    BackgroundWorker launcher = describe_launcher();

    is_preloaded = process_shared_preload_libraries_in_progress;
    if (!is_preloaded)
        return;
    next_request_hook = shmem_request_hook;
    shmem_request_hook = request_memory;
    RegisterBackgroundWorker(&launcher);
}

void registry_attach(void)
{
    Registry *shared;
    bool found;

    if (registry != NULL)
        return;
    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    shared = ShmemInitStruct("flowengine registry", sizeof(Registry), &found);
    if (!found)
    {
        memset(shared, 0, sizeof(Registry));
        SpinLockInit(&shared->lock);
    }
    LWLockRelease(AddinShmemInitLock);
    RegisterXactCallback(end_transaction, NULL);
    registry = shared;
    pending_summons = MyBgworkerEntry == NULL;
}

bool registry_join_as_launcher(void)
{
    bool is_first;

    SpinLockAcquire(&registry->lock);
    is_first = registry->launcher == NULL;
    if (is_first)
        registry->launcher = &MyProc->procLatch;
    registry->launcher_is_registered = true;
    SpinLockRelease(&registry->lock);
    return is_first;
}

void registry_leave_as_launcher(void)
{
    SpinLockAcquire(&registry->lock);
    registry->launcher = NULL;
    SpinLockRelease(&registry->lock);
}

Mail registry_take_mail(void)
{
    Mail mail;

    SpinLockAcquire(&registry->lock);
    mail = registry->mail;
    registry->mail.count = 0;
    registry->mail.overflowed = false;
    SpinLockRelease(&registry->lock);
    return mail;
}

bool registry_has_leader(Oid database)
{
    bool found;

    SpinLockAcquire(&registry->lock);
    found = find_slot(database, LEADER) != NULL;
    SpinLockRelease(&registry->lock);
    return found;
}

bool registry_join(Oid database, int number)
{
    SpinLockAcquire(&registry->lock);
    if (find_slot(database, number) == NULL)
    {
        my_slot = find_slot(InvalidOid, 0);
        if (my_slot != NULL)
            *my_slot = (Slot){.database = database,
                              .number = number,
                              .pid = MyProcPid,
                              .latch = &MyProc->procLatch};
        else
            registry->lacks_slots = true;
    }
    SpinLockRelease(&registry->lock);
    return my_slot != NULL;
}

void registry_leave(bool was_orderly, FlowTime next_job)
{
    FlowTime soon = flow_clock_now() + RESTART_DELAY;
    Oid database = my_slot->database;
    Latch *latch = NULL;
    Slot *leader;

    SpinLockAcquire(&registry->lock);
    leader = find_slot(database, LEADER);
    if (my_slot->wakeups.lanes != 0 || my_slot->has_lost_fellow || !was_orderly)
        next_job = Min(next_job, soon);
    if (leader == my_slot)
        latch = post((Summons){.database = database, .replaces = true, .due = next_job});
    else if (next_job != FLOW_NEVER && leader != NULL)
    {
        leader->has_lost_fellow = true;
        latch = leader->latch;
    }
    else if (next_job != FLOW_NEVER)
        latch = post((Summons){.database = database, .due = next_job});
    my_slot->database = InvalidOid;
    SpinLockRelease(&registry->lock);
    my_slot = NULL;
    if (latch != NULL)
        SetLatch(latch);
}

void registry_take_news(FlowWakeups *wakeups, FlowDuty *duty)
{
    SpinLockAcquire(&registry->lock);
    my_slot->is_serving = true;
    *wakeups = my_slot->wakeups;
    my_slot->wakeups = (FlowWakeups){0};
    duty->has_lost_fellow = my_slot->has_lost_fellow;
    my_slot->has_lost_fellow = false;
    duty->living = 0;
    for (const Slot *slot = registry->slots; slot < registry->slots + MAX_SLOTS; slot++)
        if (slot->database == my_slot->database)
            duty->living |= 1U << slot->number;
    SpinLockRelease(&registry->lock);
}

void registry_report_listener(bool is_listening, const char *address_or_problem)
{
    SpinLockAcquire(&registry->lock);
    my_slot->is_listening = is_listening;
    strlcpy(my_slot->listener, address_or_problem, sizeof(my_slot->listener));
    SpinLockRelease(&registry->lock);
}

void registry_report_job(int64_t job_id)
{
    SpinLockAcquire(&registry->lock);
    my_slot->job_id = job_id;
    SpinLockRelease(&registry->lock);
}

static Slot copy_slot(int number)
{
    Slot copy = {0};
    const Slot *slot;

    SpinLockAcquire(&registry->lock);
    slot = find_slot(MyDatabaseId, number);
    if (slot != NULL)
        copy = *slot;
    SpinLockRelease(&registry->lock);
    return copy;
}

int64_t registry_get_job(int number)
{
    return copy_slot(number).job_id;
}

/* A cancel that hits the helper's next job after all is a transient fault of that one. */
void registry_cancel_job(int number, int64_t job_id)
{
    Slot helper = copy_slot(number);

    if (helper.pid != 0 && helper.job_id == job_id)
        (void)kill(helper.pid, SIGINT);
}

static void add_notice(FlowValue *notices, bool applies, const char *text)
{
    if (applies)
        flow_list_add(notices, flow_string_new(text));
}

void registry_describe(FlowValue *report)
{
    FlowValue *notices = flow_list_new();
    Slot leader = {0};
    int workers = 0;

    SpinLockAcquire(&registry->lock);
    for (const Slot *slot = registry->slots; slot < registry->slots + MAX_SLOTS; slot++)
        if (slot->database == MyDatabaseId)
        {
            workers += slot->is_serving;
            if (slot->number == LEADER)
                leader = *slot;
        }
    SpinLockRelease(&registry->lock);

    flow_text_mend(leader.listener);
    add_notice(notices, !is_preloaded,
               "flowengine is not in shared_preload_libraries: after a restart or a promotion, "
               "its workers come back only with the next call of a flow_ function.");
    add_notice(notices, pg_settings.workers == 0, "The setting workers is 0, so no job is served.");
    add_notice(notices, RecoveryInProgress(), "This is a standby: workers start at promotion.");
    add_notice(notices, registry->lacks_slots,
               "A worker could not start, for lack of a slot. Raise max_worker_processes.");
    add_notice(notices, !leader.is_listening && leader.listener[0] != '\0', leader.listener);
    flow_object_set(report, "workers", flow_int_new(workers));
    flow_object_set(report, "listening",
                    flow_string_new(leader.is_listening ? leader.listener : NULL));
    flow_object_set(report, "notices", notices);
}
