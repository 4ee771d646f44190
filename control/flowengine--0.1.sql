\echo Use "CREATE EXTENSION flowengine" to load this file. \quit

DO $$
DECLARE
    role_name text;
BEGIN
    IF pg_catalog.getdatabaseencoding() <> 'UTF8' THEN
        RAISE feature_not_supported USING
            MESSAGE = 'flowengine needs a database whose encoding is UTF8',
            HINT = 'Create one with: CREATE DATABASE name ENCODING ''UTF8'' TEMPLATE template0.';
    END IF;

    -- Roles belong to the cluster, so they outlive the extension and may be there already.
    FOREACH role_name IN ARRAY ARRAY['flowengine_author', 'flowengine_network'] LOOP
        BEGIN
            EXECUTE pg_catalog.format('CREATE ROLE %I NOLOGIN', role_name);
        EXCEPTION WHEN duplicate_object OR unique_violation THEN
            NULL;
        END;
    END LOOP;

    IF pg_catalog.current_setting('shared_preload_libraries') !~ '\mflowengine\M' THEN
        SET LOCAL client_min_messages = notice;
        RAISE NOTICE 'flowengine''s workers start on demand' USING
            DETAIL = 'After a restart or a promotion they come back only with the next call of a flow_ function.',
            HINT = 'Add flowengine to shared_preload_libraries to have them come back unaided.';
        SET LOCAL client_min_messages = warning;
    END IF;
END
$$;

--
-- Private tables. src/engine/store/store.h describes their rows, and src/sqlite/schema.c has their twins.
-- Times are microseconds from the Unix epoch. JSON is text, which is cheaper to write than jsonb;
-- the views convert both.
--

CREATE SCHEMA _flowengine;

-- As regrole, but one that has been dropped is written as "-", for nobody. A dump would otherwise
-- have its OID, which may be any role's in the cluster that restores it.
CREATE TYPE _flowengine.role;
CREATE FUNCTION _flowengine.role_in(cstring) RETURNS _flowengine.role
    STABLE STRICT PARALLEL SAFE LANGUAGE internal AS 'regrolein';
CREATE FUNCTION _flowengine.role_out(_flowengine.role) RETURNS cstring
    STABLE STRICT PARALLEL SAFE LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_role_out';
CREATE TYPE _flowengine.role (INPUT = _flowengine.role_in, OUTPUT = _flowengine.role_out, LIKE = oid);
CREATE CAST (_flowengine.role AS oid) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (oid AS _flowengine.role) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (bigint AS _flowengine.role) WITH FUNCTION pg_catalog.oid(bigint) AS ASSIGNMENT;

CREATE SEQUENCE _flowengine.ids;

CREATE TABLE _flowengine.flows (
    name text COLLATE "C" PRIMARY KEY
);

CREATE TABLE _flowengine.definitions (
    id          serial PRIMARY KEY,
    version     integer NOT NULL,
    owner       _flowengine.role NOT NULL,
    defined_at  bigint NOT NULL,
    disabled    smallint NOT NULL,
    name        text COLLATE "C" NOT NULL,
    hash        text NOT NULL,
    search_path text NOT NULL,
    document    text NOT NULL,
    UNIQUE (name, version)
);

CREATE TABLE _flowengine.config (
    owner regrole,
    name  text COLLATE "C",
    value text NOT NULL,
    PRIMARY KEY (owner, name)
);

CREATE TABLE _flowengine.secrets (LIKE _flowengine.config INCLUDING INDEXES);

CREATE TABLE _flowengine.instances (
    id            bigint PRIMARY KEY,
    started_at    bigint NOT NULL,
    finished_at   bigint,
    visits        bigint NOT NULL,
    parts         bigint NOT NULL,
    parent_id     bigint,
    root_id       bigint,
    definition_id integer NOT NULL,
    owner         _flowengine.role NOT NULL,
    open_jobs     integer NOT NULL,
    priority      smallint NOT NULL,
    has_letters   smallint NOT NULL,
    status        text COLLATE "C" NOT NULL,
    hash          text NOT NULL,
    salt          text,
    key           text,
    state         text,
    error         text,
    vars          text,
    output        text,
    input         text,
    steps         text
);

CREATE TABLE _flowengine.keys (
    instance_id bigint NOT NULL,
    flow        text COLLATE "C",
    key         text COLLATE "C",
    PRIMARY KEY (flow, key)
);

CREATE TABLE _flowengine.history (
    instance_id bigint,
    part        bigint,
    steps       text NOT NULL,
    PRIMARY KEY (instance_id, part)
);

CREATE TABLE _flowengine.parts (
    instance_id bigint,
    number      bigint,
    data        text NOT NULL,
    PRIMARY KEY (instance_id, number)
);

CREATE TABLE _flowengine.letters (
    instance_id bigint,
    id          bigint,
    topic       text COLLATE "C",
    payload     text NOT NULL,
    PRIMARY KEY (instance_id, topic, id)
);

CREATE TABLE _flowengine.jobs (
    id            bigint PRIMARY KEY,
    instance_id   bigint NOT NULL,
    seq           bigint NOT NULL,
    started_at    bigint NOT NULL,
    due_at        bigint,
    turn          bigint,
    parent_id     bigint,
    deadline      bigint,
    gate_turn     bigint,
    queue_turn    bigint,
    lease         bigint,
    owner         _flowengine.role NOT NULL,
    definition_id integer NOT NULL,
    attempt       integer NOT NULL,
    lane          smallint NOT NULL,
    worker        smallint,
    strikes       smallint NOT NULL,
    held          smallint NOT NULL,
    was_claimed   smallint NOT NULL,
    status        text COLLATE "C" NOT NULL,
    node          text NOT NULL,
    type          text NOT NULL,
    topic         text COLLATE "C",
    gate          text COLLATE "C",
    queue         text COLLATE "C",
    error         text,
    input         text,
    state         text
);

CREATE INDEX jobs_of_instance ON _flowengine.jobs (instance_id, topic);
CREATE INDEX jobs_pending ON _flowengine.jobs (instance_id) WHERE status = 'pending';
CREATE INDEX jobs_queued ON _flowengine.jobs (lane, definition_id, turn)
    WHERE turn IS NOT NULL AND worker IS NULL AND held = 0;
CREATE INDEX jobs_claimed ON _flowengine.jobs (worker) WHERE worker IS NOT NULL;
CREATE INDEX jobs_of_opener ON _flowengine.jobs (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX jobs_at_gate ON _flowengine.jobs (gate, gate_turn) WHERE gate IS NOT NULL;
CREATE INDEX jobs_on_offer ON _flowengine.jobs (queue, owner, queue_turn)
    WHERE queue IS NOT NULL AND held = 0;

CREATE TABLE _flowengine.assignments (
    instance_id bigint,
    job_id      bigint,
    answered_at bigint,
    assignee    text COLLATE "C",
    status      text COLLATE "C" NOT NULL,
    title       text,
    details     text,
    answer      text,
    PRIMARY KEY (instance_id, job_id, assignee)
);

CREATE INDEX assignments_pending ON _flowengine.assignments (assignee) WHERE status = 'pending';

CREATE TABLE _flowengine.gates (
    next_at bigint NOT NULL,
    name    text COLLATE "C" PRIMARY KEY
);

CREATE TABLE _flowengine.nudges (
    due_at bigint NOT NULL,
    gate   text NOT NULL
);

CREATE INDEX nudges_due ON _flowengine.nudges (due_at);

-- It has no key, and deleting from a table that is published needs one or this.
ALTER TABLE _flowengine.nudges REPLICA IDENTITY FULL;

DO $$
DECLARE
    relation regclass;
    column_name name;
BEGIN
    FOR relation IN
        SELECT oid FROM pg_catalog.pg_class
        WHERE relnamespace = '_flowengine'::regnamespace AND relkind IN ('r', 'S')
    LOOP
        PERFORM pg_catalog.pg_extension_config_dump(relation, '');
        EXECUTE pg_catalog.format('REVOKE ALL ON %s FROM PUBLIC', relation);
    END LOOP;

    -- What a dropped role has set is left out of a dump.
    FOREACH relation IN ARRAY ARRAY['_flowengine.config', '_flowengine.secrets'] LOOP
        PERFORM pg_catalog.pg_extension_config_dump(
            relation, 'WHERE owner::oid IN (SELECT oid FROM pg_catalog.pg_roles)');
    END LOOP;

    -- The default method, pglz, would take longer than the rest of a short flow.
    IF (SELECT 'lz4' = ANY (enumvals) FROM pg_catalog.pg_settings
        WHERE name = 'default_toast_compression') THEN
        FOR relation, column_name IN
            SELECT attrelid, attname
            FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_class ON oid = attrelid
            WHERE relnamespace = '_flowengine'::regnamespace AND relkind = 'r'
                AND atttypid = 'text'::regtype
        LOOP
            EXECUTE pg_catalog.format('ALTER TABLE %s ALTER %I SET COMPRESSION lz4',
                                      relation, column_name);
        END LOOP;
    END IF;
END
$$;

--
-- Views. A role sees the flows of the roles whose privileges it has.
--

CREATE FUNCTION _flowengine.to_time(microseconds bigint) RETURNS timestamptz
    STABLE PARALLEL SAFE
    RETURN timestamptz 'epoch' + microseconds * interval '1 microsecond';

CREATE VIEW flow_definitions WITH (security_barrier) AS
SELECT name, version, owner::oid::regrole, search_path, document::jsonb AS document,
       disabled = 0 AS enabled, _flowengine.to_time(defined_at) AS defined_at
FROM _flowengine.definitions
WHERE pg_catalog.pg_has_role(owner, 'USAGE');

CREATE VIEW flow_instances WITH (security_barrier) AS
SELECT i.id, d.name AS flow, d.version, i.key, i.status,
       nullif(coalesce(i.input, (SELECT data FROM _flowengine.parts
                                 WHERE instance_id = i.id AND number = 0)), 'null')::jsonb AS input,
       nullif(i.output, 'null')::jsonb AS output,
       i.error::jsonb AS error,
       coalesce(i.vars, '{}')::jsonb AS vars,
       i.parent_id,
       _flowengine.to_time(i.started_at) AS started_at,
       _flowengine.to_time(i.finished_at) AS finished_at
FROM _flowengine.instances AS i
JOIN _flowengine.definitions AS d ON d.id = i.definition_id
WHERE pg_catalog.pg_has_role(d.owner, 'USAGE');

CREATE VIEW flow_jobs WITH (security_barrier) AS
SELECT j.id, j.instance_id, j.node, j.type, j.status, j.attempt,
       _flowengine.to_time(j.due_at) AS due_at, j.error::jsonb AS error
FROM _flowengine.jobs AS j
WHERE j.seq > 0 AND pg_catalog.pg_has_role(j.owner, 'USAGE');

CREATE VIEW flow_assignments WITH (security_barrier) AS
SELECT a.job_id, a.instance_id, d.name AS flow, j.node, a.assignee, a.status, a.title,
       a.details::jsonb AS details, a.answer::jsonb AS "values",
       _flowengine.to_time(j.due_at) AS due_at, _flowengine.to_time(a.answered_at) AS answered_at
FROM _flowengine.assignments AS a
JOIN _flowengine.jobs AS j ON j.id = a.job_id
JOIN _flowengine.definitions AS d ON d.id = j.definition_id
WHERE pg_catalog.pg_has_role(d.owner, 'USAGE');

-- A visit that has ended is in history (see src/engine/history.h); one that waits is a job.
CREATE VIEW flow_steps WITH (security_barrier) AS
SELECT h.instance_id, (step ->> 0)::bigint AS seq, step ->> 1 AS node, step ->> 2 AS type,
       step ->> 3 AS status,
       nullif(step -> 7, 'null') AS input,
       nullif(step -> 6, 'null') AS output,
       nullif(step -> 8, 'null') AS changes,
       step -> 9 AS error,
       _flowengine.to_time(h.started_at + (step ->> 4)::bigint) AS started_at,
       (step ->> 5)::float8 / 1000 AS duration_ms
FROM (SELECT h.instance_id, i.owner, i.started_at, h.steps
      FROM _flowengine.history AS h
      JOIN _flowengine.instances AS i ON i.id = h.instance_id
      UNION ALL
      SELECT id, owner, started_at, steps FROM _flowengine.instances) AS h
CROSS JOIN pg_catalog.jsonb_array_elements(h.steps::jsonb) AS step
WHERE pg_catalog.pg_has_role(h.owner, 'USAGE')
UNION ALL
SELECT j.instance_id, j.seq, j.node, j.type, j.status COLLATE "default", j.input::jsonb, NULL, NULL,
       NULL, _flowengine.to_time(j.started_at), NULL
FROM _flowengine.jobs AS j
WHERE j.status = 'pending' AND j.seq > 0 AND pg_catalog.pg_has_role(j.owner, 'USAGE');

GRANT SELECT ON flow_definitions, flow_instances, flow_jobs, flow_assignments, flow_steps TO PUBLIC;

--
-- Functions, as in src/api/table.c. Anyone may call them; each checks its caller's rights.
--

CREATE FUNCTION flow_define(name text, document jsonb) RETURNS bigint
    LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_call';
CREATE FUNCTION flow_validate(document jsonb) RETURNS jsonb
    LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_call';
CREATE FUNCTION flow_set_config(name text, value jsonb) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_call';
CREATE FUNCTION flow_set_secret(name text, value text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_call';

CREATE FUNCTION flow_start(name text, input jsonb DEFAULT '{}', options jsonb DEFAULT NULL)
    RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_call';
CREATE FUNCTION flow_run(name text, input jsonb DEFAULT '{}') RETURNS jsonb
    LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_call';
CREATE FUNCTION flow_resume(job_id bigint, result jsonb DEFAULT NULL) RETURNS boolean
    LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_call';
CREATE FUNCTION flow_fail(job_id bigint, error jsonb DEFAULT NULL) RETURNS boolean
    LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_call';
CREATE FUNCTION flow_request(request jsonb) RETURNS jsonb
    LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_call';
CREATE FUNCTION flow_signal(id bigint, event text, payload jsonb DEFAULT NULL,
                            dedupe_id text DEFAULT NULL) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_call';
CREATE FUNCTION flow_answer(job_id bigint, assignee text, approved boolean,
                            "values" jsonb DEFAULT NULL) RETURNS boolean
    LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_call';
CREATE FUNCTION flow_claim(queue text, count bigint DEFAULT 1,
                           lease_seconds double precision DEFAULT 60) RETURNS jsonb
    LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_call';
CREATE FUNCTION flow_heartbeat(job_id bigint) RETURNS boolean
    LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_call';

CREATE FUNCTION flow_cancel(id bigint) RETURNS boolean
    LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_call';
CREATE FUNCTION flow_pause(id bigint) RETURNS boolean
    LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_call';
CREATE FUNCTION flow_unpause(id bigint) RETURNS boolean
    LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_call';
CREATE FUNCTION flow_retry(id bigint) RETURNS boolean
    LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_call';
CREATE FUNCTION flow_disable(name text) RETURNS boolean
    LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_call';
CREATE FUNCTION flow_enable(name text) RETURNS boolean
    LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_call';
CREATE FUNCTION flow_drop(name text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_call';

CREATE FUNCTION flow_status(id bigint) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_call';
CREATE FUNCTION flow_output(id bigint) RETURNS jsonb
    LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_call';
CREATE FUNCTION flow_find(name text, key text) RETURNS bigint
    LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_call';
CREATE FUNCTION flow_await(id bigint, seconds double precision) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_call';
CREATE FUNCTION flow_health() RETURNS jsonb
    LANGUAGE c AS 'MODULE_PATHNAME', 'flowengine_call';
