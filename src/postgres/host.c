/*
 * The host's small services: time, interrupts and rights.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/async.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/latch.h"
#include "storage/lock.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "postgres/host.h"
#include "postgres/registry.h"

#define TASKS_CHANNEL "flowengine_tasks"
#define FLOW_LOCK_SPACE 0x464c
#define GATE_LOCK_SPACE 0x4647

FlowSettings pg_settings;
FlowEngine pg_engine;
Oid pg_caller;
List *pg_caller_path;

Identity pg_become(Oid role, int security_flags, const char *search_path)
{
    Identity before;

    GetUserIdAndSecContext(&before.role, &before.security_context);
    SetUserIdAndSecContext(role,
                           before.security_context | SECURITY_LOCAL_USERID_CHANGE | security_flags);
    before.guc_level = NewGUCNestLevel();
    set_config_option("search_path", search_path, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true,
                      0, false);
    return before;
}

void pg_return_to(Identity before)
{
    AtEOXact_GUC(false, before.guc_level);
    SetUserIdAndSecContext(before.role, before.security_context);
}

static FlowTime read_clock(FlowHost *host)
{
    return flow_clock_now();
}

static void process_interrupts(void *unused)
{
    CHECK_FOR_INTERRUPTS();
}

static bool check_interrupts(FlowHost *host, FlowError *error)
{
    return !INTERRUPTS_PENDING_CONDITION() || pg_guard(process_interrupts, NULL, error);
}

static void wake(FlowHost *host, FlowWakeup wakeup)
{
    registry_wake_at_commit(wakeup);
}

static void notify(void *queue)
{
    Async_Notify(TASKS_CHANNEL, queue);
}

static bool announce_tasks(FlowHost *host, const char *queue, FlowError *error)
{
    return pg_guard(notify, (void *)queue, error);
}

typedef struct NamedLock
{
    const char *name;
    LOCKMODE mode;
    bool is_granted;
} NamedLock;

/* Advisory locks, in spaces of our own: SQL's functions use only 1 and 2. */
static LOCKTAG make_tag(const char *name, uint16 space)
{
    uint64 hash = hash_bytes_extended((const unsigned char *)name, (int)strlen(name), 0);
    LOCKTAG tag;

    SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, (uint32)(hash >> 32), (uint32)hash, space);
    return tag;
}

static void lock_flow(void *argument)
{
    const NamedLock *lock = argument;
    LOCKTAG tag = make_tag(lock->name, FLOW_LOCK_SPACE);

    (void)LockAcquire(&tag, lock->mode, false, false);
}

static bool hold_flow(FlowHost *host, const char *name, bool exclusive, FlowError *error)
{
    return pg_guard(lock_flow,
                    &(NamedLock){.name = name, .mode = exclusive ? ExclusiveLock : ShareLock},
                    error);
}

/* Locks take shared memory, and one statement may start instances with any number of keys. */
static void lock_gate(void *argument)
{
    static TransactionId counted_in;
    static int count;
    NamedLock *lock = argument;
    LOCKTAG tag = make_tag(lock->name, GATE_LOCK_SPACE);
    LockAcquireResult result = LockAcquire(&tag, lock->mode, false, true);

    if (counted_in != GetTopTransactionId())
        count = 0;
    counted_in = GetTopTransactionId();
    lock->is_granted = result != LOCKACQUIRE_NOT_AVAIL;
    if (result != LOCKACQUIRE_OK)
        return;
    if (count < FLOW_MAX_LOCKED_GATES)
        count++;
    else
        lock->is_granted = !LockRelease(&tag, lock->mode, false);
}

static bool try_gate(FlowHost *host, const char *gate, bool *is_locked, FlowError *error)
{
    NamedLock lock = {.name = gate, .mode = ExclusiveLock};
    bool ok = pg_guard(lock_gate, &lock, error);

    *is_locked = lock.is_granted;
    return ok;
}

static bool has_fixed_snapshot(FlowHost *host)
{
    return IsolationUsesXactSnapshot();
}

static void require_durable_commit(FlowHost *host)
{
    if (synchronous_commit == SYNCHRONOUS_COMMIT_OFF)
        ForceSyncCommit();
}

static FlowRole caller(FlowHost *host)
{
    return pg_caller;
}

/* Temporary tables come last, or a caller's could capture the flow's writes. */
static void write_search_path(void *argument)
{
    StringInfo path = argument;
    ListCell *cell;

    initStringInfo(path);
    foreach (cell, pg_caller_path)
    {
        const char *name = get_namespace_name(lfirst_oid(cell));

        if (name != NULL && strncmp(name, "pg_temp", strlen("pg_temp")) != 0)
            appendStringInfo(path, "%s, ", quote_identifier(name));
    }
    appendStringInfoString(path, "pg_temp");
}

static bool search_path(FlowHost *host, FlowArena *arena, const char **path, FlowError *error)
{
    StringInfoData written;

    if (!pg_guard(write_search_path, &written, error))
        return false;
    *path = flow_arena_strdup(arena, written.data);
    return true;
}

typedef struct Membership
{
    Oid member;
    Oid role;
    const char *name; /* of the role, if `role` is to be looked up */
    bool holds;
} Membership;

static void test_membership(void *argument)
{
    Membership *membership = argument;

    if (membership->name != NULL)
        membership->role = get_role_oid(membership->name, true);
    membership->holds = has_privs_of_role(membership->member, membership->role);
}

static bool check_acts_as(FlowHost *host, FlowRole role, FlowRole owner, FlowError *error)
{
    Membership membership = {.member = (Oid)role, .role = (Oid)owner, .holds = owner == role};

    if (!membership.holds && !pg_guard(test_membership, &membership, error))
        return false;
    if (membership.holds)
        return true;
    flow_error_set(error, FLOW_ERROR_PERMISSION_DENIED,
                   "permission denied, as another role owns it");
    return flow_hint(error, "Use the role that defined the flow, or a member of it.");
}

static bool check_right(FlowHost *host, FlowRight right, FlowError *error)
{
    static const char *const roles[] = {
        [FLOW_RIGHT_AUTHOR] = "flowengine_author",
        [FLOW_RIGHT_NETWORK] = "flowengine_network",
    };
    Membership membership = {.member = pg_caller, .name = roles[right]};

    if (!pg_guard(test_membership, &membership, error))
        return false;
    if (membership.holds)
        return true;
    flow_error_set(error, FLOW_ERROR_PERMISSION_DENIED, "permission denied: this needs the role %s",
                   roles[right]);
    return flow_hint(error, "A superuser can run: GRANT %s TO <your role>.", roles[right]);
}

static bool is_own_transaction(const FlowDatum *xid)
{
    return TransactionIdIsCurrentTransactionId((TransactionId)xid->integer);
}

static bool check_can_await(FlowHost *host, int64_t instance_id, FlowError *error)
{
    static const FlowStatement holders = {"SELECT xmin, xmax FROM @instances WHERE id = $1"};
    FlowArena scratch = {0};
    FlowRows rows = {.arena = &scratch};
    bool ok = host->execute(host, &holders, &(FlowDatum){.integer = instance_id}, 1, &rows, error);
    bool is_held = ok && rows.count > 0 &&
                   (is_own_transaction(&rows.cells[0]) || is_own_transaction(&rows.cells[1]));

    flow_arena_free(&scratch);
    if (is_held)
    {
        flow_error_set(error, FLOW_ERROR_WRONG_STATE,
                       "this transaction holds it, so no worker can move it");
        return flow_hint(error, "Commit first, and call flow_await() in a statement of its own.");
    }
    if (ok && IsolationUsesXactSnapshot())
    {
        flow_error_set(error, FLOW_ERROR_WRONG_STATE, "this transaction would never see it change");
        return flow_hint(error, "Call flow_await() at the isolation level READ COMMITTED.");
    }
    registry_summon_now();
    return ok;
}

static void wait_on_latch(void *argument)
{
    (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                    (*(FlowDuration *)argument + FLOW_MILLISECOND - 1) / FLOW_MILLISECOND,
                    PG_WAIT_EXTENSION);
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
}

static bool sleep_for(FlowHost *host, FlowDuration duration, FlowError *error)
{
    return pg_guard(wait_on_latch, &duration, error);
}

static bool describe_workers(FlowHost *host, FlowValue *report, FlowError *error)
{
    registry_summon_now();
    registry_describe(report);
    return true;
}

FlowHost pg_host = {
    .settings = &pg_settings,
    .execute = pg_store_execute,
    .next_id = pg_store_next_id,
    .run_sql = pg_run_sql,
    .forget_sql = pg_forget_sql,
    .now = read_clock,
    .check_interrupts = check_interrupts,
    .wake = wake,
    .announce_tasks = announce_tasks,
    .hold_flow = hold_flow,
    .try_gate = try_gate,
    .has_fixed_snapshot = has_fixed_snapshot,
    .require_durable_commit = require_durable_commit,
    .caller = caller,
    .search_path = search_path,
    .check_acts_as = check_acts_as,
    .check_right = check_right,
    .check_can_await = check_can_await,
    .sleep = sleep_for,
    .describe_workers = describe_workers,
};
