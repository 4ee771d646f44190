-- What each role may see and do. Ana and Bob are authors; the clerk is a member of Ana's role.
BEGIN;
SELECT no_plan();

CREATE ROLE ana IN ROLE flowengine_author;
CREATE ROLE bob IN ROLE flowengine_author, flowengine_network;
CREATE ROLE clerk IN ROLE ana;
CREATE ROLE aloof NOINHERIT IN ROLE ana;
CREATE ROLE guest;

\set waits '{"nodes": [{"id": "shop", "type": "calculate", "data": {"expression": "config.shop"}}, {"id": "approve", "type": "wait"}]}'
\set calls '{"nodes": [{"id": "get", "type": "http", "data": {"url": "${input.url}"}}]}'

CREATE FUNCTION visible_rows() RETURNS bigint[] LANGUAGE sql AS $$
    SELECT ARRAY[(SELECT count(*) FROM flow_definitions), (SELECT count(*) FROM flow_instances),
                 (SELECT count(*) FROM flow_jobs), (SELECT count(*) FROM flow_steps)]
$$;
CREATE FUNCTION denied(call text) RETURNS text LANGUAGE sql AS $$
    SELECT throws_ok(call, '42501', NULL, format('%s is denied: %s', current_user, left(call, 40)))
$$;

SELECT is_empty($$
    SELECT relname FROM pg_class
    WHERE relnamespace = '_flowengine'::regnamespace AND CASE relkind
        WHEN 'S' THEN has_sequence_privilege('bob', oid, 'USAGE, SELECT, UPDATE')
        WHEN 'r' THEN has_table_privilege('bob', oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE')
    END
$$, 'an author has no right on any private table or sequence');
SELECT schema_privs_are('_flowengine', 'bob', '{}');
SELECT table_privs_are(name, 'guest', '{SELECT}')
FROM unnest('{flow_definitions, flow_instances, flow_jobs, flow_steps}'::name[]) AS name;

SET ROLE ana;
DO $$ BEGIN PERFORM flow_set_config('shop', '"Ana''s"'), flow_set_secret('key', 'k'); END $$;
SELECT is(flow_define('anas', :'waits'), 1::bigint, 'an author defines a flow');
SELECT denied(format('SELECT flow_define(''calls'', %L)', :'calls'));
SELECT denied('SET flowengine.http_allow = ''127.0.0.1''');
SELECT denied('TABLE _flowengine.secrets');
SELECT flow_start('anas', '{}', '{"key": "k"}') AS instance \gset
SELECT id AS job FROM flow_jobs \gset

SET ROLE bob;
SELECT is(visible_rows(), '{0, 0, 0, 0}', 'another author sees none of it');
SELECT denied(call) FROM unnest(ARRAY[
    format('SELECT flow_define(''anas'', %L)', :'waits'),
    'SELECT flow_start(''anas'')',
    'SELECT flow_run(''anas'')',
    'SELECT flow_find(''anas'', ''k'')',
    format('SELECT flow_status(%s)', :instance),
    format('SELECT flow_output(%s)', :instance),
    format('SELECT flow_await(%s, 0)', :instance),
    format('SELECT flow_cancel(%s)', :instance),
    format('SELECT flow_resume(%s)', :job),
    format('SELECT flow_fail(%s)', :job)]) AS call;
SELECT is(flow_define('calls', :'calls'), 1::bigint, 'with flowengine_network, a flow may call out');
SELECT is(flow_define('bobs', :'waits'), 1::bigint, 'another author defines a flow of his own');
SELECT is(flow_status(flow_start('bobs')), 'error', 'it does not see the first one''s config');
SELECT is(visible_rows(), '{2, 1, 0, 1}', 'and he sees his own rows');

SET ROLE guest;
SELECT is(visible_rows(), '{0, 0, 0, 0}', 'a role with no rights sees nothing');
SELECT denied(call) FROM unnest(ARRAY[
    format('SELECT flow_define(''guests'', %L)', :'waits'),
    'SELECT flow_set_config(''shop'', ''1'')',
    'SELECT flow_set_secret(''key'', ''k'')']) AS call;
SELECT is(flow_validate(:'waits'), '[]', 'anyone may check a document');

SET ROLE aloof;
SELECT is(visible_rows(), '{0, 0, 0, 0}', 'a member that does not inherit sees nothing');
SELECT denied('SELECT flow_start(''anas'')');

SET ROLE clerk;
SELECT is(visible_rows(), '{1, 1, 1, 2}', 'a member of the owner sees her rows');
SELECT flow_start('anas') AS second \gset
SELECT is(output, '"Ana''s"', 'a flow that he starts reads her config')
FROM flow_steps WHERE instance_id = :second AND node = 'shop';
SELECT ok(flow_cancel(:second), 'he may cancel it');

RESET ROLE;
REVOKE ana FROM clerk;
SET ROLE clerk;
SELECT is(visible_rows(), '{0, 0, 0, 0}', 'a revoked membership is gone at once');
SELECT denied(format('SELECT flow_resume(%s)', :job));

RESET ROLE;
SELECT is(visible_rows(), '{3, 3, 2, 5}', 'a superuser sees everything');
SELECT is(flow_status(:instance), 'waiting', 'no refused call changed the instance');

SELECT * FROM finish();
ROLLBACK;
