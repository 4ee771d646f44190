\set SHOW_CONTEXT never
CREATE EXTENSION flowengine;

-- A broken document is refused, with the place and the cure.
SELECT flow_define('f', '{"nodes": [{"id": "a", "type": "calculat"}]}');
\echo :SQLSTATE
SELECT flow_define('f', '{"nodes": [{"id": "a", "type": "calculate", "data": {"expression": "nodes.b + 1"}}]}');
SELECT jsonb_pretty(flow_validate('{"nodes": [{"id": "a", "type": "wait", "data": {"timout": 5}}]}'));
SELECT count(*) FROM flow_definitions;

-- So are bad arguments.
SELECT flow_define('share', '{"nodes": [{"id": "each", "type": "calculate", "data": {"expression": "input.cake / input.guests"}}]}');
SELECT flow_start('shore');
\echo :SQLSTATE
SELECT flow_start(NULL);
\echo :SQLSTATE
SELECT flow_start('share', '{}', '{"key": ""}');
SELECT flow_start('share', '{}', '{"backgroud": true}');
SELECT flow_resume(404);
\echo :SQLSTATE
SELECT flow_status(404);
SELECT flow_await(404, 'NaN');

-- flow_start() records a node's failure, and flow_run() raises it.
SELECT flow_start('share', '{"cake": 1}') AS id \gset
SELECT status, error ->> 'code' AS code, error ->> 'node' AS node, error ->> 'message' AS message
FROM flow_instances WHERE id = :id;
SELECT flow_run('share', '{"cake": 1, "guests": 0}');
\echo :SQLSTATE

-- A failed sql node undoes its own writes; flow_run() undoes all, and keeps the SQLSTATE.
CREATE TABLE seats (n integer PRIMARY KEY);
SELECT flow_define('book', $${"nodes": [
  {"id": "one",  "type": "sql", "data": {"query": "INSERT INTO seats VALUES (${input})"}},
  {"id": "more", "type": "sql", "data": {"query": "INSERT INTO seats VALUES (${input + 1}), (${input})"}}]}$$);
SELECT flow_status(flow_start('book', '10'));
SELECT flow_run('book', '20');
\echo :SQLSTATE
SELECT * FROM seats;

-- A sql node holds one statement, and each ${} in it is a parameter.
CREATE FUNCTION try(query text) RETURNS jsonb LANGUAGE sql AS $$
    SELECT flow_define('try', jsonb_build_object('nodes', jsonb_build_array(
        jsonb_build_object('id', 'q', 'type', 'sql', 'data', jsonb_build_object('query', query)))));
    SELECT flow_run('try', '"1; DROP TABLE seats"')
$$;
SELECT try('SELECT ${input} AS text');
SELECT try('SELECT ''${input}''');
SELECT try('SELECT $1');
SELECT try('SELECT 1; SELECT 2');
SELECT try('COMMIT');
SELECT try('COPY seats TO STDOUT');
SELECT try('VACUUM seats');

-- Limits and settings.
SET flowengine.max_value_bytes = 1024;
SELECT try('SELECT generate_series(1, 1000000000)');
SELECT flow_start('share', to_jsonb(repeat('x', 2000)));
\echo :SQLSTATE
SET flowengine.listen = 'nowhere';
SET flowengine.public_url = 'example.com';

DROP FUNCTION try;
DROP TABLE seats;
DROP EXTENSION flowengine;
