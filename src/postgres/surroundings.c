/*
 * What a worker checks at the start of each transaction: that the extension is still there, that
 * nobody is waiting to drop or copy the database, and the database's own settings.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_database.h"
#include "catalog/pg_db_role_setting.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/rel.h"

#include "api/settings.h"
#include "postgres/host.h"
#include "postgres/worker.h"

Farewell pg_farewell;

/* Both DROP DATABASE and CREATE DATABASE ... TEMPLATE lock it, and then wait for us to leave. */
static bool database_is_wanted(void)
{
    LOCKTAG tag;

    SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, MyDatabaseId, 0);
    if (LockAcquire(&tag, RowExclusiveLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
        return true;
    LockRelease(&tag, RowExclusiveLock, false);
    return false;
}

/* Returns a bit for each of our settings in the array of "name=value". */
static unsigned apply_settings(ArrayType *array)
{
    const size_t prefix = strlen(EXTENSION_NAME ".");
    unsigned applied = 0;
    Datum *entries;
    int count;

    deconstruct_array(array, TEXTOID, -1, false, TYPALIGN_INT, &entries, NULL, &count);
    for (int i = 0; i < count; i++)
    {
        const FlowSetting *setting;
        char *name;
        char *value;

        ParseLongOption(TextDatumGetCString(entries[i]), &name, &value);
        if (value == NULL || strncmp(name, EXTENSION_NAME ".", prefix) != 0 ||
            (setting = flow_setting_find(name + prefix)) == NULL)
            continue;
        set_config_option(name, value, PGC_SUSET, PGC_S_DATABASE, GUC_ACTION_SET, true, LOG, false);
        applied |= 1U << (setting - flow_settings);
    }
    return applied;
}

/*
 * PostgreSQL reads ALTER DATABASE ... SET only when a session starts, which for a worker may be
 * months ago. A value can be set here, but only a new process can go back to the server's.
 */
static void follow_database_settings(void)
{
    static TransactionId seen_xmin;
    static unsigned seen_settings;
    Relation relation = table_open(DbRoleSettingRelationId, AccessShareLock);
    ScanKeyData keys[2];
    SysScanDesc scan;
    HeapTuple tuple;
    TransactionId xmin;

    ScanKeyInit(&keys[0], Anum_pg_db_role_setting_setdatabase, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(MyDatabaseId));
    ScanKeyInit(&keys[1], Anum_pg_db_role_setting_setrole, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(InvalidOid));
    scan = systable_beginscan(relation, DbRoleSettingDatidRolidIndexId, true, NULL, 2, keys);
    tuple = systable_getnext(scan);
    xmin = tuple != NULL ? HeapTupleHeaderGetRawXmin(tuple->t_data) : InvalidTransactionId;
    if (xmin != seen_xmin)
    {
        bool is_null = true;
        Datum array = tuple != NULL ? heap_getattr(tuple, Anum_pg_db_role_setting_setconfig,
                                                   RelationGetDescr(relation), &is_null)
                                    : 0;
        unsigned settings = is_null ? 0 : apply_settings(DatumGetArrayTypeP(array));

        if ((seen_settings & ~settings) != 0)
            pg_farewell = FAREWELL_FOR_NOW;
        seen_settings = settings;
        seen_xmin = xmin;
    }
    systable_endscan(scan);
    table_close(relation, AccessShareLock);
}

void pg_check_surroundings(void)
{
    static Oid first_extension;
    Oid extension = get_extension_oid(EXTENSION_NAME, true);

    /* In an extension that was made anew, the ids of the jobs that we hold mean other jobs. */
    if (!OidIsValid(extension) || (OidIsValid(first_extension) && extension != first_extension))
    {
        pg_farewell = OidIsValid(extension) ? FAREWELL_NEW_EXTENSION : FAREWELL_NO_EXTENSION;
        return;
    }
    first_extension = extension;
    if (database_is_wanted())
        pg_farewell = FAREWELL_FOR_NOW;
    else
        follow_database_settings();
}
