\set SHOW_CONTEXT never
CREATE EXTENSION flowengine;
CREATE TABLE orders (id serial PRIMARY KEY, total numeric);

SELECT flow_define('order', $${
  "nodes": [
    {"id": "total",   "type": "calculate", "data": {"expression": "input.qty * input.price"}},
    {"id": "approve", "type": "wait"},
    {"id": "save",    "type": "sql",    "data": {"query": "INSERT INTO orders (total) VALUES (${nodes.total}) RETURNING id"}},
    {"id": "done",    "type": "output", "data": {"value": {"order": "${nodes.save.rows[0].id}"}}}],
  "edges": [
    {"source": "total",   "target": "approve", "data": {"when": "nodes.total > 50"}},
    {"source": "total",   "target": "save",    "sourceHandle": "else"},
    {"source": "approve", "target": "save"},
    {"source": "save",    "target": "done"}]}$$);

-- A small order ends within the call.
SELECT flow_start('order', '{"qty": 1, "price": 19.99}') AS small \gset
SELECT flow_status(:small), flow_output(:small);

-- A large one waits for approval.
SELECT flow_start('order', '{"qty": 3, "price": 19.99}', '{"key": "A-1"}') AS large \gset
SELECT seq, node, type, status, output FROM flow_steps WHERE instance_id = :large ORDER BY seq;
SELECT id AS job FROM flow_jobs WHERE node = 'approve' AND status = 'pending' \gset
SELECT flow_resume(:job, '{"by": "ana"}');
SELECT seq, node, type, status, output FROM flow_steps WHERE instance_id = :large ORDER BY seq;

-- A job is settled once, and a key starts one instance.
SELECT flow_resume(:job, '{"by": "bob"}'), flow_fail(:job, '"too late"'), flow_cancel(:large);
SELECT flow_start('order', '{"qty": 9, "price": 9}', '{"key": "A-1"}') = :large AS same,
       flow_find('order', 'A-1') = :large AS found;

-- The flow and its rows are rolled back together.
BEGIN;
SELECT flow_status(flow_start('order', '{"qty": 2, "price": 1}'));
ROLLBACK;
SELECT flow, version, key, status, input, output FROM flow_instances ORDER BY id;
SELECT * FROM orders ORDER BY id;

-- An instance finishes on the version that it started on.
SELECT flow_start('order', '{"qty": 4, "price": 25}') AS old \gset
SELECT flow_define('order', document) FROM flow_definitions;
SELECT flow_define('order', '{"nodes": [{"id": "closed", "type": "output", "data": {"value": "closed"}}]}');
SELECT flow_run('order');
SELECT flow_resume(id) FROM flow_jobs WHERE status = 'pending';
SELECT version, status, output FROM flow_instances WHERE id = :old;

-- Arguments have names and defaults.
SELECT flow_define(document => '{"nodes": [{"id": "echo", "type": "output", "data": {"value": ["${input}", "${config.shop}"]}}]}',
                   name => 'echo');
SELECT flow_set_config(value => '"teapots"', name => 'shop');
SELECT flow_run('echo') AS omitted, flow_run('echo', NULL) AS null, flow_run(input => '1e30', name => 'echo') AS named;
SELECT flow_output(id => flow_start('echo', options => '{"key": "k"}'));
SELECT flow_status(NULL) IS NULL AS no_status, flow_find('echo', 'other') IS NULL AS not_found;

-- A worker goes on when the timer has passed.
SELECT flow_define('reminder', $${"nodes": [
  {"id": "nap",  "type": "delay",  "data": {"for": "10ms"}},
  {"id": "done", "type": "output", "data": {"value": "Hello, ${input.name}"}}]}$$);
SELECT flow_start('reminder', '{"name": "Ana"}') AS reminder \gset
SELECT flow_await(:reminder, seconds => 60);
SELECT flow_output(:reminder);

DROP TABLE orders;
DROP EXTENSION flowengine;
