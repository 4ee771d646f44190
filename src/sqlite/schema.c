/*
 * The tables and views, which are made when the extension is first loaded on a file.
 * control/flowengine--*.sql has their twins, and src/engine/store/store.h describes the rows.
 */
#include <string.h>

#include "sqlite/connection.h"

/* clang-format off */
#define AS_TIME(microseconds) \
    "strftime('%Y-%m-%dT%H:%M:%fZ', (" microseconds ") / 1e6, 'unixepoch')"

/*
 * SQLite's scans see rows that are added while they run, so "SELECT flow_resume(id) FROM flow_jobs"
 * would go on to the jobs that it makes. Each view stops at the last row there was at its start.
 */
#define LAST_ROW(table) "(SELECT max(rowid) FROM flowengine_" table ")"

/* Unpacks one step; see engine/history.h. */
#define STEP_COLUMNS \
    "step.value ->> 0 AS seq, step.value ->> 1 AS node, step.value ->> 2 AS type," \
    " step.value ->> 3 AS status, nullif(step.value -> 7, 'null') AS input," \
    " nullif(step.value -> 6, 'null') AS output, nullif(step.value -> 8, 'null') AS changes," \
    " step.value -> 9 AS error, " AS_TIME("i.started_at + (step.value ->> 4)") " AS started_at," \
    " (step.value ->> 5) / 1000.0 AS duration_ms"

static const char *const definitions[] = {
    "CREATE TABLE main.flowengine_settings (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID",

    "CREATE TABLE main.flowengine_flows (name TEXT PRIMARY KEY) WITHOUT ROWID",

    "CREATE TABLE main.flowengine_definitions ("
    " id INTEGER PRIMARY KEY, version INTEGER NOT NULL, owner INTEGER NOT NULL,"
    " defined_at INTEGER NOT NULL, name TEXT NOT NULL, hash TEXT NOT NULL,"
    " disabled INTEGER NOT NULL, search_path TEXT NOT NULL, document TEXT NOT NULL,"
    " UNIQUE (name, version))",

    "CREATE TABLE main.flowengine_config ("
    " owner INTEGER, name TEXT, value TEXT NOT NULL, PRIMARY KEY (owner, name))",

    "CREATE TABLE main.flowengine_secrets ("
    " owner INTEGER, name TEXT, value TEXT NOT NULL, PRIMARY KEY (owner, name))",

    "CREATE TABLE main.flowengine_instances ("
    " id INTEGER PRIMARY KEY, started_at INTEGER NOT NULL, finished_at INTEGER,"
    " visits INTEGER NOT NULL, parts INTEGER NOT NULL, definition_id INTEGER NOT NULL,"
    " open_jobs INTEGER NOT NULL, priority INTEGER NOT NULL, has_letters INTEGER NOT NULL,"
    " owner INTEGER NOT NULL, hash TEXT NOT NULL,"
    " parent_id INTEGER, root_id INTEGER, status TEXT NOT NULL, salt TEXT, key TEXT, state TEXT,"
    " error TEXT, vars TEXT, output TEXT, input TEXT, steps TEXT)",

    "CREATE TABLE main.flowengine_keys ("
    " flow TEXT, key TEXT, instance_id INTEGER NOT NULL, PRIMARY KEY (flow, key)) WITHOUT ROWID",

    "CREATE TABLE main.flowengine_history ("
    " instance_id INTEGER, part INTEGER, steps TEXT NOT NULL,"
    " PRIMARY KEY (instance_id, part))",

    "CREATE TABLE main.flowengine_parts ("
    " instance_id INTEGER, number INTEGER, data TEXT NOT NULL, PRIMARY KEY (instance_id, number))",

    "CREATE TABLE main.flowengine_letters ("
    " id INTEGER PRIMARY KEY, instance_id INTEGER NOT NULL, topic TEXT NOT NULL,"
    " payload TEXT NOT NULL)",
    "CREATE INDEX main.flowengine_letters_of_instance ON flowengine_letters (instance_id, topic)",

    "CREATE TABLE main.flowengine_jobs ("
    " id INTEGER PRIMARY KEY, instance_id INTEGER NOT NULL, seq INTEGER NOT NULL,"
    " started_at INTEGER NOT NULL, due_at INTEGER, turn INTEGER, definition_id INTEGER NOT NULL,"
    " attempt INTEGER NOT NULL, lane INTEGER NOT NULL, worker INTEGER, strikes INTEGER NOT NULL,"
    " parent_id INTEGER, deadline INTEGER, held INTEGER NOT NULL, was_claimed INTEGER NOT NULL,"
    " gate_turn INTEGER, owner INTEGER NOT NULL, queue_turn INTEGER, lease INTEGER,"
    " status TEXT NOT NULL,"
    " node TEXT NOT NULL, type TEXT NOT NULL, topic TEXT, gate TEXT, queue TEXT, error TEXT,"
    " input TEXT, state TEXT)",
    "CREATE INDEX main.flowengine_jobs_of_instance ON flowengine_jobs (instance_id, topic)",
    "CREATE INDEX main.flowengine_jobs_pending ON flowengine_jobs (instance_id)"
    " WHERE status = 'pending'",
    "CREATE INDEX main.flowengine_jobs_queued ON flowengine_jobs (lane, definition_id, turn)"
    " WHERE turn IS NOT NULL AND worker IS NULL AND held = 0",
    "CREATE INDEX main.flowengine_jobs_claimed ON flowengine_jobs (worker)"
    " WHERE worker IS NOT NULL",
    "CREATE INDEX main.flowengine_jobs_of_opener ON flowengine_jobs (parent_id)"
    " WHERE parent_id IS NOT NULL",
    "CREATE INDEX main.flowengine_jobs_at_gate ON flowengine_jobs (gate, gate_turn)"
    " WHERE gate IS NOT NULL",
    "CREATE INDEX main.flowengine_jobs_on_offer ON flowengine_jobs (queue, owner, queue_turn)"
    " WHERE queue IS NOT NULL AND held = 0",

    "CREATE TABLE main.flowengine_assignments ("
    " instance_id INTEGER, job_id INTEGER, assignee TEXT, answered_at INTEGER,"
    " status TEXT NOT NULL, title TEXT, details TEXT, answer TEXT,"
    " PRIMARY KEY (instance_id, job_id, assignee))",
    "CREATE INDEX main.flowengine_assignments_pending ON flowengine_assignments (assignee)"
    " WHERE status = 'pending'",

    "CREATE TABLE main.flowengine_gates ("
    " name TEXT PRIMARY KEY, next_at INTEGER NOT NULL) WITHOUT ROWID",

    "CREATE TABLE main.flowengine_nudges (due_at INTEGER NOT NULL, gate TEXT NOT NULL)",
    "CREATE INDEX main.flowengine_nudges_due ON flowengine_nudges (due_at)",

    "CREATE VIEW main.flow_definitions AS"
    " SELECT name, version, NULL AS owner, NULL AS search_path, document,"
    "  NOT disabled AS enabled,"
    "  " AS_TIME("defined_at") " AS defined_at"
    " FROM flowengine_definitions WHERE +id <= " LAST_ROW("definitions"),

    "CREATE VIEW main.flow_instances AS"
    " SELECT i.id, d.name AS flow, d.version, i.key, i.status,"
    "  nullif(coalesce(i.input, (SELECT data FROM flowengine_parts"
    "   WHERE instance_id = i.id AND number = 0)), 'null') AS input,"
    "  nullif(i.output, 'null') AS output, i.error, coalesce(i.vars, '{}') AS vars,"
    "  i.parent_id, " AS_TIME("i.started_at") " AS started_at,"
    "  " AS_TIME("i.finished_at") " AS finished_at"
    " FROM flowengine_instances AS i JOIN flowengine_definitions AS d ON d.id = i.definition_id"
    " WHERE +i.id <= " LAST_ROW("instances"),

    "CREATE VIEW main.flow_jobs AS"
    " SELECT id, instance_id, node, type, status, attempt, " AS_TIME("due_at") " AS due_at,"
    "  error FROM flowengine_jobs WHERE seq > 0 AND +id <= " LAST_ROW("jobs"),

    "CREATE VIEW main.flow_assignments AS"
    " SELECT a.job_id, a.instance_id, d.name AS flow, j.node, a.assignee, a.status, a.title,"
    "  a.details, a.answer AS \"values\", " AS_TIME("j.due_at") " AS due_at,"
    "  " AS_TIME("a.answered_at") " AS answered_at"
    " FROM flowengine_assignments AS a JOIN flowengine_jobs AS j ON j.id = a.job_id"
    " JOIN flowengine_definitions AS d ON d.id = j.definition_id"
    " WHERE +a.rowid <= " LAST_ROW("assignments"),

    /* A visit that waits is a job; one that has ended is history. */
    "CREATE VIEW main.flow_steps AS"
    " WITH last AS MATERIALIZED"
    "  (SELECT " LAST_ROW("jobs") " AS job, " LAST_ROW("history") " AS history,"
    "   " LAST_ROW("instances") " AS instance)"
    " SELECT instance_id, " STEP_COLUMNS
    " FROM flowengine_history AS h JOIN flowengine_instances AS i ON i.id = h.instance_id,"
    "  json_each(h.steps) AS step"
    " WHERE +h.rowid <= (SELECT history FROM last)"
    " UNION ALL"
    " SELECT i.id, " STEP_COLUMNS
    " FROM flowengine_instances AS i, json_each(i.steps) AS step"
    " WHERE +i.id <= (SELECT instance FROM last)"
    " UNION ALL"
    " SELECT instance_id, seq + 0, node || '', type || '', status || '', input || '', NULL, NULL,"
    "  NULL, " AS_TIME("started_at") ", NULL"
    " FROM flowengine_jobs WHERE status = 'pending' AND seq > 0"
    "  AND +id <= (SELECT job FROM last)",
};
/* clang-format on */

static bool is_installed(Connection *connection, int64_t *found, FlowError *error)
{
    static const FlowStatement find = {
        "SELECT 1 FROM main.sqlite_schema WHERE name = 'flowengine_settings'"};

    return lite_run(connection, &find, found, error);
}

/* Another connection may have been quicker to the write lock. */
static bool create(void *context, FlowError *error)
{
    Connection *connection = context;
    int64_t found;

    if (!is_installed(connection, &found, error))
        return false;
    for (size_t i = 0; !found && i < FLOW_LENGTH_OF(definitions); i++)
    {
        int code = sqlite3_exec(connection->db, definitions[i], NULL, NULL, NULL);

        if (code != SQLITE_OK)
            return lite_fault(connection, code, error);
    }
    return true;
}

/*
 * Older versions of SQLite take their own JSON operators for unsafe, and with trusted_schema off
 * refuse a stored view that has them. A temporary view is trusted, and hides the stored one. It is
 * made from our text, never the file's. If it cannot be made, only that view is lost.
 */
static void shadow_if_refused(sqlite3 *db, const char *view)
{
    FlowBuffer probe = {0};
    FlowBuffer twin = {0};

    flow_buffer_printf(&probe, "SELECT * FROM %.*s LIMIT 0", (int)strcspn(view, " ("), view);
    flow_buffer_printf(&twin, "CREATE TEMP VIEW %s", view);
    if (sqlite3_exec(db, probe.data, NULL, NULL, NULL) == SQLITE_ERROR)
        sqlite3_exec(db, twin.data, NULL, NULL, NULL);
    flow_buffer_free(&probe);
    flow_buffer_free(&twin);
}

static void shadow_refused_views(sqlite3 *db)
{
    static const char prefix[] = "CREATE VIEW main.";
    int is_trusted = true;

    sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, -1, &is_trusted);
    for (size_t i = 0; !is_trusted && i < FLOW_LENGTH_OF(definitions); i++)
        if (strncmp(definitions[i], prefix, strlen(prefix)) == 0)
            shadow_if_refused(db, definitions[i] + strlen(prefix));
}

bool lite_install_schema(Connection *connection, FlowError *error)
{
    int64_t found;

    if (!is_installed(connection, &found, error) ||
        (!found && !lite_atomically(connection, create, connection, error)))
        return false;
    shadow_refused_views(connection->db);
    return true;
}
