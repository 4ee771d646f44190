-- What CREATE EXTENSION makes. The rules hold for every object, including those yet to be added.
BEGIN;
SELECT no_plan();

CREATE TEMP VIEW members AS
SELECT classid, objid FROM pg_depend
WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'flowengine');
CREATE TEMP VIEW relations AS
SELECT c.* FROM pg_class AS c JOIN members ON (classid, objid) = (c.tableoid, c.oid);
CREATE TEMP VIEW functions AS
SELECT p.* FROM pg_proc AS p JOIN members ON (classid, objid) = (p.tableoid, p.oid);

SELECT ok(EXISTS (SELECT FROM relations WHERE relkind = 'r') AND EXISTS (TABLE functions),
          'the extension has members for the rules below to hold for');

SELECT is_empty($$
    SELECT relname FROM relations
    WHERE relnamespace <> '_flowengine'::regnamespace AND NOT (relkind = 'v' AND relname ^@ 'flow_')
    UNION ALL
    SELECT proname FROM functions
    WHERE pronamespace <> '_flowengine'::regnamespace AND NOT proname ^@ 'flow_'
$$, 'outside its private schema there are only flow_ views and flow_ functions');

SELECT is_empty($$
    SELECT relname FROM relations
    WHERE relkind IN ('r', 'S')
        AND oid NOT IN (SELECT unnest(extconfig) FROM pg_extension WHERE extname = 'flowengine')
$$, 'pg_dump takes every table and sequence');

SELECT is_empty($$
    SELECT relname FROM relations
    WHERE relkind = 'r' AND (relpersistence <> 'p' OR relreplident <> 'f' AND NOT EXISTS (
        SELECT FROM pg_index WHERE indrelid = relations.oid AND indisprimary))
$$, 'every table is logged and has a replica identity, so it can be replicated');

SELECT is_empty($$
    SELECT relname FROM relations
    WHERE relkind = 'v' AND relname ^@ 'flow_'
        AND NOT coalesce('security_barrier=true' = ANY (reloptions), false)
$$, 'every public view is a security barrier');

SELECT is_empty($$
    SELECT proname FROM functions
    WHERE prosrc = 'flowengine_call' AND (provolatile <> 'v' OR proparallel <> 'u' OR prosecdef)
$$, 'the engine''s functions are volatile, stay out of parallel workers, and see their caller');

SELECT col_type_is(relation, name, type) FROM (VALUES
    ('flow_definitions'::name, 'document'::name, 'jsonb'),
    ('flow_instances', 'id', 'bigint'),
    ('flow_instances', 'input', 'jsonb'),
    ('flow_instances', 'output', 'jsonb'),
    ('flow_instances', 'error', 'jsonb'),
    ('flow_instances', 'vars', 'jsonb'),
    ('flow_instances', 'parent_id', 'bigint'),
    ('flow_instances', 'started_at', 'timestamp with time zone'),
    ('flow_instances', 'finished_at', 'timestamp with time zone'),
    ('flow_jobs', 'id', 'bigint'),
    ('flow_jobs', 'due_at', 'timestamp with time zone'),
    ('flow_steps', 'output', 'jsonb'),
    ('flow_steps', 'changes', 'jsonb'),
    ('flow_steps', 'started_at', 'timestamp with time zone'),
    ('flow_steps', 'duration_ms', 'double precision')) AS columns (relation, name, type);

SELECT results_eq($$
    SELECT count(*) FROM pg_roles
    WHERE rolname IN ('flowengine_author', 'flowengine_network') AND NOT rolcanlogin AND NOT rolsuper
$$, ARRAY[2::bigint], 'the roles that carry rights cannot log in');

SELECT lives_ok('SELECT flow_health()', 'a call loads the library');
SELECT results_eq($$
    SELECT DISTINCT context FROM pg_settings WHERE name ^@ 'flowengine.'
$$, ARRAY['superuser'], 'only a superuser changes a setting');

SET LOCAL client_min_messages = warning;
DROP EXTENSION flowengine;
SELECT hasnt_schema('_flowengine', 'DROP EXTENSION takes the private schema with it');

SELECT * FROM finish();
ROLLBACK;
